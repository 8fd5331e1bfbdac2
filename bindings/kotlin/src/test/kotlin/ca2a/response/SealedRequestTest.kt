package ca2a.response

import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.flow.collect
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import org.junit.jupiter.api.Timeout
import java.io.IOException
import java.security.MessageDigest
import java.util.UUID
import kotlin.random.Random
import kotlin.test.Test
import kotlin.test.assertContentEquals
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertNull
import kotlin.test.assertSame
import kotlin.time.Duration.Companion.seconds

@Timeout(600)
class SealedRequestTest {
    private val transport = RecordingTransport()
    private val client = Gateway.client(transport)
    private val name = UUID.randomUUID()

    private fun test(block: suspend CoroutineScope.() -> Unit) = runBlocking(block = block)

    private suspend fun <T> Client.get(
        url: String,
        block: suspend (SealedResponse) -> T,
    ) = sendSealedRequest("agent", SealedRequest("GET", url), block = block)

    private suspend fun Client.text(url: String) = get(url) { it.text() }

    private suspend fun SealedResponse.text() = readBody(1000).decodeToString()

    /** Returns once the app has seen its caller leave. */
    private suspend fun awaitHangUp() = Gateway.client().text("/ended/$name")

    @Test
    fun `a request arrives whole, and its response says who made it`() =
        test {
            val body = Random(1).nextBytes(5_000_000)
            val headers = listOf("X-Tag" to "b", "x-name" to "café ÿ", "X-Tag" to "a")
            client.sendSealedRequest("agent", SealedRequest("PUT", "/echo?q=%C3%A9&q=2", headers, body)) { response ->
                assertEquals(200 to Assurance.PINNED, response.status to response.assurance)
                assertEquals(Gateway.channelKey to null, response.peerKey to response.measurement)
                assertEquals(headers.map { it.first.lowercase() to it.second }, response.headers.filter { it.first.startsWith("x-") })
                assertEquals("b" to null, response.header("X-TAG") to response.header("x-absent"))
                assertNull(response.body.accepted)

                val seen = json(response.text())
                assertEquals("PUT" to "q=%C3%A9&q=2", seen.text("method") to seen.text("query"))
                assertEquals(MessageDigest.getInstance("SHA-256").digest(body).toHexString(), seen.text("sha256"))
                assertEquals(response.requestSha256, response.body.accepted?.requestSha256)
            }
        }

    @Test
    fun `nothing private is printed`() =
        test {
            val request = SealedRequest("POST", "/echo?private", listOf("x-private" to "private"), "private")
            val printed = client.sendSealedRequest("agent", request) { it.text().let { _ -> "$request $it ${it.body}" } }
            assertFalse("private" in printed || "POST" in printed, printed)
        }

    @Test
    fun `an error or a redirect is a response, and one handshake serves them all`() =
        test {
            for (status in listOf(404, 500)) {
                assertEquals(status to "the app's own words", client.get("/status/$status") { it.status to it.text() })
            }
            assertEquals(Triple(307, "/echo", ""), client.get("/redirect") { Triple(it.status, it.header("Location"), it.text()) })
            assertEquals(listOf("GET", "POST", "POST", "POST"), transport.requests.map { it.method })
        }

    @Test
    fun `pieces arrive as the app makes them`() =
        test {
            val pieces = mutableListOf<String>()
            client.get("/hold/$name") { response ->
                response.body.collect {
                    pieces += it.decodeToString()
                    client.text("/release/$name")
                }
            }
            assertEquals(listOf("before", "after"), pieces)
        }

    @Test
    fun `a large body is read whole, up to the limit`() =
        test {
            assertContentEquals(ByteArray(6_000_000) { (it / 100_000).toByte() }, client.get("/large") { it.readBody(6_000_000) })
            val error = assertFailsWith<UnauthenticatedReply> { client.get("/large") { it.readBody(5_999_999) } }
            assertEquals("too_large" to 0, error.reason to transport.openReplies)
        }

    @Test
    fun `an app that raises is a denial, before or after its response began`() =
        test {
            val early = assertFailsWith<Denied> { client.get("/fail") { error("there is no response") } }
            val late = client.get("/fail-midway") { assertFailsWith<Denied> { it.text() } }
            for (denied in listOf(early, late)) {
                assertEquals("HANDLER_FAILED" to Stage.HANDLER, denied.code to denied.stage)
                assertFalse("secret" in "${denied.body}")
            }
            assertEquals(0, transport.openReplies)
        }

