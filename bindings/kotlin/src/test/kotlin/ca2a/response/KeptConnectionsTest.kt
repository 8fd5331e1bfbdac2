package ca2a.response

import ca2a.response.ffi.FaultName
import ca2a.response.ffi.RequestFields
import ca2a.response.ffi.ffiConstants
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.launch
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
import java.net.Socket
import java.net.UnknownHostException
import java.util.concurrent.TimeUnit
import kotlin.test.AfterTest
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertTrue

/** What the shared scenarios cannot reach: an application's client, and many calls at once. */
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
        configure: OkHttpClient.Builder.() -> Unit = {},
        block: suspend (OkHttpClient) -> Unit,
    ) {
        server.start(loopback, 0)
        val builder = OkHttpClient.Builder().proxy(Proxy.NO_PROXY).dns(dns)
        val own = builder.apply(configure).build()
        transport = OkHttpTransport(own)
        runBlocking { block(own) }
    }

    private fun request(body: ByteArray?) =
        TransportRequest(
            RequestFields(
                method = if (body == null) "GET" else "POST",
                url = "http://localhost:${server.port}/",
                headers = emptyList(),
                body = body,
                isStreamed = false,
                readLimit = 100u,
                isRepeatable = body == null,
            ),
        )

    private fun handshake() = request(body = null)

    private fun task() = request("task".toByteArray())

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

    /** Each reply is open, and so has a connection of its own. */
    private suspend fun openReplies(
        count: Int,
        configure: MockResponse.Builder.() -> Unit = {},
    ) = List(count) {
        answer(configure)
        transport.open(handshake())
    }

    private suspend fun finish(reply: StreamingReply) = reply.use { while (it.read() != null) continue }

    @Test
    fun `an open reply holds up no other, and leaving it ends its connection`() =
        test {
            answer { bodyDelay(1, TimeUnit.SECONDS) }
            transport.open(task()).use { send(task()) }
            send(task())
            assertEquals(listOf(0, 1, 1), connections())
        }

    @Test
    fun `an application's client cannot turn HTTP 2 on`() =
        test(configure = { protocols(listOf(Protocol.H2_PRIOR_KNOWLEDGE)) }) {
            send(task())
            assertEquals("HTTP/1.1", server.takeRequest().version)
        }

    @Test
    fun `no task takes a connection of the many that the server has closed`() =
        test {
            openReplies(20) { onResponseEnd(SocketEffect.CloseSocket()) }.forEach { finish(it) }
            Thread.sleep(500)
            coroutineScope { repeat(20) { launch { send(task()) } } }
            assertEquals(40, server.requestCount)
        }

    @Test
    fun `a handshake whose connection breaks passes over the other kept ones, and its task follows it`() =
        test {
            openReplies(20).forEach { finish(it) }
            answer { onResponseStart(SocketEffect.CloseSocket()) }
            send(handshake())
            send(task())
            assertEquals(listOf(0, 20, 20), connections().drop(20))
        }

    @Test
    fun `a slow task follows its handshake, but none takes a connection much older than the last used`() =
        test {
            val replies = openReplies(3)
            replies.dropLast(1).forEach { finish(it) }
            send(handshake())
            Thread.sleep(600)
            answer()
            transport.open(task()).use {
                finish(replies.last())
                send(task())
            }
            assertEquals(listOf(0, 0, 2), connections().drop(3))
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
            answer { body("a".repeat(1_000_000)) }
            assertEquals(100, transport.send(task()).body.size)
            send(task())
            assertEquals(listOf(0, 1), connections())
        }

    @Test
    fun `passing over a closed connection is no send, and no second call for an interceptor`() {
        var calls = 0
        test(configure = { addInterceptor { chain -> chain.proceed(chain.request().also { calls++ }) } }) {
            send(handshake())
            server.close()
            val failure = assertFailsWith<TransportFailure> { transport.send(task()) }
            assertTrue(failure.nothingSent)
            assertEquals(FaultName.REFUSED, failure.fault)
            assertEquals(2, calls)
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
    fun `only so many connections are kept`() {
        val sockets = mutableSetOf<Socket>()
        test(configure = { addNetworkInterceptor { it.proceed(it.request()).apply { sockets += it.connection()!!.socket() } } }) {
            val limit = ffiConstants().maxIdleConnections.toInt()
            openReplies(limit + 1).forEach { finish(it) }
            // The pool trims itself on a thread of its own.
            while (sockets.none { it.isClosed }) Thread.sleep(10)
            assertEquals(limit, sockets.count { !it.isClosed })
        }
    }
}
