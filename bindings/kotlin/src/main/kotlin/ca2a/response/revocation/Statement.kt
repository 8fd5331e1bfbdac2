package ca2a.response.revocation

import ca2a.response.Chain
import ca2a.response.Signer
import ca2a.response.bridged
import ca2a.response.ffi.FfiUnsignedStatement
import ca2a.response.ffi.RevokeFields
import ca2a.response.ffi.StatementFields
import ca2a.response.ffi.ffiReadStatement
import ca2a.response.requireUnicode
import ca2a.response.requireUnicodeKey
import ca2a.response.signOrFail
import ca2a.response.unsigned
import ca2a.response.withNativeCopy

/** A revoker's signed word that one credential is withdrawn. [revoke] makes one. */
public class Statement internal constructor(
    fields: StatementFields,
) {
    private val json = fields.json

    /** `sha256:`, and the digest of what the credential's issuer signed. */
    public val revokedDigest: String = fields.revokedDigest

    /** The public key that signed it, in hex. */
    public val revoker: String = fields.revoker

    /** When, in Unix seconds, by the revoker's own word. */
    public val issuedAt: Long = fields.issuedAt.toLong()

    /** The statement as canonical JSON. */
    public fun toJson(): String = json

    override fun equals(other: Any?): Boolean = other is Statement && other.json == json

    override fun hashCode(): Int = json.hashCode()

    override fun toString(): String = "Statement(revokedDigest=$revokedDigest, revoker=$revoker, issuedAt=$issuedAt)"

    public companion object {
        /** Reads a statement and verifies its signature, or throws [InvalidRevocation]. */
        public fun fromJson(json: ByteArray): Statement = Statement(judged { json.withNativeCopy(::ffiReadStatement) })

        /** The same, from text. */
        public fun fromJson(json: String): Statement = fromJson(json.requireUnicode("the statement").toByteArray())
    }
}

/**
 * Withdraws the leaf of [chain], or credential number [hop], the root being 0. [signer] must have
 * issued that credential or one above it. [issuedAt] is in Unix seconds, and by default now.
 */
public suspend fun revoke(
    chain: Chain,
    signer: Signer,
    hop: Int? = null,
    issuedAt: Long? = null,
): Statement {
    val options =
        RevokeFields(
            revoker = signer.publicKey.requireUnicodeKey(),
            hop = hop?.unsigned("`hop`"),
            issuedAt = issuedAt?.unsigned("`issuedAt`"),
        )
    return bridged { FfiUnsignedStatement(chain.handle, options) }.use { draft ->
        val signature = signer.signOrFail(draft.signingBytes())
        Statement(bridged { draft.finish(signature) })
    }
}
