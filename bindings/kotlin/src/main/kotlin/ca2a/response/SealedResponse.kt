package ca2a.response

import ca2a.response.ffi.CallStep
import okio.Buffer

/**
 * The appraised peer's response to a [SealedRequest], whatever its status. All but [body] is
 * authenticated already, and the app may yet fail while it makes that.
 *
 * Read each body to its end, even an empty one, or the call does not count as accepted. If the app fails after its
 * response has begun, reading the body throws [Denied]. A repeat of a request that may have run gets the same failure,
 * and is not sent.
 */
public class SealedResponse private constructor(
    head: CallStep.Response,
    /**
     * The body, piece by piece, at the collector's pace. It can be collected once, inside the block
     * that was given this response. **It is whole only if the collection runs to its end.**
     */
    public val body: SealedStream,
) : Authenticated by Authentication(head.authentication) {
    /** The app's status, from 200 to 599. */
    public val status: Int = head.response.status.toInt()

    /** The app's headers, in order, with lowercase names. Each character of a value is one byte, as in Latin-1. */
    public val headers: List<Pair<String, String>> = head.response.headers.map { it.name to it.value }

    /** The receipt, if the call asked for one. It is null until [body] has been read to its end. */
    public val receipt: Receipt? get() = body.receipt

    /** The value of the first header called [name], in any case. */
    public fun header(name: String): String? = headers.find { it.first.equals(name, ignoreCase = true) }?.second

    /**
     * Collects the whole [body].
     *
     * @throws CallError unless it is whole. One of more than [maxBytes] is an [UnauthenticatedReply] with the reason `too_large`.
     */
    public suspend fun readBody(maxBytes: Int): ByteArray {
        val whole = Buffer()
        body.collect { piece ->
            if (whole.size + piece.size > maxBytes) {
                throw HostReason.TOO_LARGE.unauthenticated("the response's body is larger than $maxBytes bytes")
            }
            whole.write(piece)
        }
        return whole.readByteArray()
    }

    override fun toString(): String = "SealedResponse(status=$status, assurance=$assurance, requestSha256=$requestSha256)"

    internal companion object {
        @JvmSynthetic
        internal operator fun invoke(
            head: CallStep.Response,
            body: SealedStream,
        ): SealedResponse = SealedResponse(head, body)
    }
}
