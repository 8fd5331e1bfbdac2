internal import CA2AResponseBridge
import Foundation

/// An Ed25519 key that may live elsewhere, such as in a key service. The library checks each
/// signature before it uses it.
public protocol Signer: Sendable {
    /// The public key, in hex.
    var publicKey: String { get }
    /// Returns the 64-byte signature of `message`. A call with a grant asks for two.
    func sign(_ message: Data) async throws -> Data
}

/// An Ed25519 key in memory, for holding and issuing credentials.
public struct SigningKey: Signer, Redacted {
    let handle: FfiSigningKey
    public let publicKey: String
    public var description: String { "SigningKey(\(publicKey))" }

    private init(_ make: () throws -> FfiSigningKey) throws {
        handle = try bridged(make)
        publicKey = handle.publicKey()
    }

    /// Takes the 32-byte seed.
    public init(bytes: Data) throws {
        try self.init { try .fromBytes(secret: bytes.cappedForBridge) }
    }

    /// Takes a key file's contents: PKCS#8 in PEM or DER.
    public init(parsing file: Data) throws {
        try self.init { try .parse(file: file.cappedForBridge) }
    }

    /// A fresh random key.
    public static func generate() throws -> SigningKey {
        try SigningKey(FfiSigningKey.generate)
    }

    /// Reads the contents of a public key's file, in hex, PEM or DER, and returns the key in hex.
    public static func parsePublicKey(_ file: Data) throws -> String {
        try bridged { try ffiParseVerifyingKey(file: file.cappedForBridge) }
    }

    /// The secret seed.
    public func toBytes() -> Data { handle.toBytes() }

    /// The secret, as PKCS#8 PEM.
    public func toPEM() -> String { handle.toPem() }

    public func sign(_ message: Data) throws -> Data {
        try message.checkFitsBridge()
        return handle.sign(message: message)
    }
}

/// The X25519 key that an agent receives requests with.
public struct ChannelKey: Sendable, Redacted {
    let handle: FfiChannelKey
    /// The key that callers appraise, in hex.
    public let publicKey: String
    /// The public key that signs this agent's receipts, in hex.
    public var signer: String { handle.signer() }
    public var description: String { "ChannelKey(\(publicKey))" }

    private init(_ make: () throws -> FfiChannelKey) throws {
        handle = try bridged(make)
        publicKey = handle.publicKey()
    }

    /// Takes the 32-byte secret.
    public init(bytes: Data) throws {
        try self.init { try .fromBytes(secret: bytes.cappedForBridge) }
    }

    /// Takes a key file's contents: PKCS#8 in PEM or DER.
    public init(parsing file: Data) throws {
        try self.init { try .parse(file: file.cappedForBridge) }
    }

    /// A fresh random key.
    public static func generate() throws -> ChannelKey {
        try ChannelKey(FfiChannelKey.generate)
    }

    /// Reads the contents of a public key's file, in hex, PEM or DER, and returns the key in hex.
    public static func parsePublicKey(_ file: Data) throws -> String {
        try bridged { try ffiParseChannelPublicKey(file: file.cappedForBridge) }
    }

    /// The secret.
    public func toBytes() -> Data { handle.toBytes() }

    /// The secret, as PKCS#8 PEM.
    public func toPEM() -> String { handle.toPem() }
}
