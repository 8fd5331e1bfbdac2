package ca2a.response

import okhttp3.Call
import okhttp3.Interceptor
import okhttp3.OkHttpClient
import okhttp3.Request
import okhttp3.Response
import java.io.IOException

/**
 * Lets one request leave once. The one exception is a repeatable request whose kept connection breaks.
 *
 * Its two interceptors run after the application's own, so none of those can retry.
 */
internal class SendOnce(
    private val request: TransportRequest,
    private val reuse: ConnectionReuse,
    private val gate: SendGate,
) {
    private var hasLeft = false
    private var mayStartOver = false
    private var needsNewConnection = false

    /** True from when a kept connection is given up until the request has another. */
    var isReconnecting = false
        private set

    fun newCall(
        client: OkHttpClient,
        wire: Request,
    ): Call =
        client
            .newBuilder()
            .addInterceptor(::beforeConnecting)
            .addNetworkInterceptor(::beforeWriting)
            .build()
            .newCall(wire)
            .apply { addEventListener(reuse.Listener()) }

    /** Synchronized, since an interceptor may try the request from several threads at once. */
    @Synchronized
    private fun beforeConnecting(chain: Interceptor.Chain): Response {
        refuseIfSent()
        while (true) {
            try {
                return chain.proceed(chain.request())
            } catch (error: IOException) {
                if (!mayStartOver) throw error
            }
            // Once a kept connection has broken, the server's others are likely dead too.
            needsNewConnection = needsNewConnection || hasLeft
            hasLeft = false
            mayStartOver = false
            isReconnecting = true
        }
    }

    private fun beforeWriting(chain: Interceptor.Chain): Response {
        refuseIfSent()
        isReconnecting = false
        val connection = checkNotNull(chain.connection())
        val isKept = reuse.isKept(connection)
        if (isKept && (needsNewConnection || !reuse.isFit(connection, request))) {
            mayStartOver = true
            // OkHttp closes the connection, and so offers another one next.
            throw IOException("the kept connection is stale")
        }

        gate.pass()
        hasLeft = true
        mayStartOver = isKept && request.isRepeatable
        val response = chain.proceed(chain.request())
        mayStartOver = false
        // OkHttp parses this header to plan a retry, even with retries off, and can throw on it.
        return response.newBuilder().removeHeader("Retry-After").build()
    }

    private fun refuseIfSent() {
        if (hasLeft) throw IOException("a cA2A request is sent only once")
    }
}
