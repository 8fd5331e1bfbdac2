package ca2a.response

import ca2a.response.danger.pendingFromSecrets
import ca2a.response.evidence.verifyAzure
import ca2a.response.evidence.verifySevSnp
import ca2a.response.evidence.verifyTdx
import ca2a.response.evidence.verifyTpm
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNull
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonPrimitive
import org.junit.jupiter.api.AfterAll
import org.junit.jupiter.api.Assumptions.assumeTrue
import org.junit.jupiter.api.DynamicTest.dynamicTest
import org.junit.jupiter.api.TestFactory
import org.junit.jupiter.api.TestInstance
import java.util.concurrent.Callable
import java.util.concurrent.CyclicBarrier
import java.util.concurrent.Executors
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertContentEquals
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.time.Duration.Companion.milliseconds

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class VectorsTest {
    private val results = mutableMapOf<String, JsonElement>()

    @AfterAll
    fun writeResults() {
        val folder = repository.resolve("build/conformance").apply { mkdirs() }
        folder.resolve("kotlin.vectors.json").writeText(JsonObject(results).toString())
    }

    @TestFactory
    fun canonical() =
        eachCase("canonical") { case, expect, reason ->
            if (reason == null) {
                assertContentEquals(expect.bytes("bytes"), canonicalize(case.bytes("input")))
            } else {
                assertEquals(reason, assertFailsWith<InvalidJson> { canonicalize(case.bytes("input")) }.reason)
            }
        }

    @TestFactory
    fun keys() =
        cases("keys").map { case ->
            dynamicTest(case.text("id")) {
                val expect = case.field("expect")
                if (expect.optionalText("reason") == null) {
                    assertEquals(expect.text("public_key"), readPublicKey(case))
                } else {
                    val refusal = assertFailsWith<InvalidInput> { readPublicKey(case) }
                    assertEquals(expect.text("reason"), refusal.reason)
                    assertContains(refusal.message.orEmpty(), expect.text("cause"))
                }
            }
        }

    @TestFactory
    fun caller() =
        eachCase("caller") { case, expect, reason ->
            if (reason == null) {
                val pending = pending(case)
                assertContentEquals(expect.bytes("request_bytes"), pending.requestBytes)
                assertEquals(expect.text("request_sha256"), pending.requestSha256)
                case.list("deliveries").forEach { deliver(pending, it) }
            } else {
                assertNotSent(reason) { pending(case) }
            }
        }

    @TestFactory
    fun responder() =
        eachCase("responder") { case, expect, reason ->
            val key = ChannelKey.fromBytes(case.text("channel_secret").hexToByteArray())
            if (reason == null) {
                val responder = key.receive(case.bytes("envelope"))
                assertContentEquals(expect.bytes("message"), responder.unverifiedMessageBytes)
                case.list("replies").forEach { answer(responder, it) }
            } else {
                assertEquals(reason, assertFailsWith<InvalidRequest> { key.receive(case.bytes("envelope")) }.reason)
            }
        }

    @TestFactory
    fun evidence() =
        cases("evidence").map { case ->
            dynamicTest(case.text("name")) {
                val data = repository.resolveSibling("shared/data")
                assumeTrue(data.isDirectory, "needs the test data in ../shared/data")
                val evidence = data.resolve(case.text("evidence")).readBytes()
                case.optionalText("flip")?.toInt()?.let { evidence[it] = (evidence[it].toInt() xor 1).toByte() }
                val endorsements = case.texts("endorsements").fold(ByteArray(0)) { all, path -> all + data.resolve(path).readBytes() }
                val at = case.text("at").toLong()
                val verify = {
                    when (case.text("platform")) {
                        "sev-snp" -> verifySevSnp(evidence, endorsements, at)
                        "tdx" -> verifyTdx(evidence, endorsements, at)
                        "azure" -> verifyAzure(evidence, endorsements, at)
                        else -> verifyTpm(evidence, data.resolve(case.text("signature")).readBytes(), endorsements)
                    }
                }

                val measurement = case.optionalText("measurement")
                if (measurement == null) {
                    assertEquals(case.text("check"), assertFailsWith<InvalidEvidence> { verify() }.check)
                } else {
                    val claims = verify()
                    assertEquals(measurement, claims.measurement)
                    assertEquals(case.text("platform"), claims.fields.text("platform"))
                }
            }
        }

    @Test
    fun `of 16 threads on one pending response, exactly one succeeds`() {
        val key = ChannelKey.generate()
        repeat(50) {
            val pending = PendingResponse(Peer.unattested(key.publicKey), jsonOf())
            val reply = key.receive(pending.requestBytes).accept(jsonOf("accepted" to true))
            assertEquals("accepted", onlyUse(16) { pending.verify(reply.status, reply.bytes) }.getOrThrow().outcome)
        }
    }

    private fun cases(file: String) = json(repository.resolve("tests/vectors/$file.json").readText()).list("cases")

    private fun eachCase(
        file: String,
        check: (case: JsonElement, expect: JsonElement, reason: String?) -> Unit,
    ) = cases(file).map { case ->
        dynamicTest(case.text("id")) {
            val result = runCatching { check(case, case.field("expect"), case.field("expect").optionalText("reason")) }
            results[case.text("id")] = JsonPrimitive(result.isSuccess)
            result.getOrThrow()
        }
    }
}

