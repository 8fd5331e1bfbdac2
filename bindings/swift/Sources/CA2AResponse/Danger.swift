internal import CA2AResponseBridge
import Foundation

/// What can defeat the contract. An application has no ordinary use for any of it.
public enum Danger {
    /// A peer with `hardware` assurance on the application's word alone, for an offer that it
    /// appraised by other means. Building a task needs the `challenge` of that handshake.
    public static func vouchForPeer(
        publicKey: String, measurement: String, challenge: String? = nil,
        maxAge: Duration = defaultTimeout
    ) throws -> Peer {
        try checkFitsBridge([publicKey, measurement, challenge])
        let peer = try bridged {
            try ffiVouchForPeer(
                publicKey: publicKey, measurement: measurement, challenge: challenge,
                maxAge: maxAge.inSeconds)
        }
        return Peer(peer)
    }

    /// A pending response from a test vector's fixed secrets. Whoever knows `callerSecret` can
    /// forge the reply, so the assurance is always `none`.
    public static func pendingFromSecrets(
        peerKey: String, message: Data, callerSecret: Data, session: Data,
        timeout: Duration = defaultTimeout
    ) throws -> PendingResponse {
        try checkFitsBridge([peerKey])
        let pending = try bridged {
            try ffiPendingFromSecrets(
                peerKey: peerKey, message: message.cappedForBridge,
                callerSecret: callerSecret.cappedForBridge,
                session: session.cappedForBridge, timeout: timeout.inSeconds)
        }
        return PendingResponse(pending)
    }

    /// A copy of `client` whose sealed calls all use a test vector's fixed secrets, of 32 and 64
    /// bytes. Whoever knows either can read the task and forge the reply, and two calls reuse one
    /// key.
    public static func withFixedSecrets(
        _ client: Client, handshakeSecret: Data, keySeed: Data
    ) -> Client {
        let secrets = SealedSecretsFields(
            handshakeSecret: handshakeSecret.cappedForBridge, keySeed: keySeed.cappedForBridge)
        return Client(copying: client, fixedSecrets: secrets)
    }
}
