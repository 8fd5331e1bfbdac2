package ca2a.response

import ca2a.response.ffi.FaultName
import ca2a.response.ffi.RequestFields
import ca2a.response.ffi.ffiConstants
import kotlinx.coroutines.runBlocking
import mockwebserver3.MockResponse
import mockwebserver3.MockWebServer
import mockwebserver3.SocketEffect
import okhttp3.Dns
import okhttp3.OkHttpClient
import okhttp3.Protocol
import org.junit.jupiter.api.Timeout
import java.net.InetAddress
import java.net.Proxy
import java.net.UnknownHostException
import java.util.concurrent.TimeUnit
import kotlin.test.AfterTest
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertTrue

private const val REFUSED_STREAM = 7

/** What the shared scenarios cannot reach: HTTP/2, an application's client, and many calls at once. */
@Timeout(60)
class KeptConnectionsTest {
    private val loopback = InetAddress.getByName("127.0.0.1")
    private val server = MockWebServer()
    private var isNameKnown = true
    private val dns = Dns { if (isNameKnown) listOf(loopback) else throw UnknownHostException() }
    private lateinit var transport: OkHttpTransport

    @AfterTest
    fun stop() = server.close()

    private fun test(
        protocol: Protocol = Protocol.HTTP_1_1,
        configure: OkHttpClient.Builder.() -> Unit = {},
        block: suspend (OkHttpClient) -> Unit,
    ) {
        server.protocols = listOf(protocol)
        server.start(loopback, 0)
        val builder = OkHttpClient.Builder().proxy(Proxy.NO_PROXY).dns(dns)
        val own = builder.protocols(listOf(protocol)).apply(configure).build()
        transport = OkHttpTransport(own)
        runBlocking { block(own) }
    }

    private fun request(
        body: ByteArray?,
        maxIdle: Double = 30.0,
    ) = TransportRequest(
        RequestFields(
            method = if (body == null) "GET" else "POST",
            url = "http://localhost:${server.port}/",
            headers = emptyList(),
            body = body,
            isStreamed = false,
            readLimit = 100u,
            isRepeatable = body == null,
            maxConnectionIdle = maxIdle,
        ),
    )

    private fun handshake() = request(body = null)

    private fun task(maxIdle: Double = 30.0) = request("task".toByteArray(), maxIdle)

    private fun answer(configure: MockResponse.Builder.() -> Unit = {}) {
        val reply = MockResponse.Builder().body("{}")
        server.enqueue(reply.apply(configure).build())
    }

    private suspend fun send(
        request: TransportRequest,
        configure: MockResponse.Builder.() -> Unit = {},
    ) {
        answer(configure)
        assertEquals("{}", transport.send(request).body.decodeToString())
    }

    /** The connection that each request came on. */
    private fun connections() = List(server.requestCount) { server.takeRequest().connectionIndex }

    @Test
    fun `HTTP 2 connections are kept, and an open reply has its own`() =
        test(Protocol.H2_PRIOR_KNOWLEDGE) {
            send(handshake())
            send(task())
            answer()
            transport.open(task()).use { send(task()) }
            send(task())
            assertEquals(listOf(0, 0, 0, 1, 1), connections())
        }

    @Test
    fun `an HTTP 2 connection is replaced when it has idled, or after a GOAWAY`() =
        test(Protocol.H2_PRIOR_KNOWLEDGE) {
            send(handshake())
            send(task(maxIdle = 0.0)) { onResponseEnd(SocketEffect.ShutdownConnection) }
            Thread.sleep(1000)
            send(task())
            assertEquals(listOf(0, 1, 2), connections())
        }

