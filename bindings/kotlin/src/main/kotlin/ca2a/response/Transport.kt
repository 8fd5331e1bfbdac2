package ca2a.response

import ca2a.response.ffi.FfiFault
import ca2a.response.ffi.FfiRequest
import ca2a.response.ffi.ffiMaxMessageBytes
import java.io.IOException

/** How a [Client] makes HTTP requests. */
public fun interface Transport {
    /**
     * Sends [request] at most once, follows no redirect, and returns the whole reply, whatever its
     * status. It is cancelled at the call's deadline. Whatever it throws is dropped unread, since
     * it may quote the peer; only a [TransportFailure] can say that nothing was sent.
     */
    public suspend fun send(request: TransportRequest): TransportReply
}

/** One HTTP request for a [Transport] to make. */
public class TransportRequest internal constructor(
    request: FfiRequest,
) {
    /** `GET` or `POST`. */
    public val method: String = request.method

    /** The whole URL. */
    public val url: String = request.url

    /** The headers to send. */
    public val headers: Map<String, String> = request.headers.associate { it.name to it.value }

    /** The body of a POST. */
    public val body: ByteArray? = request.body

    /** Once this many decompressed bytes have arrived, stop reading and return them. */
    public val readLimit: Int = ffiMaxMessageBytes().toInt() + 1

    override fun toString(): String = "TransportRequest($method $url)"
}

/** An HTTP status, and the decompressed body. */
public class TransportReply(
    public val status: Int,
    public val body: ByteArray,
)

/** A [Transport] got no whole reply. */
public class TransportFailure internal constructor(
    /** True only if it is certain that no byte of the request left. */
    public val nothingSent: Boolean,
    internal val fault: FfiFault,
) : IOException(if (nothingSent) "the request was not sent" else "no whole reply arrived") {
    public constructor(nothingSent: Boolean) : this(nothingSent, if (nothingSent) FfiFault.CONNECT else FfiFault.OTHER)
}

/** Settles the race between sending a request and giving up on it, so that `not_sent` is always true. */
internal class Departure {
    private var begun = false
    private var closed = false

    /** Comes before the first byte leaves. */
    @Synchronized
    fun begin() {
        if (closed) throw IOException("the call is over")
        begun = true
    }

    /** Keeps the request from starting to leave, and says whether it already has. */
    @Synchronized
    fun close(): Boolean {
        closed = true
        return begun
    }
}
