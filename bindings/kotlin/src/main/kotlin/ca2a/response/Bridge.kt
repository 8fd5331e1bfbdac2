package ca2a.response

import ca2a.response.ffi.BridgeException
import ca2a.response.ffi.ffiConstants
import ca2a.response.receipts.InvalidReceipt
import com.sun.jna.Native
import com.sun.jna.Pointer
import java.nio.ByteBuffer
import kotlin.time.Duration
import kotlin.time.Duration.Companion.seconds
import kotlin.time.DurationUnit

internal val DEFAULT_TIMEOUT: Duration = ffiConstants().defaultTimeout.seconds

internal fun Duration.toSeconds(): Double = toDouble(DurationUnit.SECONDS)

/** Calls the core, and throws its refusals as public types. */
internal inline fun <T> bridged(block: () -> T): T =
    try {
        block()
    } catch (error: BridgeException) {
        throw error.toPublic()
    }

/** As [bridged], with a native copy for the core to read in place. The copy may hold a key, so it is wiped. */
internal inline fun <T> ByteArray.withNativeCopy(block: (ByteBuffer) -> T): T {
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

internal fun BridgeException.toPublic(cause: Throwable? = null): Exception =
    when (this) {
        is BridgeException.Denied -> {
            Denied(denial, sentence)
        }

        is BridgeException.UnauthenticatedReply -> {
            UnauthenticatedReply(reason = reason, unverifiedStatus = unverifiedStatus?.toInt(), sentence = sentence)
        }

        is BridgeException.LostReply -> {
            LostReply(reason = reason, sentence = sentence)
        }

        is BridgeException.NotSent -> {
            NotSent(reason = reason, sentence = sentence, cause = cause)
        }

        is BridgeException.InvalidInput -> {
            InvalidInput(reason = reason, sentence = sentence, cause = cause)
        }

        is BridgeException.InvalidJson -> {
            InvalidJson(reason = reason, path = path, sentence = sentence)
        }

        is BridgeException.InvalidRequest -> {
            InvalidRequest(reason = reason, sentence = sentence)
        }

        is BridgeException.InvalidReply -> {
            InvalidReply(reason = reason, sentence = sentence)
        }

        is BridgeException.InvalidEvidence -> {
            InvalidEvidence(check = check, sentence = sentence)
        }

        is BridgeException.InvalidReceipt -> {
            InvalidReceipt(check = check, sentence = sentence, cause = cause)
        }

        // Only a callee has a configuration, and this SDK has no callee.
        is BridgeException.InvalidConfiguration -> {
            IllegalStateException(sentence)
        }
    }

/** For what ends an interrupted call, which is always one of a call's outcomes. */
internal fun BridgeException.toOutcome(cause: Throwable? = null): CallError = toPublic(cause) as CallError
