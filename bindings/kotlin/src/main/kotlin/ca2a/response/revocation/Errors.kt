package ca2a.response.revocation

import ca2a.response.ffi.RevocationException

/** A statement or a snapshot is malformed, or has a signature that does not verify. */
public class InvalidRevocation internal constructor(
    /** The reference's code. */
    public val code: String,
    sentence: String,
) : Exception(sentence)

/** A chain broke a rule. */
public class ChainRefused internal constructor(
    /** The reference's code, such as `CREDENTIAL_REVOKED`. */
    public val code: String,
    /** The credential that broke it, the root being 0. A missing or stale snapshot has none. */
    public val hop: Int?,
    sentence: String,
) : Exception(sentence)

/** Calls the core, and throws its verdicts as public types. */
internal inline fun <T> judged(block: () -> T): T =
    try {
        block()
    } catch (error: RevocationException) {
        throw when (error) {
            is RevocationException.InvalidRevocation -> InvalidRevocation(error.code, error.sentence)
            is RevocationException.ChainRefused -> ChainRefused(error.code, error.hop?.toInt(), error.sentence)
        }
    }
