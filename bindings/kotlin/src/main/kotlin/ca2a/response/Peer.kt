package ca2a.response

import ca2a.response.ffi.CallAnswer
import ca2a.response.ffi.CallCompletion
import ca2a.response.ffi.CallStep
import ca2a.response.ffi.FfiStartedCall
import ca2a.response.ffi.PeerFields
import ca2a.response.ffi.PeerHandle
import ca2a.response.ffi.ffiHandshake
import ca2a.response.ffi.ffiUnattestedPeer
import kotlin.time.Duration

/** A channel key that passed the caller's trust policy. Holding one is proof that the check ran. */
public class Peer private constructor(
    peer: PeerFields,
) {
    @get:JvmSynthetic
    internal val handle: PeerHandle = peer.handle

    /** The key that replies must come from, in hex. */
    public val publicKey: String = peer.publicKey

    /** The key that signs its receipts, in hex, if the handshake gave terms for sealed calls. */
    public val signer: String? = peer.signer

    /** What the appraisal established. */
    public val assurance: Assurance = peer.assurance.toPublic()

    /** The verified measurement, with [Assurance.HARDWARE]. */
    public val measurement: String? = peer.measurement

    override fun toString(): String = "Peer(publicKey=$publicKey, assurance=$assurance)"

    public companion object {
        /** A hex key from anywhere, with [Assurance.NONE]. It serves for a [PendingResponse] alone. */
        public fun unattested(publicKey: String): Peer = Peer(bridged { ffiUnattestedPeer(publicKey.requireUnicodeKey()) })

        @JvmSynthetic
        internal operator fun invoke(peer: PeerFields): Peer = Peer(peer)
    }
}

/** One handshake, for an application that does its own HTTP. Its peer expires `maxAge` from now. */
public class Handshake(
    private val trust: Trust,
    maxAge: Duration = DEFAULT_TIMEOUT,
) {
    private val started: FfiStartedCall = bridged { ffiHandshake(trust.handle, maxAge.toSeconds()) }

    /** What to `GET`, after the agent's base URL. */
    public val path: String = (started.firstStep as CallStep.Http).request.url

    /**
     * Appraises the answer to [path], once.
     *
     * @throws NotSent unless the offer passes the trust policy.
     */
    public suspend fun finish(
        status: Int,
        raw: ByteArray,
    ): Peer {
        val step = bridged { started.call.advance(CallAnswer.Reply(status.toLong(), raw)) }
        return Peer((Driver(verifier = trust.verifier).driveFrom(step, started.call) as CallCompletion.Peer).peer)
    }
}
