internal import CA2AResponseBridge
import Foundation

/// One hop of a delegation. Keys and the signature are in hex.
public struct Credential: Hashable, Sendable {
    public let credentialID: String
    public let issuer: String
    public let subject: String
    /// The capabilities that it grants, sorted by code point.
    public let scope: [String]
    /// Its place in the chain, the root being 0.
    public let depth: Int
    public let parentID: String?
    /// The first second at which it holds.
    public let notBefore: Date?
    /// The last second at which it holds.
    public let notAfter: Date?
    public let signature: String

    fileprivate init(_ credential: FfiCredential) {
        credentialID = credential.credentialId
        issuer = credential.issuer
        subject = credential.subject
        scope = credential.scope
        depth = Int(clamping: credential.depth)
        parentID = credential.parentId
        notBefore = credential.notBefore.map(Date.init(unixSeconds:))
        notAfter = credential.notAfter.map(Date.init(unixSeconds:))
        signature = credential.signature
    }
}

/// The credentials from a root issuer to one holder.
public struct Chain: Sendable {
    let handle: FfiChain
    /// Root first.
    public let credentials: [Credential]
    /// The holder's own credential.
    public let leaf: Credential

    private init(handle: FfiChain) throws {
        self.handle = handle
        credentials = handle.credentials().map(Credential.init)
        guard let leaf = credentials.last else { throw BridgeMismatch() }
        self.leaf = leaf
    }

    /// Takes a chain file's contents, or a bare array of credentials.
    public init(json: Data) throws {
        try self.init(handle: bridged { try .fromJson(json: json.cappedForBridge) })
    }

    /// A chain file's contents.
    public func toJSON() -> Data { Data(handle.toJson().utf8) }

    /// Starts a chain with `signer` as its root. `credentialID` defaults to a fresh one.
    public static func issue(
        signer: any Signer, subject: String, scope: [String], credentialID: String? = nil,
        notBefore: Date? = nil, notAfter: Date? = nil
    ) async throws -> Chain {
        let delegation = try FfiDelegation(
            subject: subject, scope: scope, credentialID: credentialID, notBefore: notBefore,
            notAfter: notAfter)
        return try await sign(delegation, after: nil, with: signer)
    }

    /// Returns a longer chain that passes on some of what the leaf grants. `signer` is the leaf's
    /// subject.
    public func extend(
        signer: any Signer, subject: String, scope: [String], credentialID: String? = nil,
        notBefore: Date? = nil, notAfter: Date? = nil
    ) async throws -> Chain {
        let delegation = try FfiDelegation(
            subject: subject, scope: scope, credentialID: credentialID, notBefore: notBefore,
            notAfter: notAfter)
        return try await Self.sign(delegation, after: handle, with: signer)
    }

    private static func sign(
        _ delegation: FfiDelegation, after parent: FfiChain?, with signer: any Signer
    ) async throws -> Chain {
        let issuer = signer.publicKey
        try checkFitsBridge([issuer])
        let unsigned = try bridged {
            try FfiUnsignedCredential(parent: parent, issuer: issuer, delegation: delegation)
        }
        let signature = try await signer.signOrFail(unsigned.signingBytes())
        return try Chain(handle: bridged { try unsigned.finish(signature: signature) })
    }
}

extension Signer {
    /// Whatever the signer returns, for the core to check.
    func signOrFail(_ message: Data) async throws -> Data {
        do {
            return try await sign(message).cappedForBridge
        } catch {
            try Task.checkCancellation()
            throw InvalidInput(
                reason: .signerFailed, description: "the signer gave no signature", cause: error)
        }
    }
}

extension FfiDelegation {
    fileprivate init(
        subject: String, scope: [String], credentialID: String?, notBefore: Date?, notAfter: Date?
    ) throws {
        try checkFitsBridge([subject, credentialID] + scope)
        self.init(
            subject: subject, scope: scope, credentialId: credentialID,
            notBefore: notBefore?.unixSeconds, notAfter: notAfter?.unixSeconds)
    }
}
