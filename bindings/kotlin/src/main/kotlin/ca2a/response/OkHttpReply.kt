package ca2a.response

import ca2a.response.ffi.CodingName
import ca2a.response.ffi.ffiContentCoding
import kotlinx.coroutines.asExecutor
import kotlinx.coroutines.async
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive
import okhttp3.Call
import okhttp3.Response
import okio.Buffer
import okio.Source
import okio.gzip
import okio.inflate

private const val PIECE_BYTES = 64L * 1024

/** The reply to one OkHttp call. The socket is read only during [read]. */
internal class OkHttpReply private constructor(
    private val call: Call,
) : StreamingReply {
    /** Okio's sources are not thread-safe, so whoever reads or ends the body holds this. */
    private val lock = Any()
    private var body: Source? = null
    private var isWhole = false
    private lateinit var response: Response

    override val status: Int get() = response.code

    override val contentType: String? get() = response.header("Content-Type")

    val codings: String get() = response.headers("Content-Encoding").joinToString(",")

    override suspend fun read(): ByteArray? =
        runCatching { blocking(::readPiece) }.getOrElse { error ->
            currentCoroutineContext().ensureActive()
            // OkHttp's error is not the cause, because it may quote the peer.
            throw TransportFailure(nothingSent = false, error.faultWhileReading(ffiContentCoding(codings) != CodingName.IDENTITY))
        }

    override fun close() {
        // This closes the connection, unless the reply has ended and the pool has it back.
        call.cancel()
        // On another thread, since a read may not have noticed the cancellation yet.
        blockingThreads.asExecutor().execute { synchronized(lock) { end() } }
    }

    private fun readPiece(): ByteArray? {
        if (isWhole) return null
        val piece = Buffer()
        isWhole = MeteredSockets.readingOnePiece { checkNotNull(body).read(piece, PIECE_BYTES) } < 0
        if (!isWhole) return piece.readByteArray()
        end()
        return null
    }

    private fun end() {
        // Closing a body reads on for a moment.
        runCatching { MeteredSockets.readingOnePiece { body?.close() } }
    }

    private suspend fun awaitHeaders() =
        blocking {
            response = call.execute()
            body = response.body.source().decoded(codings)
        }

    /** Not `enqueue`, whose threads keep a JVM alive and crash an app on an unchecked error. */
    private suspend fun <T> blocking(work: () -> T): T =
        coroutineScope {
            val result = async(blockingThreads) { synchronized(lock, work) }
            try {
                result.await()
            } finally {
                if (!result.isCompleted) call.cancel()
            }
        }

    companion object {
        suspend fun open(call: Call): OkHttpReply =
            OkHttpReply(call).apply { runCatching { awaitHeaders() }.onFailure { close() }.getOrThrow() }
    }
}

private fun Source.decoded(codings: String): Source =
    when (ffiContentCoding(codings)) {
        CodingName.IDENTITY -> this
        CodingName.GZIP -> gzip()
        CodingName.DEFLATE -> inflate()
    }
