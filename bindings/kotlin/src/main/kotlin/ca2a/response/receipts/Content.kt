package ca2a.response.receipts

import ca2a.response.requireUnicode
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive
import java.io.InputStream

private const val PIECE_BYTES = 64 * 1024

/** Bytes for [verifyReceipt] to hold against a receipt. */
public class Content private constructor(
    private val open: () -> InputStream,
) {
    /** These bytes. */
    public constructor(bytes: ByteArray) : this({ bytes.inputStream() })

    /** This text, in UTF-8. */
    public constructor(text: String) : this(text.requireUnicode("the content").toByteArray())

    /** The rest of this stream, of any size. It is read once, and is yours to close. */
    public constructor(stream: InputStream) : this({ stream })

    internal suspend fun forEachPiece(take: (ByteArray) -> Unit) {
        val (stream, buffer) = open() to ByteArray(PIECE_BYTES)
        // Starting with an empty piece has an empty content checked too.
        var size = 0
        while (size >= 0) {
            take(buffer.copyOf(size))
            currentCoroutineContext().ensureActive()
            size = stream.read(buffer)
        }
    }
}
