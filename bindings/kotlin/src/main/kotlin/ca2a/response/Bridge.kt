package ca2a.response

import ca2a.response.ffi.FfiException
import com.sun.jna.Native
import com.sun.jna.Pointer
import java.nio.ByteBuffer
import kotlin.time.Duration
import kotlin.time.Duration.Companion.seconds
import kotlin.time.DurationUnit

internal val DEFAULT_TIMEOUT: Duration = 30.seconds

internal fun Duration.toSeconds(): Double = toDouble(DurationUnit.SECONDS)

/** Calls the core, and throws its refusals as public types. */
internal inline fun <T> bridged(block: () -> T): T =
    try {
        block()
    } catch (error: FfiException) {
        throw error.toPublic()
    }

/** Lends the core a native copy that it reads in place, and wipes it: it may hold a key. */
internal inline fun <T> ByteArray.lend(block: (ByteBuffer) -> T): T {
    // Direct buffers and JNA's Memory would each cost a cleaner.
    val capacity = size + 1L
    val address = Native.malloc(capacity)
    if (address == 0L) throw OutOfMemoryError("no native memory for $size bytes")
    val memory = Pointer(address)
    try {
        memory.write(0, this, 0, size)
        return bridged { block(memory.getByteBuffer(0, size.toLong())) }
    } finally {
        memory.clear(capacity)
        Native.free(address)
    }
}

internal fun FfiException.toPublic(cause: Throwable? = null): Exception =
    when (this) {
        is FfiException.Denied -> Denied(denial, sentence)
        is FfiException.UnauthenticatedReply -> UnauthenticatedReply(reason, unverifiedStatus?.toInt(), sentence)
        is FfiException.LostReply -> LostReply(reason, sentence)
        is FfiException.NotSent -> NotSent(reason, sentence, cause)
        is FfiException.InvalidJson -> InvalidJson(reason, path, sentence)
        is FfiException.InvalidRequest -> InvalidRequest(reason, sentence)
        is FfiException.InvalidReply -> InvalidReply(reason, sentence)
        is FfiException.InvalidEvidence -> InvalidEvidence(check, sentence)
    }

/** What `abandon` returns is always an outcome. */
internal fun FfiException.toOutcome(cause: Throwable? = null): CallError = toPublic(cause) as CallError

/** Refuses a lone surrogate, which UTF-8 cannot hold. */
internal fun String.wellFormed(
    what: String,
    reason: String = "invalid_input",
): String {
    if (indices.any(::isLoneSurrogateAt)) throw NotSent(reason, "$what has a lone surrogate")
    return this
}

internal fun String.wellFormedKey(): String = wellFormed("the key", "invalid_key")

internal fun String.isLoneSurrogateAt(index: Int): Boolean =
    when {
        this[index].isHighSurrogate() -> getOrNull(index + 1)?.isLowSurrogate() != true
        this[index].isLowSurrogate() -> getOrNull(index - 1)?.isHighSurrogate() != true
        else -> false
    }
