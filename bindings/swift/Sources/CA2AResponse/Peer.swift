internal import CA2AResponseBridge
import Foundation

/// A channel key that passed the caller's trust policy. Holding one is proof that the check ran.
public struct Peer: Sendable {
    let handle: PeerHandle
    /// The key that replies must come from, in hex.
    public let publicKey: String
    /// The key that signs its receipts, in hex, if the handshake gave terms for sealed calls.
    public let signer: String?
    public let assurance: Assurance
    /// The verified measurement, with `hardware` assurance.
    public let measurement: String?

    init(_ peer: PeerFields) {
        handle = peer.handle
        publicKey = peer.publicKey
        signer = peer.signer
        assurance = Assurance(peer.assurance)
        measurement = peer.measurement
    }

    init(_ completion: CallCompletion) throws {
        guard case .peer(let peer) = completion else { throw BridgeMismatch() }
        self.init(peer)
    }

    /// A hex key from anywhere, with assurance `none`. It has no challenge, so it serves for a
    /// ``PendingResponse`` alone.
    public static func unattested(_ publicKey: String) throws -> Peer {
        try checkFitsBridge([publicKey])
        return Peer(try bridged { try ffiUnattestedPeer(publicKey: publicKey) })
    }
}

/// One handshake, for an application that makes the HTTP request itself.
public final class Handshake: Sendable {
    /// The path and query to `GET`, under the agent's base URL.
    public let path: String
    private let call: FfiCall
    private let verifier: Verifier?

    /// The peer expires `maxAge` from now.
    public init(trust: Trust, maxAge: Duration = defaultTimeout) throws {
        let started = try bridged {
            try ffiHandshake(trust: trust.handle, maxAge: maxAge.inSeconds)
        }
        guard case .http(let request) = started.firstStep else { throw BridgeMismatch() }
        path = request.url
        call = started.call
        verifier = trust.hostVerifier
    }

    /// Appraises the reply, once.
    public func finish(status: Int, body: Data) async throws -> Peer {
        let reply = CallAnswer.reply(status: Int64(status), body: body.cappedForBridge)
        let step = try bridged { try call.advance(answer: reply) }
        return try await Peer(Driver(verifier: verifier).run(call, from: step))
    }
}
