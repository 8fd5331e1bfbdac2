package ca2a.response

import ca2a.response.danger.withFixedSecrets
import kotlinx.coroutines.runBlocking
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonPrimitive
import org.junit.jupiter.api.AfterAll
import org.junit.jupiter.api.DynamicTest.dynamicTest
import org.junit.jupiter.api.TestFactory
import org.junit.jupiter.api.TestInstance
import kotlin.test.assertContentEquals
import kotlin.test.assertEquals
import kotlin.test.assertNull
import kotlin.time.Duration.Companion.milliseconds

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SealedVectorsTest {
    private val results = mutableMapOf<String, Boolean>()

    @AfterAll
    fun writeResults() = record(results, "kotlin.sealed-vectors.json")

    @TestFactory
    fun sealed() = suite(sealedVectors.list("cases"), ::checkTask)

    /** The other targets are read as URLs here, so they never reach the check that their cases are for. */
    @TestFactory
    fun http() =
        suite(
            sealedVectors.list("http_cases").filter { case ->
                val target = SealedVector(case).request.field("http").text("target")
                target.startsWith("/") && "#" !in target
            },
            ::checkRequest,
        )

    private fun suite(
        cases: List<JsonElement>,
        check: suspend (SealedVector, kind: String) -> Unit,
    ) = cases.map { case ->
        dynamicTest(case.text("id")) {
            val result = runCatching { runBlocking { listOf("stream", "plain").forEach { check(SealedVector(case), it) } } }
            results[case.text("id")] = result.isSuccess
            result.getOrThrow()
        }
    }

    private suspend fun checkTask(
        vector: SealedVector,
        kind: String,
    ) {
        val items = mutableListOf<ByteArray>()
        val result =
            runCatching {
                if (kind == "plain") {
                    vector.send().also { items += it.items }.run { accepted to receipt }
                } else {
                    vector.stream().run { drainInto(items) to receipt }
                }
            }
        assertEnd(vector, kind, result)
        assertEquals(vector.releasedItems(kind), items.map { it.toHexString() })
    }

    private suspend fun checkRequest(
        vector: SealedVector,
        kind: String,
    ) {
        val items = mutableListOf<ByteArray>()
        var head: Pair<Int, List<Pair<String, String>>>? = null
        val result =
            runCatching {
                vector.sendRequest { response ->
                    head = response.status to response.headers
                    if (kind == "plain") items += response.readBody(1000) else response.body.drainInto(items)
                    checkNotNull(response.body.accepted) to response.receipt
                }
            }
        assertEnd(vector, kind, result)
        assertEquals(vector.case.optional("http")?.let { it.number("status") to it.headers() }, head)
        assertEquals(vector.releasedItems(kind).joinToString(""), items.joinToString("") { it.toHexString() })
    }

    private fun assertEnd(
        vector: SealedVector,
        kind: String,
        result: Result<Pair<Accepted, Receipt?>>,
    ) {
        assertOutcome(vector.case.field(kind), result.map { it.first }, vector.request.optionalText("request_sha256"))
        val receipt = result.fold({ it.second }, { (it as? Denied)?.receipt })
        assertEquals(vector.case.optional("receipt"), receipt?.let { json(it.toJson()) })
        val posts = if (vector.case.optional("reply") == null) 0 else 1
        assertEquals(posts to posts, vector.posts.size to vector.closes)
        vector.posts.forEach { assertContentEquals(vector.request.bytes("request_bytes"), it) }
    }
}

private suspend fun SealedStream.drainInto(items: MutableList<ByteArray>): Accepted {
    runCatching { collect(items::add) }.onFailure { assertNull(accepted) }.getOrThrow()
    return checkNotNull(accepted)
}

private fun SealedVector.releasedItems(kind: String): List<String> {
    val releases = kind == "stream" || case.field(kind).text("outcome") == "accepted"
    return if (releases) case.list("items").map { it.joined().toHexString() } else emptyList()
}

private fun JsonElement.headers() =
    list("headers").map { it.jsonArray }.map { (name, value) -> name.jsonPrimitive.content to value.jsonPrimitive.content }

val sealedVectors = json(repository.resolve("tests/vectors/sealed.json").readText())

/** A case's call, and a transport that plays its peer. */
class SealedVector(
    val case: JsonElement = sealedVectors.list("cases").first(),
) : StreamingTransport {
    val request = sealedVectors.list("requests")[case.number("request")]
    val posts = mutableListOf<ByteArray?>()

    @Volatile
    var closes = 0

    private val capability = request.text("capability")
    private val payload = request.optional("payload")?.joined()
    private val recordId = request.text("record_id")
    private val parent = request.optionalText("parent_record_hash")
    private val attester = Attester { Evidence.softwareOnly() }.takeIf { request.flag("attest_caller") }
    private val timeout = case.number("timeout_ms").milliseconds
    private val cap = case.optionalText("max_output_bytes")?.toInt()
    private val receipt = request.flag("receipt")
    private val trust = case.optional("policy")?.let { Trust.fromPolicy(it.toString().toByteArray()) } ?: Trust.unattested()

    suspend fun send(transport: Transport = this) =
        client(transport).sendSealedTask(capability, payload, recordId, parent, attester, timeout, maxOutputBytes = cap, receipt = receipt)

    fun stream(transport: Transport = this) =
        client(
            transport,
        ).streamSealedTask(capability, payload, recordId, parent, attester, timeout, maxOutputBytes = cap, receipt = receipt)

    suspend fun <T> sendRequest(block: suspend (SealedResponse) -> T): T {
        val http = request.field("http").run { SealedRequest(text("method"), text("target"), headers(), payload) }
        return client(
            this,
        ).sendSealedRequest(capability, http, recordId, parent, attester, timeout, maxOutputBytes = cap, receipt = receipt, block = block)
    }

    private fun client(transport: Transport): Client {
        fun secret(name: String) = sealedVectors.text(name).hexToByteArray()
        val identity = Identity(Chain.fromJson(sealedVectors.field("chain").toString()), SigningKey.fromBytes(secret("holder_seed")))
        val client = Client("http://agent.invalid", identity, trust, transport = transport)
        return withFixedSecrets(client, handshakeSecret = secret("handshake_secret"), keySeed = secret("key_seed"))
    }

    override suspend fun open(request: TransportRequest): StreamingReply {
        if (request.method == "GET") {
            val offer = sealedVectors.texts("handshakes")[case.number("handshake")]
            return reply(200, "application/json", offer.replace("\$NONCE", request.url.substringAfter("nonce=")).toByteArray()) {}
        }
        posts += request.body
        val reply = case.field("reply")
        return reply(reply.number("status"), reply.optionalText("content_type"), reply.bytes("raw")) { closes++ }
    }

    private fun reply(
        status: Int,
        contentType: String?,
        raw: ByteArray,
        onClose: () -> Unit,
    ) = object : StreamingReply {
        private val unread = raw.inputStream()
        override val status = status
        override val contentType = contentType

        override suspend fun read() = unread.readNBytes(200 + raw.size / 8).takeIf { it.isNotEmpty() }

        override fun close() = onClose()
    }
}
