package ca2a.response.receipts

import ca2a.response.Assurance
import ca2a.response.ContentName
import ca2a.response.ffi.FactsFields
import ca2a.response.ffi.LinkFields
import ca2a.response.toPublic

/**
 * What a verified receipt shows. Holding one is proof that the checks ran. Keys and digests are in hex.
 * The other texts are the caller's or the agent's own, so escape them.
 */
public class Facts private constructor(
    facts: FactsFields,
) {
    @get:JvmSynthetic
    internal val link: LinkFields = facts.link

    /** On whose behalf the call was made. The user signed a grant, and not this request. */
    public val user: String = facts.user

    /** Who signed the request. */
    public val subject: String = facts.subject

    /** What it asked for. */
    public val capability: String = facts.capability

    /** The digest of the request. */
    public val requestSha256: String = link.requestSha256

    /** The request that it claims to follow from. Only [lineage] says whether it does. */
    public val parentRequestSha256: String? = link.parentRequestSha256

    /** The caller's name for the provenance record. */
    public val recordId: String = facts.recordId

    /** The previous hop's `record_hash`, in the caller's word. */
    public val parentRecordHash: String? = facts.parentRecordHash

    /** What the caller granted to the agent, if anything. */
    public val grantedScope: List<String>? = facts.grantedScope

    /** The agent. */
    public val signer: String = facts.signer

    /** Why that signer is trusted. */
    public val assurance: Assurance = facts.assurance.toPublic()

    /** The verified measurement, with [Assurance.HARDWARE]. */
    public val measurement: String? = facts.measurement

    /** When the task started, in Unix seconds on the agent's clock. */
    public val issuedAt: Long = facts.issuedAt.toLong()

    /** `accepted` or `denied`. */
    public val outcome: String = facts.outcome.name.lowercase()

    /** 200, or a denial's status. */
    public val status: Int = facts.status.toInt()

    /** A denial's code. */
    public val code: String? = facts.code

    /** The status of the response, if the task was an HTTP request that got one. */
    public val httpStatus: Int? = facts.httpStatus?.toInt()

    /** The contents that were given, all of which matched. */
    public val checked: List<ContentName> = facts.checked.map { it.toPublic() }

    /** The time of the snapshot of revocations, if there was one. Unless it is [issuedAt] or later, the chain may have been revoked. */
    public val revocationsAsOf: Long? = facts.revocationsAsOf?.toLong()

    override fun toString(): String = "Facts(user=$user, signer=$signer, outcome=$outcome, requestSha256=$requestSha256)"

    internal companion object {
        @JvmSynthetic
        internal operator fun invoke(facts: FactsFields): Facts = Facts(facts)
    }
}