    @Test
    fun `a refused stream is repeated for a handshake, and never for a task`() =
        test(Protocol.H2_PRIOR_KNOWLEDGE) {
            send(handshake())
            answer { onResponseStart(SocketEffect.CloseStream(REFUSED_STREAM)) }
            send(handshake())
            answer { onResponseStart(SocketEffect.CloseStream(REFUSED_STREAM)) }
            assertFalse(assertFailsWith<TransportFailure> { transport.send(task()) }.nothingSent)
            send(task())
            assertEquals(listOf(0, 0, 1, 1, 2), connections())
        }

    @Test
    fun `a handshake is repeated only once`() =
        test {
            send(handshake())
            repeat(3) { answer { onResponseStart(SocketEffect.CloseSocket()) } }
            assertEquals(FaultName.HUNG_UP, assertFailsWith<TransportFailure> { transport.send(handshake()) }.fault)
            assertEquals(listOf(0, 0, 1), connections())
        }

    @Test
    fun `a handshake that cannot be repeated says why`() =
        test {
            send(handshake())
            isNameKnown = false
            answer { onResponseStart(SocketEffect.CloseSocket()) }
            assertEquals(FaultName.NAME_NOT_FOUND, assertFailsWith<TransportFailure> { transport.send(handshake()) }.fault)
        }

    @Test
    fun `a connection that the peer will close is not kept`() =
        test {
            send(task()) { status("HTTP/1.0 200 OK") }
            send(task()) { addHeader("Connection", "TE, Close") }
            send(task())
            assertEquals(listOf(0, 1, 2), connections())
        }

    @Test
    fun `a connection is replaced once a close or a stray byte has arrived`() =
        test {
            send(task()) { onResponseEnd(SocketEffect.CloseSocket()) }
            Thread.sleep(500)
            send(task()) { body("{}stray").setHeader("Content-Length", 2).throttleBody(2, 300, TimeUnit.MILLISECONDS) }
            Thread.sleep(1500)
            send(task())
            assertEquals(listOf(0, 1, 2), connections())
        }

    @Test
    fun `a reply that is cut off at the limit ends its connection`() =
        test {
            answer { body("a".repeat(1000)) }
            assertEquals(100, transport.send(task()).body.size)
            send(task())
            assertEquals(listOf(0, 1), connections())
        }

    @Test
    fun `a connection that idles during an interceptor is replaced, and that is no send`() {
        var calls = 0
        test(configure = {
            addInterceptor { chain -> chain.proceed(chain.request()).also { calls++ } }
            addNetworkInterceptor { chain ->
                if (chain.request().method == "POST") Thread.sleep(400)
                chain.proceed(chain.request())
            }
        }) {
            send(handshake())
            send(task(maxIdle = 0.3))
            assertEquals(2, calls)

            isNameKnown = false
            assertTrue(assertFailsWith<TransportFailure> { transport.send(task(maxIdle = 0.3)) }.nothingSent)
            assertEquals(listOf(0, 1), connections())
        }
    }

    @Test
    fun `an interceptor that turns retries on cannot repeat a task`() =
        test(configure = { addInterceptor { it.withRetryOnConnectionFailure(true).proceed(it.request()) } }) {
            send(handshake())
            answer { onResponseStart(SocketEffect.CloseSocket()) }
            answer()
            assertFalse(assertFailsWith<TransportFailure> { transport.send(task()) }.nothingSent)
            assertEquals(listOf(0, 0), connections())
        }

    @Test
    fun `transports share no connection with each other, or with the application's client`() =
        test { own ->
            send(handshake())
            transport = OkHttpTransport(own)
            send(handshake())
            assertEquals(listOf(0, 1), connections())
            assertEquals(0, own.connectionPool.connectionCount())
        }

    @Test
    fun `only so many connections are kept, and the last used is taken first`() =
        test {
            val limit = ffiConstants().maxIdleConnections.toInt()
            repeat(2) {
                repeat(limit + 1) { answer() }
                List(limit + 1) { transport.open(task()) }.forEach { reply -> reply.use { while (it.read() != null) continue } }
            }
            assertEquals((0..limit) + (limit downTo 1) + (limit + 1), connections())
        }
}
