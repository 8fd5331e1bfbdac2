package ca2a.response

import ca2a.response.ffi.AssuranceName
import ca2a.response.ffi.AuthenticationFields
import java.io.Serializable

/** What the caller's own appraisal established about the key behind a reply. */
public enum class Assurance {
    /** Nothing: an active attacker could have substituted the key. */
    NONE,

    /** The key is one that the caller listed. */
    PINNED,

    /** Hardware evidence for the key passed the caller's policy. */
    HARDWARE,
    ;

    /** The stable name, the same in every language. */
    override fun toString(): String = name.lowercase()
}

internal fun AssuranceName.toPublic(): Assurance =
    when (this) {
        AssuranceName.NONE -> Assurance.NONE
        AssuranceName.PINNED -> Assurance.PINNED
        AssuranceName.HARDWARE -> Assurance.HARDWARE
    }

/** Who answered which request. It is the caller's own finding, never part of a reply's body. */
public sealed interface Authenticated {
    /** What the appraisal established about [peerKey]. */
    public val assurance: Assurance

    /** The verified measurement, with [Assurance.HARDWARE]. */
    public val measurement: String?

    /** The key that the reply came from, in hex. */
    public val peerKey: String

    /** The digest of the request that the reply answers, in hex. */
    public val requestSha256: String
}

/** Serializable, because [Denied] is an exception. */
internal class Authentication(
    fields: AuthenticationFields,
) : Authenticated,
    Serializable {
    override val assurance: Assurance = fields.assurance.toPublic()
    override val measurement: String? = fields.measurement
    override val peerKey: String = fields.peerKey
    override val requestSha256: String = fields.requestSha256
}
