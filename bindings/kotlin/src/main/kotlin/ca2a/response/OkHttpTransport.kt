package ca2a.response

import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive
import okhttp3.Authenticator
import okhttp3.CookieJar
import okhttp3.Headers.Companion.toHeaders
import okhttp3.HttpUrl.Companion.toHttpUrlOrNull
import okhttp3.MediaType
import okhttp3.OkHttpClient
import okhttp3.Protocol
import okhttp3.Request
import okhttp3.RequestBody
import okio.BufferedSink
import java.net.Proxy
import java.security.KeyStore
import java.security.cert.CertificateException
import java.security.cert.CertificateFactory
import java.util.concurrent.TimeUnit
import javax.net.SocketFactory
import javax.net.ssl.SSLContext
import javax.net.ssl.TrustManagerFactory
import javax.net.ssl.X509TrustManager

/**
 * The default [Transport]. It keeps connections between requests, and needs no closing.
 *
 * It takes the TLS, DNS, proxy, interceptors and event listeners of the client that it is given, but
 * not its connection pool. It turns off HTTP/2, retries, redirects, authenticators, cookies, the cache
 * and timeouts. **Interceptors and listeners see replies before they are authenticated.**
 *
 * So a logging interceptor writes a forger's bytes and your `Authorization` header to the log. One that reads a whole
 * body is not held to the size limits, and the exceptions that it sees can quote the peer. An interceptor that sends a
 * request again gets an `IOException`. A network interceptor also sees one for each kept connection that is refused,
 * and then runs again.
 *
 * Clients that use the default transport share its connections. If you make your own, make it once and reuse it. Each
 * connection carries one request at a time, so a stalled call holds up no other. Stray bytes that arrive together with
 * the end of a reply can make the next call fail, but never pass as authenticated.
 *
 * A reply in `gzip`, `x-gzip` or `deflate` is decoded, and the size limits apply to the decoded bytes. OkHttp treats
 * the status 407 from an agent as a protocol error, so that reply is lost. For a proxy that needs an authenticator,
 * implement [Transport]. The JDK sends no TLS name for a host with `_`. Only the deadline bounds the memory that a
 * reply's framing can take with a socket factory of your own, a SOCKS proxy, or HTTPS before Android 11.
 */
public class OkHttpTransport(
    client: OkHttpClient,
) : StreamingTransport {
    /**
     * @param caRoots PEM or DER certificates to trust instead of the platform's.
     * @param proxy the system's proxy settings are not read.
     */
    public constructor(caRoots: ByteArray? = null, proxy: Proxy = Proxy.NO_PROXY) :
        this(
            OkHttpClient
                .Builder()
                .proxy(proxy)
                .apply { if (caRoots != null) trustOnly(caRoots) }
                .build(),
        )

    private val reuse = ConnectionReuse()

    private val client: OkHttpClient =
        client
            .newBuilder()
            .connectionPool(reuse.pool)
            // Calls would share an HTTP/2 connection, and OkHttp keeps one that has gone silent.
            .protocols(listOf(Protocol.HTTP_1_1))
            .retryOnConnectionFailure(false)
            .followRedirects(false)
            .authenticator(Authenticator.NONE)
            .proxyAuthenticator(Authenticator.NONE)
            .cookieJar(CookieJar.NO_COOKIES)
            .cache(null)
            // The call's one deadline replaces these.
            .callTimeout(0, TimeUnit.SECONDS)
            .connectTimeout(0, TimeUnit.SECONDS)
            .readTimeout(0, TimeUnit.SECONDS)
            .writeTimeout(0, TimeUnit.SECONDS)
            .apply { if (client.socketFactory === SocketFactory.getDefault()) socketFactory(MeteredSockets) }
            .apply { client.x509TrustManager?.let { sslSocketFactory(TlsNaming(client.sslSocketFactory), it) } }
            .build()

    override suspend fun open(request: TransportRequest): StreamingReply = open(request, SendGate())

    internal suspend fun open(
        request: TransportRequest,
        gate: SendGate,
    ): OkHttpReply {
        val sending = SendOnce(request, reuse, gate)
        return runCatching {
            OkHttpReply.open(sending.newCall(client, request.toOkHttp(gate)))
        }.getOrElse { error ->
            currentCoroutineContext().ensureActive()
            val nothingSent = !gate.closeAndCheckPassed()
            val isConnecting = nothingSent || sending.isReconnecting
            // OkHttp's error is not the cause, because it may quote the peer.
            val hasPins = client.certificatePinner.pins.isNotEmpty()
            throw TransportFailure(
                nothingSent,
                if (isConnecting) error.faultWhileConnecting(hasProxy(request), hasPins) else error.faultWhileWaiting(),
            )
        }
    }

    private fun hasProxy(request: TransportRequest): Boolean {
        val proxy = client.proxy ?: request.url.toHttpUrlOrNull()?.let { client.proxySelector.select(it.toUri())?.firstOrNull() }
        return proxy != null && proxy.type() != Proxy.Type.DIRECT
    }

    internal companion object {
        val shared: OkHttpTransport by lazy { OkHttpTransport() }
    }
}

private fun TransportRequest.toOkHttp(gate: SendGate): Request =
    Request
        .Builder()
        .url(url)
        .headers(headers.toHeaders())
        .header("Accept-Encoding", "identity")
        .method(method, body?.let { OneShotBody(it, gate) })
        .build()

private class OneShotBody(
    private val bytes: ByteArray,
    private val gate: SendGate,
) : RequestBody() {
    /** The request's own headers carry the `Content-Type`. */
    override fun contentType(): MediaType? = null

    override fun contentLength(): Long = bytes.size.toLong()

    override fun isOneShot(): Boolean = true

    override fun writeTo(sink: BufferedSink) {
        // An interceptor may hand the request to another HTTP stack, past SendOnce.
        gate.pass()
        sink.write(bytes)
    }
}

private fun OkHttpClient.Builder.trustOnly(caRoots: ByteArray) {
    val certificates =
        try {
            CertificateFactory.getInstance("X.509").generateCertificates(caRoots.inputStream())
        } catch (_: CertificateException) {
            emptyList()
        }
    if (certificates.isEmpty()) throw HostReason.INVALID_INPUT.invalid("the CA roots are not PEM or DER certificates")

    val store = KeyStore.getInstance(KeyStore.getDefaultType()).apply { load(null, null) }
    certificates.forEachIndexed { index, certificate -> store.setCertificateEntry("root-$index", certificate) }
    val factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm()).apply { init(store) }
    val manager = factory.trustManagers.filterIsInstance<X509TrustManager>().first()
    sslSocketFactory(SSLContext.getInstance("TLS").apply { init(null, arrayOf(manager), null) }.socketFactory, manager)
}
