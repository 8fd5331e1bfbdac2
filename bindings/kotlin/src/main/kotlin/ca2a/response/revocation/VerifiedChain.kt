package ca2a.response.revocation

import ca2a.response.Chain
import ca2a.response.bridged
import ca2a.response.ffi.ChainCheckFields
import ca2a.response.ffi.FfiChainCheck
import ca2a.response.requireUnicodeKey
import ca2a.response.unsigned
import kotlin.time.Duration

/** What [verifyChain] established about a chain that passed. */
public class VerifiedChain internal constructor(
    /** The time of the snapshot, in Unix seconds, if there was one. */
    public val revocationsAsOf: Long?,
) {
    /** Whether there was a snapshot. If not, the chain may have been revoked. */
    public val revocationChecked: Boolean get() = revocationsAsOf != null

    override fun toString(): String = "VerifiedChain(revocationsAsOf=$revocationsAsOf)"
}

/**
 * Checks [chain] offline, by a callee's rules. With [at], it is judged at that Unix second, and
 * later statements do not count. [maxDepth] is by default 8. [maxRevocationStaleness] requires a
 * snapshot that is no older than that.
 *
 * @throws ChainRefused for the first rule that the chain breaks.
 */
public fun verifyChain(
    chain: Chain,
    trustedIssuers: Collection<String>,
    at: Long? = null,
    maxDepth: Int? = null,
    revocations: Snapshot? = null,
    maxRevocationStaleness: Duration? = null,
): VerifiedChain {
    val options =
        ChainCheckFields(
            trustedIssuers = trustedIssuers.map { it.requireUnicodeKey() },
            at = at?.unsigned("`at`"),
            maxDepth = maxDepth?.unsigned("`maxDepth`"),
            maxRevocationStaleness = maxRevocationStaleness?.inWholeSeconds?.unsigned("`maxRevocationStaleness`"),
        )
    return bridged { FfiChainCheck(options, revocations?.handle) }.use { check ->
        VerifiedChain(judged { check.verify(chain.handle) }?.toLong())
    }
}
