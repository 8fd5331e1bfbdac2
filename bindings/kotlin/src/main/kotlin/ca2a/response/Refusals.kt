package ca2a.response

/**
 * A key, a chain, a policy or a client cannot be read or made. It is no outcome of a call, and says
 * nothing of whether some task has run.
 */
public class InvalidInput internal constructor(
    /** The stable code of the first check that failed. */
    public val reason: String,
    sentence: String,
    cause: Throwable? = null,
) : IllegalArgumentException(sentence, cause)

/** [canonicalize] was given something other than the profile's JSON. */
public class InvalidJson internal constructor(
    /** The stable code of the fault. */
    public val reason: String,
    /** Where in the value the fault is. */
    public val path: String,
    sentence: String,
) : IllegalArgumentException(sentence)

/** [ChannelKey.receive] refused an envelope. */
public class InvalidRequest internal constructor(
    /** The stable code of the first check that failed. */
    public val reason: String,
    sentence: String,
) : Exception(sentence)

/** A [Responder] refused to make a reply. */
public class InvalidReply internal constructor(
    /** The stable code of the first check that failed. */
    public val reason: String,
    sentence: String,
) : Exception(sentence)

/** Hardware evidence was refused. */
public class InvalidEvidence internal constructor(
    /** The stable code of the first check that failed. */
    public val check: String,
    sentence: String,
) : Exception(sentence)