    @Test
    fun `a body that is not whole is never a success`() =
        test {
            val faulty = Gateway.client(transport, "${Gateway.url}/faulty")
            assertEquals("one", faulty.text("/whole"))
            for ((path, reason) in mapOf("/cut" to "connection_lost", "/broken" to "connection_lost", "/forged" to "bad_mac")) {
                assertEquals(reason, faulty.get(path) { assertFailsWith<CallError> { it.text() } }.reasonOrNull, path)
            }
            val stalled = SealedRequest("GET", "/stalled")
            val lost = assertFailsWith<LostReply> { faulty.sendSealedRequest("agent", stalled, idleTimeout = 1.seconds) { it.text() } }
            assertEquals("timeout" to 0, lost.reason to transport.openReplies)
        }

    @Test
    fun `a whole URL may spell the client's another way`() =
        test {
            val faulty = Gateway.client(transport, "${Gateway.url}/faulty")
            val respelled = Gateway.url.replace("http://127.0.0.1:", "HTTP://0X7F.1:0")
            assertEquals(faulty.text("/whole"), faulty.text("$respelled/%66aulty/whole"))
        }

    @Test
    fun `a whole URL must be at or below the client's`() =
        test {
            val base = "${Gateway.url}/faulty"
            val faulty = Gateway.client(transport, "$base/")
            for (url in listOf("http://other.invalid/faulty/whole", "${Gateway.url}/whole", "${base}x/whole", "whole", "", "/\uD800")) {
                assertNotSent("invalid_url") { faulty.text(url) }
            }
            assertEquals(emptyList(), transport.requests)
            assertEquals("one", faulty.text("$base/whole#fragment"))
        }

    @Test
    fun `a request that may have run is not sent again`() =
        test {
            val request = SealedRequest("POST", "/fail")
            repeat(2) { assertFailsWith<Denied> { client.sendSealedRequest("agent", request) {} } }
            assertEquals(1, transport.requests.count { it.method == "POST" })
        }

    @Test
    fun `bad arguments send nothing`() =
        test {
            assertInvalidInput("invalid_input") { SealedRequest("POST", "/", body = "\uD800") }
            val badHeaders = listOf("\u0100", "\uD800").map { SealedRequest("GET", "/", listOf("x-name" to it)) }
            for (request in badHeaders + SealedRequest("\uD800", "/")) {
                assertNotSent("invalid_input") { client.sendSealedRequest("agent", request) {} }
            }
            assertNotSent("invalid_input") { Gateway.client(Transport { transport.send(it) }).text("/echo") }
            assertEquals(emptyList(), transport.requests)
        }

    @Test
    fun `a body that is never read is closed with its block, and cannot be read later`() =
        test {
            val escaped = client.get("/hold/$name") { it }
            awaitHangUp()
            assertFailsWith<IllegalStateException> { escaped.text() }
        }

    @Test
    fun `leaving the body closes the connection at once`() =
        test {
            client.get("/hold/$name") { response ->
                assertEquals("before", response.body.first().decodeToString())
                awaitHangUp()
                assertFailsWith<IllegalStateException> { response.body.collect() }
                assertNull(response.body.accepted)
            }
        }

    @Test
    fun `a block's error passes through, and closes the connection`() =
        test {
            val error = IOException()
            assertSame(error, assertFailsWith<IOException> { client.get("/hold/$name") { throw error } })
            awaitHangUp()
        }

    @Test
    fun `onCancel hears once of a cancellation, unless the body had ended`() =
        test {
            suspend fun outcomes(
                url: String,
                block: suspend (SealedResponse, wait: suspend () -> Unit) -> Unit,
            ): List<String?> {
                val (outcomes, waiting) = mutableListOf<CallError>() to CompletableDeferred<Unit>()
                val call =
                    launch {
                        client.sendSealedRequest("agent", SealedRequest("GET", url), onCancel = outcomes::add) { response ->
                            block(response) {
                                waiting.complete(Unit)
                                awaitCancellation()
                            }
                        }
                    }
                waiting.await()
                call.cancelAndJoin()
                assertEquals(0, transport.openReplies)
                return outcomes.map { (it as LostReply).reason }
            }
            assertEquals(listOf("cancelled"), outcomes("/hold/$name") { _, wait -> wait() })
            assertEquals(listOf("cancelled"), outcomes("/hold/$name") { response, wait -> response.body.collect { wait() } })
            assertEquals(emptyList(), outcomes("/echo") { response, wait -> response.text().also { wait() } })
        }
}
