package released

import ca2a.response.Chain
import ca2a.response.ChannelKey
import ca2a.response.Client
import ca2a.response.Credential
import ca2a.response.Identity
import ca2a.response.Signer
import ca2a.response.SigningKey
import kotlin.test.Test
import kotlin.test.assertSame

private class RemoteSigner(
    private val signs: suspend (ByteArray) -> ByteArray,
) : Signer {
    override val publicKey: String = holder.publicKey

    override suspend fun sign(message: ByteArray): ByteArray = signs(message)
}

class CredentialsTest {
    private suspend fun callAs(identity: Identity) = Client(env("AGENT_URL"), identity, pinned).sendTask("read")

    @Test
    fun `writes and reads a signing key`() {
        val key = SigningKey.generate()
        same<String>(key.publicKey, SigningKey.fromBytes(seed = key.toBytes()).publicKey)
        same(key.publicKey, SigningKey.parse(file = key.toPem().toByteArray()).publicKey)
        same(key.publicKey, SigningKey.parse(key.toBytes().toHexString().toByteArray()).publicKey)
        notSent("invalid_key") { SigningKey.fromBytes(ByteArray(31)) }
        notSent("invalid_key") { SigningKey.parse("not a key".toByteArray()) }
    }

    @Test
    fun `writes and reads a channel key`() {
        val key = ChannelKey.generate()
        same<String>(key.publicKey, ChannelKey.fromBytes(secret = key.toBytes()).publicKey)
        same(key.publicKey, ChannelKey.parse(file = key.toPem().toByteArray()).publicKey)
        notSent("invalid_key") { ChannelKey.fromBytes(ByteArray(31)) }
        notSent("invalid_key") { ChannelKey.parse("not a key".toByteArray()) }
    }

    @Test
    fun `issues and extends a chain`() =
        suspending {
            val delegate = SigningKey.generate()
            val first: Chain =
                Chain.issue(
                    signer = root,
                    subject = holder.publicKey,
                    scope = setOf("write", "read"),
                    credentialId = "first",
                    notBefore = 1,
                    notAfter = 4_000_000_000,
                )
            val second: Chain =
                first.extend(
                    signer = holder,
                    subject = delegate.publicKey,
                    scope = setOf("read"),
                    credentialId = "second",
                    notBefore = 2,
                    notAfter = 3_999_999_999,
                )
            val leaf: Credential = second.leaf
            same<List<String>>(listOf("first", "second"), second.credentials.map(Credential::credentialId))
            same<List<String>>(listOf(holder.publicKey, delegate.publicKey), listOf(leaf.issuer, leaf.subject))
            same<List<String>>(listOf("read", "write"), first.leaf.scope)
            same<Long>(1, leaf.depth)
            same<String?>("first", leaf.parentId)
            same<List<Long?>>(listOf(2, 3_999_999_999), listOf(leaf.notBefore, leaf.notAfter))
            same(128, leaf.signature.length)
            same("accepted", callAs(Identity(chain = second, signer = delegate)).outcome)
            same(null, chain.extend(holder, delegate.publicKey, listOf("read")).leaf.notAfter)

            notSent("invalid_key") { Chain.issue(root, "00", listOf("read")) }
            notSent("invalid_input") { Chain.issue(root, holder.publicKey, listOf("\ud800")) }
            notSent("invalid_chain") { chain.extend(holder, delegate.publicKey, listOf("more")) }
        }

    @Test
    fun `reads a chain file`() {
        val file: String = identity.chain.toJson()
        same(file, Chain.fromJson(json = file).toJson())
        same(file, Chain.fromJson(json = file.toByteArray()).toJson())
        notSent("invalid_chain") { Chain.fromJson("[]") }
        notSent("invalid_chain") { Chain.fromJson("\ud800") }
        notSent("key_mismatch") { Identity(chain, root) }
    }

    @Test
    fun `signs with the application's signer`() =
        suspending {
            same("accepted", callAs(Identity(chain, RemoteSigner { holder.sign(message = it) })).outcome)
            notSent("signer_failed") { callAs(Identity(chain, RemoteSigner { ByteArray(64) })) }

            val cause = IllegalStateException("locked")
            val locked = RemoteSigner { throw cause }
            assertSame(cause, notSent("signer_failed") { callAs(Identity(chain, locked)) }.cause)
            assertSame(cause, notSent("signer_failed") { chain.extend(locked, root.publicKey, listOf("read")) }.cause)
        }
}
