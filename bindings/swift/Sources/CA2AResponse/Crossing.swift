// What every use of the generated bridge goes through, so that none of its types get out and no
// value can trap on the way in.

internal import CA2AResponseBridge
import Foundation

/// Runs bridge calls, and turns the bridge's error into the public one.
func bridged<Value>(_ calls: () throws -> Value) throws -> Value {
    do {
        return try calls()
    } catch let error as FfiError {
        throw error.publicError()
    }
}

/// The bridge and this package disagree about a call's steps. No input can cause it.
struct BridgeMismatch: Error {}

extension FfiError {
    func publicError(cause: (any Error)? = nil) -> any Error {
        switch self {
        case .Denied(let denial, let sentence):
            CA2AResponse.Denied(denial, description: sentence)
        case .UnauthenticatedReply(let reason, let status, let sentence):
            CA2AResponse.UnauthenticatedReply(
                reason: Reason(rawValue: reason), unverifiedStatus: status.map(Int.init),
                description: sentence)
        case .LostReply(let reason, let sentence):
            CA2AResponse.LostReply(reason: Reason(rawValue: reason), description: sentence)
        case .NotSent(let reason, let sentence):
            CA2AResponse.NotSent(
                reason: Reason(rawValue: reason), description: sentence, cause: cause)
        case .InvalidJson(let reason, let path, let sentence):
            InvalidJSON(reason: Reason(rawValue: reason), path: path, description: sentence)
        case .InvalidRequest(let reason, let sentence):
            CA2AResponse.InvalidRequest(reason: Reason(rawValue: reason), description: sentence)
        case .InvalidReply(let reason, let sentence):
            CA2AResponse.InvalidReply(reason: Reason(rawValue: reason), description: sentence)
        case .InvalidEvidence(let check, let sentence):
            CA2AResponse.InvalidEvidence(check: check, description: sentence)
        }
    }
}

extension Interruption {
    /// Reports this to one of the bridge's `abandon` methods, and returns the outcome.
    func outcome(
        from abandon: (FfiFault, _ maybeSent: Bool) -> FfiError, cause: (any Error)? = nil
    ) -> any CallError {
        let error =
            switch self {
            case .beforeSending(let fault): abandon(FfiFault(fault), false)
            case .maybeSent(let fault): abandon(FfiFault(fault), true)
            }
        return error.publicError(cause: cause) as? any CallError
            ?? LostReply(reason: .connectionLost, description: "the task may have run")
    }
}

extension FfiFault {
    fileprivate init(_ fault: Interruption.Fault) {
        self =
            switch fault {
            case .connect: .connect
            case .tls: .tls
            case .timeout: .timeout
            case .cancelled: .cancelled
            case .other: .other
            }
    }
}

/// The generated code traps at 2 GiB. This is far below that, and above every limit of the core.
private let maxCrossingBytes = 4 << 20

extension Data {
    /// For bytes that the core limits: what is cut here is still too large there.
    var bounded: Data { count > maxCrossingBytes ? prefix(maxCrossingBytes) : self }

    /// For bytes that the core does not limit.
    func checkCanCross() throws {
        guard count <= Int32.max else { throw NotSent.oversized }
    }
}

func checkCanCross(_ texts: [String?]) throws {
    guard texts.reduce(0, { $0 + ($1?.utf8.count ?? 0) }) <= maxCrossingBytes else {
        throw NotSent.oversized
    }
}

extension NotSent {
    fileprivate static let oversized = NotSent(
        reason: .tooLarge, description: "an argument is far larger than any message can be")
}

extension Duration {
    /// Unlike `components`, division cannot trap.
    var inSeconds: Double { self / .seconds(1) }
}

extension Date {
    /// Rounded down. What no integer holds becomes a time that the core refuses.
    var unixSeconds: Int64 {
        Int64(exactly: timeIntervalSince1970.rounded(.down))
            ?? (timeIntervalSince1970 > 0 ? .max : .min)
    }

    init(unixSeconds: UInt64) {
        self.init(timeIntervalSince1970: TimeInterval(unixSeconds))
    }
}
