internal import CA2AResponseBridge
import Foundation

/// Returns the current identity, for a chain that is renewed.
public typealias IdentitySource = @Sendable () async throws -> Identity

/// A chain, and the key that its leaf names.
public struct Identity: Sendable, Redacted {
    public let chain: Chain
    let handle: IdentityHandle
    let signer: any Signer
    public var description: String { "Identity(\(chain.leaf.subject))" }

    /// Throws ``InvalidInput`` unless `signer` is the subject of the chain's leaf.
    public init(chain: Chain, signer: any Signer) throws {
        self.chain = chain
        self.signer = signer
        handle = try bridged {
            if let key = signer as? SigningKey {
                return try ffiIdentityWithKey(chain: chain.handle, key: key.handle)
            }
            let publicKey = signer.publicKey
            try checkFitsBridge([publicKey])
            return try ffiIdentityWithHostSigner(chain: chain.handle, publicKey: publicKey)
        }
    }

    /// Builds a task's message for a ``PendingResponse``, with the arguments of
    /// ``Client/sendTask(_:payload:recordID:parentRecordHash:messageFields:attester:timeout:headers:identity:onCancel:)``.
    ///
    /// A callee may take two messages for copies if they have the same peer, capability, record ID
    /// and parent, and no payload. Make a new handshake to send such a task again.
    public func buildMessage(
        for peer: Peer, capability: String, payload: Data? = nil, recordID: String? = nil,
        parentRecordHash: String? = nil, messageFields: Data? = nil, attester: Attester? = nil
    ) async throws -> Data {
        let task = try TaskOptions(
            capability: capability, payload: payload, recordID: recordID,
            parentRecordHash: parentRecordHash, attester: attester, messageFields: messageFields
        ).fields()
        let started = try bridged {
            try ffiBuildMessage(identity: handle, peer: peer.handle, task: task)
        }
        let driver = Driver(signer: signer, attester: attester)
        let completion = try await driver.run(started.call, from: started.firstStep)
        guard case .message(let bytes) = completion else { throw BridgeMismatch() }
        return bytes
    }
}
