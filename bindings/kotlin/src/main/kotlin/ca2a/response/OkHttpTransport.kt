package ca2a.response

import ca2a.response.ffi.FfiFault
import kotlinx.coroutines.async
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive
import okhttp3.Authenticator
import okhttp3.ConnectionPool
import okhttp3.CookieJar
import okhttp3.Headers.Companion.toHeaders
import okhttp3.Interceptor
import okhttp3.MediaType
import okhttp3.OkHttpClient
import okhttp3.Request
import okhttp3.RequestBody
import okhttp3.Response
import okio.BufferedSink
import okio.buffer
import okio.gzip
import java.io.IOException
import java.net.Proxy
import java.security.KeyStore
import java.security.cert.CertificateException
import java.security.cert.CertificateFactory
import java.util.concurrent.TimeUnit
import java.util.concurrent.atomic.AtomicBoolean
import javax.net.ssl.SSLContext
import javax.net.ssl.SSLException
import javax.net.ssl.TrustManagerFactory
import javax.net.ssl.X509TrustManager

/**
 * The default [Transport].
 *
 * It keeps the TLS, DNS, proxy, interceptors and event listeners of the client that it is given.
 * It turns off retries, redirects, authenticators, cookies, the cache, idle connections and
 * timeouts. **Interceptors and listeners see replies before they are authenticated.**
 */
public class OkHttpTransport(
    client: OkHttpClient,
) : Transport {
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

    private val client: OkHttpClient =
        client
            .newBuilder()
            .retryOnConnectionFailure(false)
            .followRedirects(false)
            .authenticator(Authenticator.NONE)
            .proxyAuthenticator(Authenticator.NONE)
            .cookieJar(CookieJar.NO_COOKIES)
            .cache(null)
            // A task written to a connection that the peer had closed could only be called lost.
            .connectionPool(ConnectionPool(0, 1, TimeUnit.SECONDS))
            // The call's one deadline replaces these.
            .callTimeout(0, TimeUnit.SECONDS)
            .connectTimeout(0, TimeUnit.SECONDS)
            .readTimeout(0, TimeUnit.SECONDS)
            .writeTimeout(0, TimeUnit.SECONDS)
            .build()

    override suspend fun send(request: TransportRequest): TransportReply = send(request, Departure())

    internal suspend fun send(
        request: TransportRequest,
        departure: Departure,
    ): TransportReply =
        runCatching { exchange(request, departure) }.getOrElse { error ->
            currentCoroutineContext().ensureActive()
            val nothingSent = !departure.close()
            val fault =
                when {
                    !nothingSent -> FfiFault.OTHER
                    error is SSLException -> FfiFault.TLS
                    else -> FfiFault.CONNECT
                }
            // Not chained: OkHttp's errors quote the peer.
            throw TransportFailure(nothingSent, fault)
        }

    private suspend fun exchange(
        request: TransportRequest,
        departure: Departure,
    ): TransportReply {
        val wire =
            Request
                .Builder()
                .url(request.url)
                .headers(request.headers.toHeaders())
                .header("Accept-Encoding", "identity")
                .method(request.method, request.body?.let { OneShotBody(it, departure) })
                .build()
        val call =
            client
                .newBuilder()
                .addNetworkInterceptor(SendOnce(departure))
                .build()
                .newCall(wire)
        return coroutineScope {
            // Not `enqueue`, whose threads keep a JVM alive and crash an app on an unchecked error.
            val reply = async(blockingThreads) { call.execute().use { it.read(request.readLimit.toLong()) } }
            try {
                reply.await()
            } finally {
                call.cancel()
            }
        }
    }

    internal companion object {
        val shared: OkHttpTransport by lazy { OkHttpTransport() }
    }
}

/** The last stop before the socket, where even an application's retrying interceptor is held to one try. */
private class SendOnce(
    private val departure: Departure,
) : Interceptor {
    private val used = AtomicBoolean()

    override fun intercept(chain: Interceptor.Chain): Response {
        if (used.getAndSet(true)) throw IOException("a cA2A request is sent only once")
        departure.begin()
        val response = chain.proceed(chain.request())
        // No setting keeps OkHttp from acting on this header.
        return response.newBuilder().removeHeader("Retry-After").build()
    }
}

private class OneShotBody(
    private val bytes: ByteArray,
    private val departure: Departure,
) : RequestBody() {
    /** It is among the request's headers. */
    override fun contentType(): MediaType? = null

    override fun contentLength(): Long = bytes.size.toLong()

    override fun isOneShot(): Boolean = true

    override fun writeTo(sink: BufferedSink) {
        // An interceptor may hand the request to another HTTP stack, past SendOnce.
        departure.begin()
        sink.write(bytes)
    }
}

private fun Response.read(limit: Long): TransportReply {
    val isGzip = header("Content-Encoding").equals("gzip", ignoreCase = true)
    val source = if (isGzip) body.source().gzip().buffer() else body.source()
    return source.use { TransportReply(code, if (it.request(limit)) it.readByteArray(limit) else it.readByteArray()) }
}

private fun OkHttpClient.Builder.trustOnly(caRoots: ByteArray) {
    val certificates =
        try {
            CertificateFactory.getInstance("X.509").generateCertificates(caRoots.inputStream())
        } catch (_: CertificateException) {
            emptyList()
        }
    if (certificates.isEmpty()) throw NotSent("invalid_input", "the CA roots are not PEM or DER certificates")

    val store = KeyStore.getInstance(KeyStore.getDefaultType()).apply { load(null, null) }
    certificates.forEachIndexed { index, certificate -> store.setCertificateEntry("root-$index", certificate) }
    val factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm()).apply { init(store) }
    val manager = factory.trustManagers.filterIsInstance<X509TrustManager>().first()
    sslSocketFactory(SSLContext.getInstance("TLS").apply { init(null, arrayOf(manager), null) }.socketFactory, manager)
}
