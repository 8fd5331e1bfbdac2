package ca2a.response

import ca2a.response.ffi.FfiCompletion
import ca2a.response.ffi.FfiPeer
import ca2a.response.ffi.FfiPeerHandle
import ca2a.response.ffi.FfiStart
import ca2a.response.ffi.FfiStep
import ca2a.response.ffi.ffiHandshake
import ca2a.response.ffi.ffiUnattestedPeer
import kotlin.time.Duration

/** A channel key that passed the caller's trust policy. Holding one is proof that the check ran. */
public class Peer private constructor(
    peer: FfiPeer,
) {
    @get:JvmSynthetic
    internal val handle: FfiPeerHandle = peer.handle

    /** The key that replies must come from, in hex. */
    public val publicKey: String = peer.publicKey

    /** What the appraisal established. */
    public val assurance: Assurance = peer.assurance.toEnum()

    /** The verified measurement, with [Assurance.HARDWARE]. */
    public val measurement: String? = peer.measurement

    override fun toString(): String = "Peer(publicKey=$publicKey, assurance=$assurance)"

    public companion object {
        /** A hex key from anywhere, with [Assurance.NONE]. It serves for a [PendingResponse] alone. */
        public fun unattested(publicKey: String): Peer = Peer(bridged { ffiUnattestedPeer(publicKey.wellFormedKey()) })

        @JvmSynthetic
        internal operator fun invoke(peer: FfiPeer): Peer = Peer(peer)
    }
}

/** One handshake, for an application that does its own HTTP. Its peer expires `maxAge` from now. */
public class Handshake(
    private val trust: Trust,
    maxAge: Duration = DEFAULT_TIMEOUT,
) {
    private val start: FfiStart = bridged { ffiHandshake(trust.handle, maxAge.toSeconds()) }

    /** What to `GET`, after the agent's base URL. */
    public val path: String = (start.step as FfiStep.Http).request.url

    /**
     * Appraises the answer to [path], once.
     *
     * @throws NotSent unless the offer passes the trust policy.
     */
    public suspend fun finish(
        status: Int,
        raw: ByteArray,
    ): Peer {
        val step = raw.lend { start.call.answerHttp(status.toLong(), it) }
        return Peer((Host(verifier = trust.verifier).drive(start.call, step) as FfiCompletion.Peer).peer)
    }
}
