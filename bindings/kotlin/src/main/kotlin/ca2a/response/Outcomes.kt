package ca2a.response

import ca2a.response.ffi.AcceptedFields
import ca2a.response.ffi.DeniedFields
import ca2a.response.ffi.ExecutionName
import ca2a.response.ffi.StageName
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject

/** What is known about whether a failed call's task ran. */
public enum class Execution {
    /** It did not run and will not. */
    NOT_STARTED,

    /** It may have run. */
    UNKNOWN,
    ;

    /** The stable name, the same in every language. */
    override fun toString(): String = name.lowercase()
}

/** Where a delivery stopped, in the word of the callee that denied it. */
public enum class Stage {
    /** At the message, chain, challenge or holder proof. An earlier copy may have run. */
    AUTHENTICATION,

    /** After it was recorded and before the handler. No copy has run or will. */
    ADMISSION,

    /** A copy came first. */
    DUPLICATE,

    /** The handler started. */
    HANDLER,
    ;

    /** The stable name, the same in every language. */
    override fun toString(): String = name.lowercase()
}

private fun ExecutionName.toPublic(): Execution =
    when (this) {
        ExecutionName.NOT_STARTED -> Execution.NOT_STARTED
        ExecutionName.UNKNOWN -> Execution.UNKNOWN
    }

private fun StageName.toPublic(): Stage =
    when (this) {
        StageName.AUTHENTICATION -> Stage.AUTHENTICATION
        StageName.ADMISSION -> Stage.ADMISSION
        StageName.DUPLICATE -> Stage.DUPLICATE
        StageName.HANDLER -> Stage.HANDLER
    }

/** The appraised peer says that it accepted this request. Holding one is proof that the check ran. */
public class Accepted private constructor(
    accepted: AcceptedFields,
) : Authenticated by Authentication(accepted.authentication) {
    /** Always `accepted`. */
    public val outcome: String get() = "accepted"

    /** What the peer said, as canonical JSON. */
    public val bodyBytes: ByteArray = accepted.body

    /** What the peer said, decoded on first read. */
    public val body: JsonObject by lazy(bodyBytes::decodeJsonObject)

    override fun toString(): String = "Accepted(assurance=$assurance, requestSha256=$requestSha256)"

    internal companion object {
        // Java could call an internal constructor, but not a synthetic function.
        @JvmSynthetic
        internal operator fun invoke(accepted: AcceptedFields): Accepted = Accepted(accepted)
    }
}

/** Somebody's answer on the legacy endpoint. **Anyone on the path can forge it.** */
public class LegacyReply internal constructor(
    /** The HTTP status. */
    public val unverifiedStatus: Int,
    /** The body, as canonical JSON. */
    public val unverifiedBodyBytes: ByteArray,
) {
    /** The body, decoded on first read. */
    public val unverifiedBody: JsonObject by lazy(unverifiedBodyBytes::decodeJsonObject)

    override fun toString(): String = "LegacyReply(unverifiedStatus=$unverifiedStatus)"
}

/** Every way that a call ends other than [Accepted]. */
public sealed class CallError(
    /** `denied`, `unauthenticated`, `lost` or `not_sent`. */
    public val outcome: String,
    /** Whether the task ran. */
    public val execution: Execution,
    sentence: String,
    cause: Throwable? = null,
) : Exception(sentence, cause)

/** The appraised peer refused this request. That alone does not mean that nothing ran: see [execution]. */
public class Denied private constructor(
    denial: DeniedFields,
    private val sentence: String,
) : CallError(outcome = "denied", execution = denial.execution.toPublic(), sentence = sentence),
    Authenticated by Authentication(denial.authentication) {
    /** The authenticated status, from 400 to 599. */
    public val status: Int = denial.status.toInt()

    /** The peer's error code, if it gave a string. */
    public val code: String? = denial.code

    /** The peer's message as it wrote it, if it gave a string. [toString] shows it quoted. */
    override val message: String? = denial.message

    private val detailJson: ByteArray? = denial.detail

    /** The peer's detail, unless it is absent or null. */
    public val detail: JsonElement? get() = detailJson?.decodeJson()

    /** Where the request stopped, if the peer said. */
    public val stage: Stage? = denial.stage?.toPublic()

    /** The whole denial, as canonical JSON. */
    public val bodyBytes: ByteArray = denial.body

    /** The whole denial. It is decoded on each read, which keeps this exception serializable. */
    public val body: JsonObject get() = bodyBytes.decodeJsonObject()

    /** The receipt of a handler's denial, if the call asked for one. */
    public val receipt: Receipt? = denial.receipt?.let(::Receipt)

    override fun getLocalizedMessage(): String = sentence

    internal companion object {
        @JvmSynthetic
        internal operator fun invoke(
            denial: DeniedFields,
            sentence: String,
        ): Denied = Denied(denial, sentence)
    }
}

/** A whole reply arrived and proves nothing. The task may have run. */
public class UnauthenticatedReply internal constructor(
    /** The stable code of the first check that failed. */
    public val reason: String,
    /** The outer HTTP status, which anyone on the path could have set. */
    public val unverifiedStatus: Int?,
    sentence: String,
) : CallError(outcome = "unauthenticated", execution = Execution.UNKNOWN, sentence = sentence)

/** The task was submitted, and no whole reply arrived in time. It may have run. */
public class LostReply internal constructor(
    /** The stable code of what ended the wait. */
    public val reason: String,
    sentence: String,
) : CallError(outcome = "lost", execution = Execution.UNKNOWN, sentence = sentence)

/**
 * No byte of the task left, so it is safe to try again.
 * The cause is the error of the application's own identity function, verifier, attester or signer, if one failed.
 */
public class NotSent internal constructor(
    /** The stable code of the first check that failed. */
    public val reason: String,
    sentence: String,
    cause: Throwable? = null,
) : CallError(outcome = "not_sent", execution = Execution.NOT_STARTED, sentence = sentence, cause = cause)
