internal import CA2AResponseBridge
import Foundation

/// Checks that an offer's evidence is genuine, acceptable and made for its binding, and returns
/// the measurement that it took from the evidence itself. Throwing or returning "" refuses.
/// A call for a receipt also asks about the agent's signer, in the role `signer`.
public typealias Verifier = @Sendable (Offer) async throws -> String

/// Gets the caller's own evidence for a binding.
public typealias Attester = @Sendable (Offer.Binding) async throws -> Evidence

/// An offer that is well formed and answers this handshake. Its evidence is not appraised yet.
public struct Offer: Sendable {
    /// What an offered key is for. Evidence for one role never serves for another.
    public enum Role: String, Sendable {
        case callee, caller
        /// The key that signs an agent's receipts. The nonce is the agent's channel key.
        case signer
    }

    /// What hardware evidence must vouch for: this key, in this role, after this nonce was chosen.
    ///
    /// It is nested so as not to clash with SwiftUI's `Binding`.
    public struct Binding: Sendable {
        private let fields: BindingFields
        /// The offered key, in hex.
        public var publicKey: String { fields.publicKey }
        public var nonce: String { fields.nonce }

        public var role: Role {
            switch fields.role {
            case .callee: .callee
            case .caller: .caller
            case .signer: .signer
            }
        }

        init(_ fields: BindingFields) {
            self.fields = fields
        }

        /// The digest that `sev-snp`, `tdx` or `tpm` hardware signs; nil for any other platform.
        /// SEV-SNP and TDX pad it with zeros to 64 bytes.
        public func digest(platform: String) -> Data? {
            guard (try? checkFitsBridge([platform])) != nil else { return nil }
            return ffiBindingDigest(binding: fields, platform: platform)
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

extension OfferFields {
    func measurement(by verifier: Verifier) async throws -> String {
        let offer = Offer(binding: Offer.Binding(binding), evidence: Evidence(evidence))
        let measurement = try await verifier(offer)
        try checkFitsBridge([measurement])
        return measurement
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
