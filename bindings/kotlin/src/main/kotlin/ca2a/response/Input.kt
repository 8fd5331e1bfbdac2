package ca2a.response

/** The core's reasons that this SDK also gives, for faults that the core never sees. */
internal enum class HostReason {
    INVALID_INPUT,
    INVALID_URL,
    INVALID_KEY,
    INVALID_CHAIN,
    SIGNER_FAILED,
    TOO_LARGE,
    ;

    fun invalid(
        sentence: String,
        cause: Throwable? = null,
    ): InvalidInput = InvalidInput(reason = name.lowercase(), sentence = sentence, cause = cause)

    fun unauthenticated(sentence: String): UnauthenticatedReply =
        UnauthenticatedReply(reason = name.lowercase(), unverifiedStatus = null, sentence = sentence)
}

/** Reads a call's arguments. Nothing has been sent, so bad input is that call's outcome. */
internal inline fun <T> startingCall(block: () -> T): T =
    try {
        block()
    } catch (error: InvalidInput) {
        throw NotSent(reason = error.reason, sentence = error.message.orEmpty())
    }

/** Refuses a lone surrogate, which UTF-8 cannot hold. [what] names this string in the error. */
internal fun String.requireUnicode(
    what: String,
    reason: HostReason = HostReason.INVALID_INPUT,
): String {
    if (indices.any(::isLoneSurrogateAt)) throw reason.invalid("$what has a lone surrogate")
    return this
}

internal fun String.requireUnicodeKey(): String = requireUnicode("the key", HostReason.INVALID_KEY)

internal fun String.isLoneSurrogateAt(index: Int): Boolean =
    when {
        this[index].isHighSurrogate() -> getOrNull(index + 1)?.isLowSurrogate() != true
        this[index].isLowSurrogate() -> getOrNull(index - 1)?.isHighSurrogate() != true
        else -> false
    }

/** [what] names this number in the error. */
internal fun Number.unsigned(what: String): ULong {
    if (toLong() < 0) throw HostReason.INVALID_INPUT.invalid("$what is negative")
    return toLong().toULong()
}
