/// The first check that failed, as a stable code that is the same in every language.
///
/// Later releases may add codes, so this is not an enum. It matches in a `switch` like one.
public struct Reason: RawRepresentable, Hashable, Sendable, CustomStringConvertible {
    public let rawValue: String
    public var description: String { rawValue }

    public init(rawValue: String) {
        self.rawValue = rawValue
    }
}

// The reasons of a `CallError` or an `InvalidInput`.
extension Reason {
    public static let invalidInput = Reason(rawValue: "invalid_input")
    public static let invalidURL = Reason(rawValue: "invalid_url")
    public static let invalidKey = Reason(rawValue: "invalid_key")
    public static let invalidChain = Reason(rawValue: "invalid_chain")
    public static let keyMismatch = Reason(rawValue: "key_mismatch")
    public static let invalidPolicy = Reason(rawValue: "invalid_policy")
    public static let connectionFailed = Reason(rawValue: "connection_failed")
    public static let handshakeFailed = Reason(rawValue: "handshake_failed")
    public static let profileNotOffered = Reason(rawValue: "profile_not_offered")
    public static let invalidOffer = Reason(rawValue: "invalid_offer")
    public static let untrustedPeer = Reason(rawValue: "untrusted_peer")
    public static let appraisalFailed = Reason(rawValue: "appraisal_failed")
    public static let peerExpired = Reason(rawValue: "peer_expired")
    public static let identityFailed = Reason(rawValue: "identity_failed")
    public static let signerFailed = Reason(rawValue: "signer_failed")
    public static let attesterFailed = Reason(rawValue: "attester_failed")
    public static let noRandomness = Reason(rawValue: "no_randomness")
    public static let timeout = Reason(rawValue: "timeout")
    public static let cancelled = Reason(rawValue: "cancelled")
    public static let clockFault = Reason(rawValue: "clock_fault")
    public static let connectionLost = Reason(rawValue: "connection_lost")
    public static let redirectFailed = Reason(rawValue: "redirect_failed")
    public static let wrongProcess = Reason(rawValue: "wrong_process")
    public static let alreadyUsed = Reason(rawValue: "already_used")
    public static let tooLarge = Reason(rawValue: "too_large")
    public static let invalidJSON = Reason(rawValue: "invalid_json")
    public static let malformedReply = Reason(rawValue: "malformed_reply")
    public static let unknownProfile = Reason(rawValue: "unknown_profile")
    public static let wrongRequest = Reason(rawValue: "wrong_request")
    public static let badStatus = Reason(rawValue: "bad_status")
    public static let badMAC = Reason(rawValue: "bad_mac")
    public static let wrongKind = Reason(rawValue: "wrong_kind")
    public static let malformedBody = Reason(rawValue: "malformed_body")
    public static let badReceipt = Reason(rawValue: "bad_receipt")
}

// The reasons that only `InvalidJSON` has.
extension Reason {
    public static let tooDeep = Reason(rawValue: "too_deep")
    public static let invalidUTF8 = Reason(rawValue: "invalid_utf8")
    public static let syntax = Reason(rawValue: "syntax")
    public static let notAnInteger = Reason(rawValue: "not_an_integer")
    public static let unsafeInteger = Reason(rawValue: "unsafe_integer")
    public static let loneSurrogate = Reason(rawValue: "lone_surrogate")
    public static let duplicateKey = Reason(rawValue: "duplicate_key")
}

// The reasons that only `InvalidRequest` has.
extension Reason {
    public static let malformedRequest = Reason(rawValue: "malformed_request")
    public static let wrongPeer = Reason(rawValue: "wrong_peer")
    public static let weakKey = Reason(rawValue: "weak_key")
}
