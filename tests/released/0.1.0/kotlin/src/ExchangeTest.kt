package released

import ca2a.response.Accepted
import ca2a.response.CallError
import ca2a.response.ChannelKey
import ca2a.response.Denied
import ca2a.response.Evidence
import ca2a.response.Handshake
import ca2a.response.InvalidJson
import ca2a.response.InvalidReply
import ca2a.response.InvalidRequest
import ca2a.response.Peer
import ca2a.response.PendingResponse
import ca2a.response.Reply
import ca2a.response.Responder
import ca2a.response.canonicalize
import ca2a.response.danger.pendingFromSecrets
import ca2a.response.danger.vouchForPeer
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.jsonPrimitive
import kotlin.test.Test
import kotlin.test.assertContentEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertIs
import kotlin.time.Duration
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds

class ExchangeTest {
    private val key = ChannelKey.generate()
    private val peer: Peer = Peer.unattested(publicKey = key.publicKey)
    private val question = json("""{"question": 1}""")
    private val acceptance = json("""{"accepted": true}""")
    private val empty = "{}".toByteArray()

    private fun deliver(
        agent: Peer,
        message: ByteArray,
    ): Accepted {
        val pending = PendingResponse(agent, message)
        val (status, body) = http(env("AGENT_URL") + "/ca2a/task/authenticated", pending.requestBytes)
        return pending.verify(status = status, raw = body)
    }

    @Test
    fun `makes a call step by step, and has its copy denied`() =
        suspending {
            val handshake = Handshake(trust = pinned, maxAge = 300.seconds)
            val (status, body) = http(env("AGENT_URL") + handshake.path)
            val agent: Peer = handshake.finish(status = status, raw = body)
            notSent("already_used") { handshake.finish(status, body) }
            val message: ByteArray =
                identity.buildMessage(
                    peer = agent,
                    capability = "read",
                    payload = "hello".toByteArray(),
                    recordId = "record",
                    parentRecordHash = parentHash,
                    messageFields = json("""{"contextId": "context"}"""),
                    attester = { Evidence.softwareOnly() },
                )
            val reply = deliver(agent, message)
            same(
                listOf("hello", "record", parentHash, "context"),
                listOf("payload", "record_id", "parent_record_hash", "context_id").map(reply::seen),
            )
            same("REQUEST_REPLAYED", ends<Denied>("denied duplicate unknown") { deliver(agent, message) }.code)
        }

    @Test
    fun `refuses the steps' bad arguments`() =
        suspending {
            notSent("invalid_input") { Handshake(pinned, Duration.ZERO) }
            notSent("handshake_failed") { Handshake(pinned).finish(404, empty) }
            notSent("invalid_key") { Peer.unattested("00") }
            notSent("invalid_input") { PendingResponse(peer, empty, 301.seconds) }
            notSent("invalid_json") { PendingResponse(peer, json("""{"score": 0.5}""")) }
        }

    @Test
    fun `accepts once`() {
        val forms =
            listOf<Pair<PendingResponse, (Responder) -> Reply>>(
                PendingResponse(peer = peer, message = question, timeout = 300.seconds) to { it.accept(body = acceptance) },
                PendingResponse(peer = peer, message = "$question".toByteArray(), timeout = 300.seconds) to
                    { it.accept(body = "$acceptance".toByteArray()) },
            )
        for ((pending, accept) in forms) {
            val responder: Responder = key.receive(request = pending.requestBytes)
            same<JsonObject>(question, responder.unverifiedMessage)
            same("""{"question":1}""", responder.unverifiedMessageBytes.decodeToString())
            same<String>(pending.requestSha256, responder.requestSha256)
            val reply = accept(responder)
            same(acceptance, pending.verify(reply.status, reply.bytes).body)
            unauthenticated("already_used") { pending.verify(reply.status, reply.bytes) }
        }
    }

