package ca2a.response

import ca2a.response.ffi.FaultName
import ca2a.response.ffi.RequestFields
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
    request: RequestFields,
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
    public val readLimit: Int = request.readLimit.toInt()

    internal val isRepeatable: Boolean = request.isRepeatable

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
    /** Null if no more is known than [nothingSent]. */
    internal val fault: FaultName?,
) : IOException(if (nothingSent) "the request was not sent" else "no whole reply arrived") {
    public constructor(nothingSent: Boolean) : this(nothingSent, fault = null)
}