private fun readPublicKey(case: JsonElement): String {
    val file = case.bytes("file")
    return when (case.text("key") to case.text("half")) {
        "signing" to "secret" -> SigningKey.parse(file).publicKey
        "channel" to "secret" -> ChannelKey.parse(file).publicKey
        "signing" to "public" -> SigningKey.parsePublicKey(file)
        else -> ChannelKey.parsePublicKey(file)
    }
}

private fun pending(case: JsonElement) =
    pendingFromSecrets(
        case.text("peer"),
        case.bytes("message"),
        case.text("caller_secret").hexToByteArray(),
        case.text("session").hexToByteArray(),
        case.text("timeout_ms").toDouble().milliseconds,
    )

/** Races [copies] threads, and returns the one result that is not `already_used`. */
private fun onlyUse(
    copies: Int,
    verify: () -> Accepted,
): Result<Accepted> {
    if (copies == 1) return runCatching(verify)
    val start = CyclicBarrier(copies)
    val threads = Executors.newFixedThreadPool(copies)
    val racer =
        Callable {
            start.await()
            runCatching(verify)
        }
    val results = threads.invokeAll(List(copies) { racer }).map { it.get() }
    threads.shutdown()
    return results.single { (it.exceptionOrNull() as? UnauthenticatedReply)?.reason != "already_used" }
}

private fun deliver(
    pending: PendingResponse,
    delivery: JsonElement,
) {
    val raw = delivery.bytes("raw")
    Thread.sleep(delivery.text("wait_ms").toLong())
    val result = onlyUse(delivery.number("copies")) { pending.verify(delivery.number("status"), raw) }
    assertOutcome(delivery.field("expect"), result, pending.requestSha256)
}

fun assertOutcome(
    expect: JsonElement,
    result: Result<Accepted>,
    requestSha256: String?,
) {
    if (expect.text("outcome") == "accepted") {
        val accepted = result.getOrThrow()
        assertContentEquals(expect.bytes("body_bytes"), accepted.bodyBytes)
        assertEquals(JsonPrimitive(true), accepted.body["accepted"])
        assertEquals(Assurance.NONE to requestSha256, accepted.assurance to accepted.requestSha256)
        return
    }
    val error = assertFailsWith<CallError> { result.getOrThrow() }
    assertEquals(expect.text("outcome"), error.outcome)
    assertEquals(expect.text("execution"), error.execution.toString())
    assertEquals(expect.optionalText("reason"), error.reasonOrNull)
    if (error is Denied) {
        assertEquals(expect.number("status"), error.status)
        assertEquals(
            listOf("code", "message", "stage").map(expect::optionalText),
            listOf(error.code, error.message, error.stage?.toString()),
        )
        assertEquals(json(expect.text("detail_json")), error.detail ?: JsonNull)
        assertEquals(Assurance.NONE to requestSha256, error.assurance to error.requestSha256)
    }
}

private fun answer(
    responder: Responder,
    attempt: JsonElement,
) {
    val (status, content) = attempt.optionalText("deny")?.toInt() to attempt.bytes("content")
    val make = { if (status == null) responder.accept(content) else responder.deny(status, content) }
    val expect = attempt.field("expect")
    val reason = expect.optionalText("reason")
    if (reason == null) {
        val reply = make()
        assertEquals(expect.number("status"), reply.status)
        assertContentEquals(expect.bytes("bytes"), reply.bytes)
    } else {
        assertEquals(reason, assertFailsWith<InvalidReply> { make() }.reason)
    }
}