    @Test
    fun `denies, with no stage`() {
        val error = json("""{"code": "NO"}""")
        val forms =
            listOf<(Responder) -> Reply>(
                { it.deny(status = 403, error = error) },
                { it.deny(status = 403, error = "$error".toByteArray()) },
            )
        for (deny in forms) {
            val pending = PendingResponse(peer, question)
            val reply = deny(key.receive(pending.requestBytes))
            val denied = ends<Denied>("denied null unknown") { pending.verify(reply.status, reply.bytes) }
            same(listOf(403, "NO", null, null), listOf(denied.status, denied.code, denied.message, denied.detail))
        }
    }

    @Test
    fun `names the first check that a reply fails`() {
        val edits =
            mapOf(
                "malformed_reply" to """{"extra": 1}""",
                "unknown_profile" to """{"profile": "another"}""",
                "wrong_request" to """{"request_sha256": "$parentHash"}""",
                "bad_status" to """{"status": 403}""",
                "bad_mac" to """{"body": {"accepted": true, "extra": 1}}""",
            )
        for ((reason, edit) in edits) {
            val pending = PendingResponse(peer, question)
            val reply = key.receive(pending.requestBytes).accept(acceptance)
            val edited = JsonObject(json(reply.bytes.decodeToString()) + json(edit))
            unauthenticated(reason) { pending.verify(200, "$edited".toByteArray()) }
        }
    }

    @Test
    fun `expires, and can be abandoned`() {
        val brief = PendingResponse(peer, question, 1.milliseconds)
        Thread.sleep(20)
        lost("timeout") { brief.verify(200, empty) }
        val outcome: CallError = PendingResponse(peer, question).abandon()
        lost("connection_lost") { throw outcome }
        notSent("connection_failed") { throw PendingResponse(peer, question).abandon(nothingSent = true) }
    }

    @Test
    fun `refuses what a responder cannot read or say`() {
        fun unread(request: ByteArray): String = assertFailsWith<InvalidRequest> { key.receive(request) }.reason
        val stranger = Peer.unattested(ChannelKey.generate().publicKey)
        same("invalid_json", unread("{".toByteArray()))
        same("malformed_request", unread(empty))
        same("wrong_peer", unread(PendingResponse(stranger, empty).requestBytes))

        fun unsaid(answer: () -> Reply): String = assertFailsWith<InvalidReply> { answer() }.reason
        val responder = key.receive(PendingResponse(peer, question).requestBytes)
        same("malformed_body", unsaid { responder.accept(empty) })
        same("invalid_json", unsaid { responder.accept(json("""{"accepted": true, "score": 0.5}""")) })
        same("bad_status", unsaid { responder.deny(200, empty) })
        same<Int>(403, responder.deny(403, empty).status)
        same("already_used", unsaid { responder.deny(403, empty) })
    }

    @Test
    fun canonicalizes() {
        same("""{"a":2,"b":1}""", canonicalize(raw = """{"b": 1, "a": 2}""".toByteArray()).decodeToString())
        val error = assertIs<InvalidJson>(assertFailsWith<IllegalArgumentException> { canonicalize("""{"a":[0.5]}""".toByteArray()) })
        same<List<String>>(listOf("not_an_integer", "$.a[0]"), listOf(error.reason, error.path))
    }

    @Test
    fun `vouches for a peer`() =
        suspending {
            val (_, offer) = http(env("AGENT_URL") + Handshake(pinned).path)
            val challenge = json(offer.decodeToString()).getValue("challenge").jsonPrimitive.content
            val vouched: Peer = vouchForPeer(publicKey = env("AGENT_KEY"), measurement = "m", challenge = challenge, maxAge = 300.seconds)
            val reply = deliver(vouched, identity.buildMessage(vouched, "read"))
            same(listOf("hardware", "m"), listOf(reply.assurance.wireName(), reply.measurement))
            notSent("invalid_key") { vouchForPeer("00", "m") }
        }

    @Test
    fun `takes fixed secrets`() {
        val (secret, session) = ByteArray(32) { 1 } to ByteArray(32)
        val named: PendingResponse =
            pendingFromSecrets(peerKey = key.publicKey, message = empty, callerSecret = secret, session = session, timeout = 9.seconds)
        assertContentEquals(named.requestBytes, pendingFromSecrets(key.publicKey, empty, secret, session).requestBytes)
        notSent("invalid_key") { pendingFromSecrets(key.publicKey, empty, ByteArray(1), session) }
    }
}
