// Withdrawing a credential before it expires, and checking a chain offline.

internal import CA2AResponseBridge
import Foundation

/// A revoker's signed word that one credential is withdrawn.
public struct RevocationStatement: Hashable, Sendable {
    fileprivate let json: String
    /// `sha256:`, and the digest of what the credential's issuer signed.
    public let revokedDigest: String
    /// The public key that signed it, in hex.
    public let revoker: String
    /// When, by the revoker's own word.
    public let issuedAt: Date

    fileprivate init(_ fields: StatementFields) {
        json = fields.json
        revokedDigest = fields.revokedDigest
        revoker = fields.revoker
        issuedAt = Date(unixSeconds: fields.issuedAt)
    }

    /// Reads a statement and verifies its signature. Throws ``InvalidRevocation``.
    public init(json: Data) throws {
        try self.init(judged { try ffiReadStatement(json: json.cappedAsSnapshot) })
    }

    /// The statement as canonical JSON.
    public func toJSON() -> Data { Data(json.utf8) }
}

/// Verified statements, and the time at which they were last brought up to date.
public struct RevocationSnapshot: Sendable {
    let handle: FfiSnapshot

    private init(handle: FfiSnapshot) {
        self.handle = handle
    }

    /// A snapshot that is current at `asOf`, by default now.
    public init(statements: [RevocationStatement] = [], asOf: Date? = nil) throws {
        let fields = try SnapshotFields(
            statements: statements.map(\.json), asOf: asOf?.unixSeconds.unsigned("asOf"))
        try self.init(handle: bridged { try FfiSnapshot(fields: fields) })
    }

    /// Takes a snapshot file's contents. Any bad statement throws ``InvalidRevocation``.
    public init(json: Data) throws {
        try self.init(handle: judged { try .fromJson(json: json.cappedAsSnapshot) })
    }

    /// When it was last brought up to date, by its supplier's word.
    public var asOf: Date { Date(unixSeconds: handle.asOf()) }

    /// Each statement once, in no stated order.
    public var statements: [RevocationStatement] {
        handle.statements().map(RevocationStatement.init)
    }

    /// The statements of both snapshots, as of the later of their times.
    public func merging(_ other: RevocationSnapshot) -> RevocationSnapshot {
        RevocationSnapshot(handle: handle.merge(other: other.handle))
    }

    /// A snapshot file's contents, with the oldest statement first.
    public func toJSON() -> Data { Data(handle.toJson().utf8) }
}

/// What the offline check established about a chain that passed.
public struct VerifiedChain: Hashable, Sendable {
    /// The time of the snapshot, if there was one.
    public let revocationsAsOf: Date?

    /// Whether there was a snapshot. If not, the chain may have been revoked.
    public var revocationChecked: Bool { revocationsAsOf != nil }
}

/// A statement or a snapshot is malformed, or has a signature that does not verify.
public struct InvalidRevocation: CA2AError {
    /// The reference's code.
    public let code: String
    public let description: String
}

/// A chain broke a rule.
public struct ChainRefused: CA2AError {
    /// The reference's code, such as `CREDENTIAL_REVOKED`.
    public let code: String
    /// The credential that broke it, the root being 0. A missing or stale snapshot has none.
    public let hop: Int?
    public let description: String
}

extension Chain {
    /// Withdraws the leaf, or credential number `hop`, the root being 0.
    ///
    /// `signer` must have issued that credential or one above it. `issuedAt` is by default now.
    public func revoke(
        signer: any Signer, hop: Int? = nil, issuedAt: Date? = nil
    ) async throws -> RevocationStatement {
        let options = try RevokeFields(
            revoker: signer.publicKey, hop: hop?.unsigned("hop"),
            issuedAt: issuedAt?.unixSeconds.unsigned("issuedAt"))
        try checkFitsBridge([options.revoker])
        let draft = try bridged { try FfiUnsignedStatement(chain: handle, options: options) }
        let signature = try await signer.signOrFail(draft.signingBytes())
        return try RevocationStatement(bridged { try draft.finish(signature: signature) })
    }

    /// Checks the chain offline, by a callee's rules. Throws ``ChainRefused``.
    ///
    /// With `time`, it is judged at that time, and later statements do not count. `maxDepth` is by
    /// default 8. `maxRevocationStaleness` requires a snapshot that is no older than that.
    public func verify(
        trustedIssuers: [String], at time: Date? = nil, maxDepth: Int? = nil,
        revocations: RevocationSnapshot? = nil, maxRevocationStaleness: Duration? = nil
    ) throws -> VerifiedChain {
        try checkFitsBridge(trustedIssuers)
        let staleness = maxRevocationStaleness.map { Int64(flooring: $0.inSeconds) }
        let options = try ChainCheckFields(
            trustedIssuers: trustedIssuers, at: time?.unixSeconds.unsigned("at"),
            maxDepth: maxDepth?.unsigned("maxDepth"),
            maxRevocationStaleness: staleness?.unsigned("maxRevocationStaleness"))
        let check = try bridged {
            try FfiChainCheck(options: options, revocations: revocations?.handle)
        }
        let asOf = try judged { try check.verify(chain: handle) }
        return VerifiedChain(revocationsAsOf: asOf.map(Date.init(unixSeconds:)))
    }
}

/// Runs a bridge call, and turns its verdict into the public error.
private func judged<Value>(_ call: () throws -> Value) throws -> Value {
    do {
        return try call()
    } catch RevocationError.InvalidRevocation(let code, let sentence) {
        throw InvalidRevocation(code: code, description: sentence)
    } catch RevocationError.ChainRefused(let code, let hop, let sentence) {
        throw ChainRefused(code: code, hop: hop.map(Int.init(clamping:)), description: sentence)
    }
}

extension Data {
    /// What is cut short here is still too large for the core, which refuses it.
    fileprivate var cappedAsSnapshot: Data { prefix(Int(ffiMaxSnapshotBytes()) + 1) }
}
