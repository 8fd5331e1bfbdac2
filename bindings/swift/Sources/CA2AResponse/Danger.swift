internal import CA2AResponseBridge
import Foundation

/// What can defeat the contract. An application has no ordinary use for any of it.
public enum Danger {
    /// A peer with `hardware` assurance on the application's word alone, for an offer that it
    /// appraised by other means. Building a task needs the `challenge` of that handshake.
    public static func vouchForPeer(
        publicKey: String, measurement: String, challenge: String? = nil,
        maxAge: Duration = .seconds(30)
    ) throws -> Peer {
        try checkCanCross([publicKey, measurement, challenge])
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
        timeout: Duration = .seconds(30)
    ) throws -> PendingResponse {
        try checkCanCross([peerKey])
        let pending = try bridged {
            try ffiPendingFromSecrets(
                peerKey: peerKey, message: message.bounded, callerSecret: callerSecret.bounded,
                session: session.bounded, timeout: timeout.inSeconds)
        }
        return PendingResponse(pending)
    }
}
