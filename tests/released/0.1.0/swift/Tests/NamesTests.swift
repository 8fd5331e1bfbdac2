import CA2AResponse
import Foundation
import XCTest

/// An application's own stand-ins, as its tests would have.
private struct OwnFailure: CallError {
    let outcome: Outcome
    let execution: Execution
    let description: String
}

private struct OwnRefusal: CA2AError {
    let description: String
}

private struct OwnReply: AuthenticatedReply {
    let bodyBytes: Data
    let assurance: Assurance
    let measurement: String?
    let peerKey: String
    let requestSHA256: String
}

final class NamesTests: XCTestCase {
    func testRawValuesAreTheNamesOfEveryLanguage() {
        for raw in ["accepted", "denied", "unauthenticated", "lost", "not_sent"] {
            same(Outcome(rawValue: raw).map(label(of:)), raw)
        }
        for raw in ["not_started", "unknown"] {
            same(Execution(rawValue: raw).map(label(of:)), raw)
        }
        for raw in ["none", "pinned", "hardware"] {
            same(Assurance(rawValue: raw).map(label(of:)), raw)
        }
        for raw in ["authentication", "admission", "duplicate", "handler"] {
            same(Denied.Stage(rawValue: raw).map(label(of:)), raw)
        }
        for raw in ["callee", "caller"] {
            same(Offer.Role(rawValue: raw).map(label(of:)), raw)
        }
    }

    func testReasonsKeepTheirCodes() {
        let codes: [Reason: String] = [
            .invalidInput: "invalid_input",
            .invalidURL: "invalid_url",
            .invalidKey: "invalid_key",
            .invalidChain: "invalid_chain",
            .keyMismatch: "key_mismatch",
            .invalidPolicy: "invalid_policy",
            .connectionFailed: "connection_failed",
            .handshakeFailed: "handshake_failed",
            .invalidOffer: "invalid_offer",
            .untrustedPeer: "untrusted_peer",
            .appraisalFailed: "appraisal_failed",
            .peerExpired: "peer_expired",
            .signerFailed: "signer_failed",
            .attesterFailed: "attester_failed",
            .noRandomness: "no_randomness",
            .timeout: "timeout",
            .cancelled: "cancelled",
            .clockFault: "clock_fault",
            .connectionLost: "connection_lost",
            .wrongProcess: "wrong_process",
            .alreadyUsed: "already_used",
            .tooLarge: "too_large",
            .invalidJSON: "invalid_json",
            .malformedReply: "malformed_reply",
            .unknownProfile: "unknown_profile",
            .wrongRequest: "wrong_request",
            .badStatus: "bad_status",
            .badMAC: "bad_mac",
            .wrongKind: "wrong_kind",
            .malformedBody: "malformed_body",
            .tooDeep: "too_deep",
            .invalidUTF8: "invalid_utf8",
            .syntax: "syntax",
            .notAnInteger: "not_an_integer",
            .unsafeInteger: "unsafe_integer",
            .loneSurrogate: "lone_surrogate",
            .duplicateKey: "duplicate_key",
            .malformedRequest: "malformed_request",
            .wrongPeer: "wrong_peer",
            .weakKey: "weak_key",
        ]
        for (reason, code) in codes {
            same([reason.rawValue, reason.description], [code, code])
            same(Reason(rawValue: code), reason)
        }
    }

    func testAnApplicationCanConformToTheProtocols() throws {
        let failure: any CallError = OwnFailure(
            outcome: .lost, execution: .unknown, description: "gone")
        same(failure.summary, "lost unknown")
        let errors: [any CA2AError] = [failure, OwnRefusal(description: "no")]
        same(errors.map { ($0 as any LocalizedError).errorDescription }, ["gone", "no"])

        let reply: any AuthenticatedReply = OwnReply(
            bodyBytes: utf8("[1]"), assurance: .none, measurement: nil, peerKey: "key",
            requestSHA256: "digest")
        same(try reply.body(as: [Int].self, using: JSONDecoder()), [1])
        same(
            [label(of: reply.assurance), reply.measurement, reply.peerKey, reply.requestSHA256],
            ["none", nil, "key", "digest"])
    }
}

// The compiler checks that these conformances remain.
private let sendable: [any Sendable.Type] = [
    Assurance.self, Chain.self, ChannelKey.self, Claims.self, Client.self, Credential.self,
    Denied.Stage.self,
    Evidence.self, Execution.self, Handshake.self, Identity.self, Interruption.self,
    LegacyReply.self, Offer.self,
    Offer.Binding.self, Offer.Role.self, Outcome.self, Peer.self, PendingResponse.self, Reason.self,
    Reply.self,
    Responder.self, SigningKey.self, TransportReply.self, TransportRequest.self, Trust.self,
]
private let hashable: [any Hashable.Type] = [
    Accepted.self, Claims.self, Credential.self, Interruption.self, Interruption.Fault.self,
    Reason.self, Reply.self,
]
private let errors: [any CA2AError.Type] = [
    InvalidEvidence.self, InvalidJSON.self, InvalidReply.self, InvalidRequest.self,
]
private let redacted: [any (CustomStringConvertible & CustomReflectable).Type] = [
    ChannelKey.self, Client.self, Evidence.self, Identity.self, LegacyReply.self, Responder.self,
    SigningKey.self,
    TransportReply.self, TransportRequest.self,
]
private let authenticated: [any AuthenticatedReply.Type] = [Accepted.self, Denied.self]
private let transports: [any Transport.Type] = [DefaultTransport.self, URLSessionTransport.self]
