package ca2a.response

import java.io.FilterInputStream
import java.io.IOException
import java.io.InputStream
import java.net.InetAddress
import java.net.Socket
import javax.net.SocketFactory

/** Far more than any framing takes. */
private const val MOST_BYTES_FOR_A_PIECE = 1 shl 20

/**
 * Sockets that bound what one read of a body takes from the network. OkHttp buffers a chunk's line, and Okio a gzip
 * header, however long it is, so the limits on a reply's size would never see those bytes.
 */
internal object MeteredSockets : SocketFactory() {
    /** OkHttp does not say which socket lies beneath TLS, but it reads on the thread that asks. */
    private val bytesLeft = ThreadLocal<Int>()

    fun <T> readingOnePiece(read: () -> T): T {
        bytesLeft.set(MOST_BYTES_FOR_A_PIECE)
        try {
            return read()
        } finally {
            bytesLeft.remove()
        }
    }

    override fun createSocket(): Socket =
        object : Socket() {
            override fun getInputStream(): InputStream = Meter(super.getInputStream())
        }

    private class Meter(
        input: InputStream,
    ) : FilterInputStream(input) {
        override fun read(
            bytes: ByteArray,
            offset: Int,
            length: Int,
        ): Int {
            val left = bytesLeft.get() ?: return super.read(bytes, offset, length)
            if (left < 0) throw IOException("the reply's framing is too long")
            return super.read(bytes, offset, length).also { bytesLeft.set(left - it) }
        }
    }

    // OkHttp uses none of the rest.

    override fun createSocket(
        host: String,
        port: Int,
    ): Socket = throw UnsupportedOperationException()

    override fun createSocket(
        host: InetAddress,
        port: Int,
    ): Socket = throw UnsupportedOperationException()

    override fun createSocket(
        host: String,
        port: Int,
        localHost: InetAddress,
        localPort: Int,
    ): Socket = throw UnsupportedOperationException()

    override fun createSocket(
        host: InetAddress,
        port: Int,
        localHost: InetAddress,
        localPort: Int,
    ): Socket = throw UnsupportedOperationException()
}
