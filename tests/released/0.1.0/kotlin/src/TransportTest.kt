package released

import ca2a.response.Client
import ca2a.response.OkHttpTransport
import ca2a.response.Transport
import ca2a.response.TransportFailure
import ca2a.response.TransportReply
import ca2a.response.TransportRequest
import kotlinx.coroutines.awaitCancellation
import okhttp3.OkHttpClient
import java.io.IOException
import java.net.InetSocketAddress
import java.net.Proxy
import java.net.URI
import kotlin.test.Test
import kotlin.test.assertIs
import kotlin.test.assertNull
import kotlin.time.Duration.Companion.milliseconds

private class Recorder : Transport {
    val requests = mutableListOf<TransportRequest>()

    override suspend fun send(request: TransportRequest): TransportReply {
        requests += request
        val reply: TransportReply = OkHttpTransport().send(request = request)
        return TransportReply(status = reply.status, body = reply.body)
    }
}

class TransportTest {
    private suspend fun callOver(
        transport: Transport,
        url: String = env("AGENT_URL"),
    ) = Client(url, identity, pinned, mapOf("authorization" to "token"), transport).sendTask("read")

    /** A call in which [answer] stands in for the agent on requests of one method. */
    private suspend fun answering(
        method: String,
        answer: Transport,
    ) = callOver({ (if (it.method == method) answer else OkHttpTransport()).send(it) })

    @Test
    fun `trusts the roots that it is given, and goes through the proxy`() =
        suspending {
            val roots = env("TLS_ROOTS").toByteArray()
            same("accepted", callOver(OkHttpTransport(caRoots = roots), env("TLS_URL")).outcome)
            same("accepted", callOver(OkHttpTransport(roots, Proxy.NO_PROXY), env("TLS_URL")).outcome)
            notSent("connection_failed") { callOver(OkHttpTransport(), env("TLS_URL")) }
            notSent("connection_failed") { callOver(OkHttpTransport(), env("CLOSED_URL")) }
            val closed = URI(env("CLOSED_URL"))
            val proxy = Proxy(Proxy.Type.HTTP, InetSocketAddress(closed.host, closed.port))
            notSent("connection_failed") { callOver(OkHttpTransport(proxy = proxy)) }
            notSent("invalid_input") { OkHttpTransport("not PEM".toByteArray()) }
        }

    @Test
    fun `keeps the interceptors of the application's OkHttp client`() =
        suspending {
            val methods = mutableListOf<String>()
            val own = OkHttpClient.Builder().proxy(Proxy.NO_PROXY)
            own.addInterceptor { next -> next.proceed(next.request().also { methods += it.method }) }
            callOver(OkHttpTransport(client = own.build()))
            same(listOf("GET", "POST"), methods)
        }

    @Test
    fun `gives a transport each request`() =
        suspending {
            val (get, post) = Recorder().also { callOver(it) }.requests
            same<List<String>>(listOf("GET", "POST"), listOf(get.method, post.method))
            same(env("AGENT_URL") + "/.well-known/ca2a/channel", get.url.substringBefore("?nonce="))
            same<String>(env("AGENT_URL") + "/ca2a/task/authenticated", post.url)
            same<String?>("token", get.headers["authorization"])
            same("application/json", post.headers.mapKeys { it.key.lowercase() }["content-type"])
            same<ByteArray?>(null, get.body)
            same<Int>(1_048_577, post.readLimit)
        }

    @Test
    fun `knows that nothing left only when the transport says so`() =
        suspending {
            notSent("connection_failed") { answering("GET") { throw IOException("reset") } }
            notSent("connection_failed") { answering("POST") { throw TransportFailure(nothingSent = true) } }
            lost("connection_lost") { answering("POST") { throw TransportFailure(false) } }
            assertNull(lost("connection_lost") { answering("POST") { throw IOException("reset") } }.cause)
            val silent = Client(env("AGENT_URL"), identity, pinned, transport = { awaitCancellation() })
            notSent("timeout") { silent.sendTask("read", timeout = 1.milliseconds) }
        }

    @Test
    fun `the default transport says that nothing left`() =
        suspending {
            var failure: Throwable? = null
            val watching = Transport { request -> runCatching { OkHttpTransport().send(request) }.onFailure { failure = it }.getOrThrow() }
            notSent("connection_failed") { callOver(watching, env("CLOSED_URL")) }
            same<Boolean>(true, assertIs<TransportFailure>(assertIs<IOException>(failure)).nothingSent)
        }

    @Test
    fun `refuses a reply that proves nothing`() =
        suspending {
            val page = Transport { TransportReply(502, "<html>".toByteArray()) }
            notSent("handshake_failed") { answering("GET", page) }
            notSent("invalid_offer") { answering("GET") { TransportReply(200, "{}".toByteArray()) } }
            same<Int?>(502, unauthenticated("invalid_json") { answering("POST", page) }.unverifiedStatus)
            unauthenticated("too_large") { answering("POST") { TransportReply(200, ByteArray(it.readLimit)) } }
            for (status in listOf(-1, 65_736)) {
                val relabel = Transport { TransportReply(status, OkHttpTransport().send(it).body) }
                notSent("handshake_failed") { answering("GET", relabel) }
                unauthenticated("bad_status") { answering("POST", relabel) }
            }
        }
}
