package ca2a.response

import ca2a.response.ffi.BindingFields
import ca2a.response.ffi.EvidenceFields
import ca2a.response.ffi.OfferFields
import ca2a.response.ffi.ffiBindingDigest
import ca2a.response.ffi.ffiSoftwareOnlyEvidence

/** The application's own appraisal of hardware evidence. */
public fun interface Verifier {
    /**
     * Checks that the evidence is genuine, acceptable and made for the offer's binding, and returns
     * the measurement that the hardware signed. Throwing, or returning an empty string, refuses.
     * A call for a receipt also asks about the agent's signer, in the role `signer`.
     */
    public suspend fun verify(offer: Offer): String
}

internal suspend fun Verifier.measure(offer: OfferFields): String =
    verify(Offer(Binding(offer.binding), offer.evidence.toPublic())).requireUnicode("the measurement")

/** The source of the caller's own evidence, for a callee that requires it. */
public fun interface Attester {
    /** Evidence that vouches for [binding]. */
    public suspend fun attest(binding: Binding): Evidence
}

/** An offer that is well formed and answers our nonce. Its evidence is not appraised yet. */
public class Offer internal constructor(
    /** What the evidence must vouch for. */
    public val binding: Binding,
    /** What was offered for it. */
    public val evidence: Evidence,
)

/** What hardware evidence must vouch for: this key, in this role, after this nonce was chosen. */
public class Binding internal constructor(
    private val fields: BindingFields,
) {
    /** What the key is for: `callee`, `caller`, or `signer` for the key that signs an agent's receipts. */
    public val role: String get() = fields.role.name.lowercase()

    /** The offered key, in hex. */
    public val publicKey: String get() = fields.publicKey

    /** The other end's nonce. For a `signer`, it is the agent's channel key. */
    public val nonce: String get() = fields.nonce

    /** The 32 bytes that `sev-snp`, `tdx` or `tpm` hardware signs. SEV-SNP and TDX pad them with zeros to 64. */
    public fun digest(platform: String): ByteArray =
        ffiBindingDigest(fields, platform.requireUnicode("the platform"))
            ?: throw HostReason.INVALID_INPUT.invalid("the platform must be sev-snp, tdx or tpm")
}

/** What a workload says about itself. Nothing in it is verified. */
public class Evidence(
    /** `sev-snp`, `tdx`, `tpm`, `software-only` or another name. */
    public val platform: String,
    /** The measurement that the workload claims. */
    public val claimedMeasurement: String,
    /** The report or quote. */
    public val rawEvidence: ByteArray? = null,
    /** Its signature, where that travels apart. */
    public val quoteSignature: ByteArray? = null,
    /** The key that signed it. */
    public val attestationKeyPem: ByteArray? = null,
    /** That key's certificates. */
    public val attestationKeyChainPem: ByteArray? = null,
) {
    internal val fields: EvidenceFields =
        EvidenceFields(
            platform = platform.requireUnicode("the platform"),
            claimedMeasurement = claimedMeasurement.requireUnicode("the claimed measurement"),
            rawEvidence = rawEvidence,
            quoteSignature = quoteSignature,
            attestationKeyPem = attestationKeyPem,
            attestationKeyChainPem = attestationKeyChainPem,
        )

    public companion object {
        /** What a workload offers when no hardware vouches for it. */
        public fun softwareOnly(): Evidence = ffiSoftwareOnlyEvidence().toPublic()
    }
}

internal fun EvidenceFields.toPublic(): Evidence =
    Evidence(
        platform = platform,
        claimedMeasurement = claimedMeasurement,
        rawEvidence = rawEvidence,
        quoteSignature = quoteSignature,
        attestationKeyPem = attestationKeyPem,
        attestationKeyChainPem = attestationKeyChainPem,
    )
