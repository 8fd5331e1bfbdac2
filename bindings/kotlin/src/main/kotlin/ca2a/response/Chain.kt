package ca2a.response

import ca2a.response.ffi.FfiChain
import ca2a.response.ffi.FfiCredential
import ca2a.response.ffi.FfiDelegation
import ca2a.response.ffi.FfiUnsignedCredential
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive

/** One hop of a [Chain]. Keys and the signature are in hex, and times are Unix seconds. */
public class Credential internal constructor(
    credential: FfiCredential,
) {
    public val credentialId: String = credential.credentialId
    public val issuer: String = credential.issuer
    public val subject: String = credential.subject
    public val scope: List<String> = credential.scope
    public val depth: Long = credential.depth.toLong()
    public val parentId: String? = credential.parentId
    public val notBefore: Long? = credential.notBefore?.toLong()
    public val notAfter: Long? = credential.notAfter?.toLong()
    public val signature: String = credential.signature

    override fun toString(): String = "Credential(issuer=$issuer, subject=$subject, depth=$depth)"
}

/** Delegation credentials, root first. The callee decides whether to trust them. */
public class Chain private constructor(
    internal val handle: FfiChain,
) {
    /** Every hop, root first. */
    public val credentials: List<Credential> = handle.credentials().map(::Credential)

    /** The last hop, whose subject holds the chain. */
    public val leaf: Credential get() = credentials.last()

    /** The contents of a chain file. */
    public fun toJson(): String = handle.toJson()

    /** Passes on some of what the leaf grants. [signer] is the leaf's subject. */
    public suspend fun extend(
        signer: Signer,
        subject: String,
        scope: Collection<String>,
        credentialId: String? = null,
        notBefore: Long? = null,
        notAfter: Long? = null,
    ): Chain {
        val hop = delegation(subject = subject, scope = scope, credentialId = credentialId, notBefore = notBefore, notAfter = notAfter)
        return Chain(signHop(parent = handle, signer, hop))
    }

    override fun toString(): String = "Chain($credentials)"

    public companion object {
        /** Reads the contents of a chain file. */
        public fun fromJson(json: ByteArray): Chain = Chain(json.withNativeCopy(FfiChain::fromJson))

        /** Reads the text of a chain file. */
        public fun fromJson(json: String): Chain = fromJson(json.requireUnicode("the chain", HostReason.INVALID_CHAIN).toByteArray())

        /** Starts a chain in which [signer] grants [scope] to the key [subject]. Times are Unix seconds. */
        public suspend fun issue(
            signer: Signer,
            subject: String,
            scope: Collection<String>,
            credentialId: String? = null,
            notBefore: Long? = null,
            notAfter: Long? = null,
        ): Chain {
            val hop = delegation(subject = subject, scope = scope, credentialId = credentialId, notBefore = notBefore, notAfter = notAfter)
            return Chain(signHop(parent = null, signer, hop))
        }
    }
}

private fun delegation(
    subject: String,
    scope: Collection<String>,
    credentialId: String?,
    notBefore: Long?,
    notAfter: Long?,
): FfiDelegation =
    FfiDelegation(
        subject = subject.requireUnicodeKey(),
        scope = scope.map { it.requireUnicode("a capability") },
        credentialId = credentialId?.requireUnicode("the credential ID"),
        notBefore = notBefore,
        notAfter = notAfter,
    )

private suspend fun signHop(
    parent: FfiChain?,
    signer: Signer,
    delegation: FfiDelegation,
): FfiChain {
    val issuer = signer.publicKey.requireUnicodeKey()
    return bridged { FfiUnsignedCredential(parent, issuer, delegation) }.use { hop ->
        val signature = signer.signOrFail(hop.signingBytes())
        bridged { hop.finish(signature) }
    }
}

/** Whatever the signer returns, for the core to check. */
internal suspend fun Signer.signOrFail(message: ByteArray): ByteArray =
    try {
        sign(message)
    } catch (error: Exception) {
        currentCoroutineContext().ensureActive()
        throw HostReason.SIGNER_FAILED.invalid("the signer gave no signature", error)
    }
