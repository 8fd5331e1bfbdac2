package ca2a.response

import ca2a.response.ffi.FfiChannelKey
import ca2a.response.ffi.FfiSigningKey
import ca2a.response.ffi.ffiParseChannelPublicKey
import ca2a.response.ffi.ffiParseVerifyingKey

/** An Ed25519 key that may live elsewhere, such as in a keystore. */
public interface Signer {
    /** The 32-byte public key, in hex. */
    public val publicKey: String

    /** The 64-byte signature of [message]. The library checks it before use. A call with a grant asks for two. */
    public suspend fun sign(message: ByteArray): ByteArray
}

/**
 * An Ed25519 key in this process's memory.
 *
 * The library wipes its own copy of the secret when the garbage collector frees this object. Copies in a `ByteArray` or
 * a `String`, and in the buffers that carry them to the library, are not wiped.
 */
public class SigningKey private constructor(
    internal val handle: FfiSigningKey,
) : Signer {
    override val publicKey: String = handle.publicKey()

    override suspend fun sign(message: ByteArray): ByteArray = message.withNativeCopy(handle::sign)

    /** The secret 32-byte seed. */
    public fun toBytes(): ByteArray = handle.toBytes()

    /** The secret key, as PKCS#8 PEM. */
    public fun toPem(): String = handle.toPem()

    override fun toString(): String = "SigningKey(publicKey=$publicKey)"

    public companion object {
        /** A new random key. */
        public fun generate(): SigningKey = SigningKey(bridged { FfiSigningKey.generate() })

        /** The key with this 32-byte seed. */
        public fun fromBytes(seed: ByteArray): SigningKey = SigningKey(seed.withNativeCopy(FfiSigningKey::fromBytes))

        /** Reads the contents of a key file: PKCS#8 in PEM or DER. */
        public fun parse(file: ByteArray): SigningKey = SigningKey(file.withNativeCopy(FfiSigningKey::parse))

        /** Reads the contents of a public key's file, in hex, PEM or DER, and returns the key in hex. */
        public fun parsePublicKey(file: ByteArray): String = file.withNativeCopy(::ffiParseVerifyingKey)
    }
}

/** The X25519 key that an agent offers, and answers requests with. */
public class ChannelKey private constructor(
    private val handle: FfiChannelKey,
) {
    /** The 32-byte public key, in hex. */
    public val publicKey: String = handle.publicKey()

    /** The public key that signs this agent's receipts, in hex. */
    public val signer: String get() = handle.signer()

    /**
     * Opens a request's envelope.
     *
     * @throws InvalidRequest if it is not an envelope for this key.
     */
    public fun receive(request: ByteArray): Responder = Responder(request.withNativeCopy(handle::receive))

    /** The 32 secret bytes. */
    public fun toBytes(): ByteArray = handle.toBytes()

    /** The secret key, as PKCS#8 PEM. */
    public fun toPem(): String = handle.toPem()

    override fun toString(): String = "ChannelKey(publicKey=$publicKey)"

    public companion object {
        /** A new random key. */
        public fun generate(): ChannelKey = ChannelKey(bridged { FfiChannelKey.generate() })

        /** The key with these 32 secret bytes. */
        public fun fromBytes(secret: ByteArray): ChannelKey = ChannelKey(secret.withNativeCopy(FfiChannelKey::fromBytes))

        /** Reads the contents of a key file: PKCS#8 in PEM or DER. */
        public fun parse(file: ByteArray): ChannelKey = ChannelKey(file.withNativeCopy(FfiChannelKey::parse))

        /** Reads the contents of a public key's file, in hex, PEM or DER, and returns the key in hex. */
        public fun parsePublicKey(file: ByteArray): String = file.withNativeCopy(::ffiParseChannelPublicKey)
    }
}
