package released

import ca2a.response.Accepted
import ca2a.response.Assurance
import ca2a.response.Attester
import ca2a.response.CallError
import ca2a.response.Chain
import ca2a.response.Client
import ca2a.response.Denied
import ca2a.response.Evidence
import ca2a.response.Execution
import ca2a.response.Identity
import ca2a.response.LegacyReply
import ca2a.response.OkHttpTransport
import ca2a.response.Peer
import ca2a.response.Stage
import ca2a.response.Transport
import ca2a.response.Trust
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.launch
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlin.test.Test
import kotlin.test.fail
import kotlin.time.Duration
import kotlin.time.Duration.Companion.seconds

class ClientTest {
    private val attester = Attester { Evidence("tpm", "the caller's", "quote".toByteArray()) }
    private val allSeen =
        mapOf(
            "payload" to "hello",
            "record_id" to "record",
            "parent_record_hash" to parentHash,
            "context_id" to "context",
            "caller_measurement" to "the caller's",
        )

    @Test
    fun `sends a task with every argument named`() =
        suspending {
            val reply: Accepted =
                client.sendTask(
                    capability = "read",
                    payload = "hello".toByteArray(),
                    recordId = "record",
                    parentRecordHash = parentHash,
                    messageFields = json("""{"contextId": "context"}"""),
                    attester = attester,
                    timeout = 300.seconds,
                    onCancel = { fail("nothing was cancelled") },
                )
            same(allSeen, reply.body.seen())
            same<String>("accepted", reply.outcome)
            same<Assurance>(Assurance.PINNED, reply.assurance)
            same<String?>(null, reply.measurement)
            same<String>(env("AGENT_KEY"), reply.peerKey)
            same(64, reply.requestSha256.length)
            same<JsonObject>(json(reply.bodyBytes.decodeToString()), reply.body)
        }

    @Test
    fun `takes its arguments in order, and has defaults`() =
        suspending {
            val fields = json("""{"contextId": "context"}""")
            val full = client.sendTask("read", "hello".toByteArray(), "record", parentHash, fields, attester, 300.seconds) {}
            same(allSeen, full.body.seen())
            val bare = Client(env("AGENT_URL"), identity, Trust.unattested()).sendTask("read")
            same(listOf("none", null), listOf(bare.assurance.wireName(), bare.seen("payload")))
        }

    @Test
    fun `sends a legacy task`() =
        suspending {
            val reply: LegacyReply =
                client.sendLegacyTask(
                    capability = "read",
                    payload = "hello".toByteArray(),
                    recordId = "record",
                    parentRecordHash = parentHash,
                    messageFields = json("""{"contextId": "context"}"""),
                    attester = attester,
                    timeout = 300.seconds,
                    onCancel = { fail("nothing was cancelled") },
                )
            same<Int>(200, reply.unverifiedStatus)
            same(allSeen, reply.unverifiedBody.seen())
            same<JsonObject>(json(reply.unverifiedBodyBytes.decodeToString()), reply.unverifiedBody)
            same(409, client.sendLegacyTask("refuse").unverifiedStatus)
        }

    @Test
    fun `reuses an appraisal after connect`() =
        suspending {
            val methods = mutableListOf<String>()
            val connected =
                Client(
                    url = env("AGENT_URL"),
                    identity = identity,
                    trust = pinned,
                    headers = emptyMap(),
                    transport = { request -> OkHttpTransport().send(request).also { methods += request.method } },
                    peerMaxAge = 300.seconds,
                )
            val peer: Peer = connected.connect(timeout = 300.seconds)
            same<String>(env("AGENT_KEY"), peer.publicKey)
            same<Assurance>(Assurance.PINNED, peer.assurance)
            same<String?>(null, peer.measurement)
            repeat(2) { connected.sendTask("read") }
            connected.connect()
            same(listOf("GET", "POST", "POST", "GET"), methods)
        }

    @Test
    fun `throws the handler's denial`() =
        suspending {
            val denied = ends<Denied>("denied handler unknown") { client.sendTask("refuse") }
            same<Int>(409, denied.status)
            same<List<String?>>(listOf("BUSY", "try later", null), listOf(denied.code, denied.message, denied.measurement))
            same<JsonElement?>(json("""{"retry": 3}"""), denied.detail)
            same<Assurance>(Assurance.PINNED, denied.assurance)
            same<String>(env("AGENT_KEY"), denied.peerKey)
            same(64, denied.requestSha256.length)
            same<JsonObject>(json(denied.bodyBytes.decodeToString()), denied.body)
        }

    @Test
    fun `says where an earlier denial stopped`() =
        suspending {
            ends<Denied>("denied admission not_started") { client.sendTask("write") }
            val stranger = Identity(Chain.issue(holder, holder.publicKey, listOf("read")), holder)
            ends<Denied>("denied authentication unknown") { Client(env("AGENT_URL"), stranger, pinned).sendTask("read") }
        }

    @Test
    fun `hands over the outcome of a cancelled call`() =
        suspending {
            for ((method, summary) in mapOf("GET" to "not_sent cancelled not_started", "POST" to "lost cancelled unknown")) {
                val reached = CompletableDeferred<Unit>()
                val stalling =
                    Transport { request ->
                        if (request.method != method) return@Transport OkHttpTransport().send(request)
                        reached.complete(Unit)
                        awaitCancellation()
                    }
                val outcomes = mutableListOf<CallError>()
                val call = launch { Client(env("AGENT_URL"), identity, pinned, transport = stalling).sendTask("read") { outcomes += it } }
                reached.await()
                call.cancelAndJoin()
                same(listOf(summary), outcomes.map(CallError::summary))
            }
        }

    @Test
    fun `refuses bad arguments`() =
        suspending {
            notSent("invalid_url") { Client("ftp://127.0.0.1", identity, pinned) }
            notSent("invalid_url") { Client(env("AGENT_URL") + "/\ud800", identity, pinned) }
            notSent("invalid_input") { Client(env("AGENT_URL"), identity, pinned, headers = mapOf("a b" to "c")) }
            notSent("invalid_input") { Client(env("AGENT_URL"), identity, pinned, peerMaxAge = 301.seconds) }
            notSent("invalid_input") { client.connect(Duration.INFINITE) }
            notSent("invalid_input") { client.sendTask("") }
            notSent("invalid_input") { client.sendTask("read", recordId = "\ud800") }
            notSent("invalid_input") { client.sendTask("read", timeout = Duration.ZERO) }
            notSent("invalid_json") { client.sendTask("read", messageFields = json("""{"score": 0.5}""")) }
            notSent("too_large") { client.sendTask("read", payload = ByteArray(1 shl 20)) }
        }

    @Test
    fun `keeps the order and names of its enums`() {
        same(listOf("none", "pinned", "hardware"), Assurance.entries.map(Assurance::toString))
        same(listOf("not_started", "unknown"), Execution.entries.map(Execution::toString))
        same(listOf("authentication", "admission", "duplicate", "handler"), Stage.entries.map(Stage::toString))
    }
}
