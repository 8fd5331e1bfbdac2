package ca2a.response

import okio.Buffer
import java.io.Closeable

/** A [Transport] that can hand a reply over as it arrives, which [Client.streamSealedTask] needs. */
public interface StreamingTransport : Transport {
    /** As [send], but returns as soon as the reply's headers have arrived. [TransportRequest.readLimit] does not apply. */
    public suspend fun open(request: TransportRequest): StreamingReply

    override suspend fun send(request: TransportRequest): TransportReply =
        open(request).use { reply ->
            val body = Buffer()
            while (body.size < request.readLimit) body.write(reply.read() ?: break)
            TransportReply(reply.status, body.readByteArray(minOf(body.size, request.readLimit.toLong())))
        }
}

/** A reply whose body is still arriving. Nothing in it is verified. */
public interface StreamingReply : Closeable {
    /** The HTTP status. */
    public val status: Int

    /** The `Content-Type` header, if there is one. */
    public val contentType: String?

    /**
     * The next decompressed bytes, or null at the body's end. It throws if the body breaks.
     * Read no more than a bounded amount ahead, so that a slow application slows the peer.
     */
    public suspend fun read(): ByteArray?

    /** Releases the connection without blocking. It may be called during a [read], from any thread. */
    override fun close()
}
