package ca2a.response

import ca2a.response.ffi.ffiConstants
import okhttp3.Call
import okhttp3.Connection
import okhttp3.ConnectionPool
import okhttp3.EventListener
import okhttp3.Protocol
import okhttp3.Response
import java.net.Socket
import java.net.SocketTimeoutException
import java.util.WeakHashMap
import java.util.concurrent.TimeUnit
import kotlin.time.Duration
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds

private val IDLE_LIFETIME: Duration = ffiConstants().idleConnectionLifetime.seconds

/** Connections whose last replies are this close together count as equally fresh. */
private val FRESHNESS_MARGIN: Duration = 500.milliseconds

/** OkHttp's pool, and the checks that it lacks for a request that cannot be sent again. */
internal class ConnectionReuse {
    val pool = ConnectionPool(ffiConstants().maxIdleConnections.toInt(), IDLE_LIFETIME.inWholeMilliseconds, TimeUnit.MILLISECONDS)

    private val lastReplies = WeakHashMap<Connection, Moment>()

    @Synchronized
    fun isKept(connection: Connection): Boolean = connection in lastReplies

    /** Whether [kept] may carry [request]. It blocks for a millisecond. */
    fun isFit(
        kept: Connection,
        request: TransportRequest,
    ): Boolean = isFresh(kept, request) && kept.socket().isSilent()

    @Synchronized
    private fun isFresh(
        kept: Connection,
        request: TransportRequest,
    ): Boolean {
        val idleTime = lastReplies.getValue(kept).elapsed
        // The pool's own clock stops while a device sleeps.
        if (idleTime > IDLE_LIFETIME) return false
        if (request.isRepeatable) return true
        // The pool offers its oldest connection first, which the server may be about to close.
        val server = kept.route().address.url
        return lastReplies.none { (other, reply) -> other.route().address.url == server && reply.elapsed + FRESHNESS_MARGIN < idleTime }
    }

    @Synchronized
    private fun noteReply(connection: Connection) {
        lastReplies[connection] = Moment()
    }

    /** Follows one call. OkHttp reports the end of its reply before the pool gets the connection back. */
    inner class Listener : EventListener() {
        private lateinit var connection: Connection
        private var peerWillClose = false

        override fun connectionAcquired(
            call: Call,
            connection: Connection,
        ) {
            this.connection = connection
        }

        /** OkHttp itself would keep an HTTP/1.0 connection, and misses a `close` that is one of a list. */
        override fun responseHeadersEnd(
            call: Call,
            response: Response,
        ) {
            val options = response.headers("Connection").flatMap { it.split(',') }
            peerWillClose = response.protocol == Protocol.HTTP_1_0 || options.any { it.trim().equals("close", ignoreCase = true) }
        }

        override fun responseBodyEnd(
            call: Call,
            byteCount: Long,
        ) {
            // A cancellation may still be on its way to the socket.
            if (peerWillClose || call.isCanceled()) runCatching { connection.socket().close() } else noteReply(connection)
        }
    }
}

/**
 * True if neither a close nor a stray byte has arrived. OkHttp looks only after ten idle seconds.
 * Only a read can tell, and a millisecond is the shortest that it can wait.
 */
private fun Socket.isSilent(): Boolean =
    runCatching {
        val usualTimeout = soTimeout
        soTimeout = 1
        try {
            getInputStream().read()
        } finally {
            soTimeout = usualTimeout
        }
    }.exceptionOrNull() is SocketTimeoutException
