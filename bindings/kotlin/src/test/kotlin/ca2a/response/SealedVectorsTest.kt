package ca2a.response

import ca2a.response.danger.withFixedSecrets
import kotlinx.coroutines.runBlocking
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonPrimitive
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
    private val results = mutableMapOf<String, JsonElement>()

    @AfterAll
    fun writeResults() {
        val folder = repository.resolve("build/conformance").apply { mkdirs() }
        folder.resolve("kotlin.sealed-vectors.json").writeText(JsonObject(results).toString())
    }

    @TestFactory
    fun sealed() =
        sealedVectors.list("cases").map { case ->
            dynamicTest(case.text("id")) {
                val result = runCatching { runBlocking { listOf("stream", "plain").forEach { check(SealedVector(case), it) } } }
                results[case.text("id")] = JsonPrimitive(result.isSuccess)
                result.getOrThrow()
            }
        }

    private suspend fun check(
        vector: SealedVector,
        kind: String,
    ) {
        val items = mutableListOf<ByteArray>()
        val result =
            runCatching {
                if (kind == "plain") {
                    vector.send().also { items += it.items }.accepted
                } else {
                    val stream = vector.stream()
                    runCatching { stream.collect(items::add) }.onFailure { assertNull(stream.accepted) }.getOrThrow()
                    checkNotNull(stream.accepted)
                }
            }
        assertOutcome(vector.case.field(kind), result, vector.request.optionalText("request_sha256"))

        val released = if (kind == "stream" || result.isSuccess) vector.case.list("items") else emptyList()
        assertEquals(released.map { it.joined().toHexString() }, items.map { it.toHexString() })
        val posts = if (vector.case.optional("reply") == null) 0 else 1
        assertEquals(posts to posts, vector.posts.size to vector.closes)
        vector.posts.forEach { assertContentEquals(vector.request.bytes("request_bytes"), it) }
    }
}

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

    suspend fun send(transport: Transport = this) =
        client(transport).sendSealedTask(capability, payload, recordId, parent, attester, timeout, maxOutputBytes = cap)

    fun stream(transport: Transport = this) =
        client(transport).streamSealedTask(capability, payload, recordId, parent, attester, timeout, maxOutputBytes = cap)

    private fun client(transport: Transport): Client {
        fun secret(name: String) = sealedVectors.text(name).hexToByteArray()
        val identity = Identity(Chain.fromJson(sealedVectors.field("chain").toString()), SigningKey.fromBytes(secret("holder_seed")))
        val client = Client("http://agent.invalid", identity, Trust.unattested(), transport = transport)
        return withFixedSecrets(client, keySeed = secret("hpke_ikm"), session = secret("session"))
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
