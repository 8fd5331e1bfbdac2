internal import CA2AResponseBridge
import Foundation

/// Checks that an offer's evidence is genuine, acceptable and made for its binding, and returns
/// the measurement that it took from the evidence itself. Throwing or returning "" refuses.
public typealias Verifier = @Sendable (Offer) async throws -> String

/// Gets the caller's own evidence for a binding.
public typealias Attester = @Sendable (Offer.Binding) async throws -> Evidence

/// An offer that is well formed and answers this handshake. Its evidence is not appraised yet.
public struct Offer: Sendable {
    /// Which end of a call made an offer. Evidence for one never serves as the other's.
    public enum Role: String, Sendable {
        case callee, caller
    }

    /// What hardware evidence must vouch for: this key, in this role, after this nonce was chosen.
    ///
    /// It is nested so as not to clash with SwiftUI's `Binding`.
    public struct Binding: Sendable {
        public let role: Role
        /// The offered key, in hex.
        public let publicKey: String
        public let nonce: String

        init(_ binding: BindingFields) {
            role = binding.role == .callee ? .callee : .caller
            publicKey = binding.publicKey
            nonce = binding.nonce
        }

        /// The digest that `sev-snp`, `tdx` or `tpm` hardware signs; nil for any other platform.
        /// SEV-SNP and TDX pad it with zeros to 64 bytes.
        public func digest(platform: String) -> Data? {
            guard (try? checkFitsBridge([platform])) != nil else { return nil }
            let role: RoleName = role == .callee ? .callee : .caller
            let binding = BindingFields(role: role, publicKey: publicKey, nonce: nonce)
            return ffiBindingDigest(binding: binding, platform: platform)
        }
    }

    public let binding: Binding
    public let evidence: Evidence
}

/// What a workload says about itself. Nothing in it is verified.
public struct Evidence: Sendable, Redacted {
    /// `sev-snp`, `tdx`, `tpm`, `software-only` or another name.
    public let platform: String
    public let claimedMeasurement: String
    /// The report or quote.
    public let rawEvidence: Data?
    /// Its signature, where that travels apart.
    public let quoteSignature: Data?
    /// The key that signed it.
    public let attestationKeyPEM: Data?
    /// That key's certificates.
    public let attestationKeyChainPEM: Data?
    public var description: String { "Evidence(unverified)" }

    /// What a workload offers when no hardware vouches for it.
    public static let softwareOnly = Evidence(ffiSoftwareOnlyEvidence())

    public init(
        platform: String, claimedMeasurement: String, rawEvidence: Data? = nil,
        quoteSignature: Data? = nil, attestationKeyPEM: Data? = nil,
        attestationKeyChainPEM: Data? = nil
    ) {
        self.platform = platform
        self.claimedMeasurement = claimedMeasurement
        self.rawEvidence = rawEvidence
        self.quoteSignature = quoteSignature
        self.attestationKeyPEM = attestationKeyPEM
        self.attestationKeyChainPEM = attestationKeyChainPEM
    }

    init(_ evidence: EvidenceFields) {
        self.init(
            platform: evidence.platform, claimedMeasurement: evidence.claimedMeasurement,
            rawEvidence: evidence.rawEvidence, quoteSignature: evidence.quoteSignature,
            attestationKeyPEM: evidence.attestationKeyPem,
            attestationKeyChainPEM: evidence.attestationKeyChainPem)
    }
}

extension EvidenceFields {
    init(_ evidence: Evidence) throws {
        try checkFitsBridge([evidence.platform, evidence.claimedMeasurement])
        self.init(
            platform: evidence.platform, claimedMeasurement: evidence.claimedMeasurement,
            rawEvidence: evidence.rawEvidence?.cappedForBridge,
            quoteSignature: evidence.quoteSignature?.cappedForBridge,
            attestationKeyPem: evidence.attestationKeyPEM?.cappedForBridge,
            attestationKeyChainPem: evidence.attestationKeyChainPEM?.cappedForBridge)
    }
}
