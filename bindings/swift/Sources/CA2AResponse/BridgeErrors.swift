// Turns the generated bridge's error into the public ones, so that none of its types get out.

internal import CA2AResponseBridge

/// Runs bridge calls, and turns the bridge's error into the public one.
func bridged<Value>(_ calls: () throws -> Value) throws -> Value {
    do {
        return try calls()
    } catch let error as BridgeError {
        throw error.publicError()
    }
}

/// The bridge gave something that this package never asks for. No input can cause it.
struct BridgeMismatch: Error {}

extension BridgeError {
    func publicError(cause: (any Error)? = nil) -> any Error {
        switch self {
        case .Denied(let denial, let sentence):
            CA2AResponse.Denied(denial, description: sentence)
        case .UnauthenticatedReply(let reason, unverifiedStatus: let status, let sentence):
            CA2AResponse.UnauthenticatedReply(
                reason: Reason(rawValue: reason), unverifiedStatus: status.map(Int.init),
                description: sentence)
        case .LostReply(let reason, let sentence):
            CA2AResponse.LostReply(reason: Reason(rawValue: reason), description: sentence)
        case .NotSent(let reason, let sentence):
            CA2AResponse.NotSent(
                reason: Reason(rawValue: reason), description: sentence, cause: cause)
        case .InvalidInput(let reason, let sentence):
            CA2AResponse.InvalidInput(
                reason: Reason(rawValue: reason), description: sentence, cause: cause)
        case .InvalidJson(let reason, let path, let sentence):
            InvalidJSON(reason: Reason(rawValue: reason), path: path, description: sentence)
        case .InvalidRequest(let reason, let sentence):
            CA2AResponse.InvalidRequest(reason: Reason(rawValue: reason), description: sentence)
        case .InvalidReply(let reason, let sentence):
            CA2AResponse.InvalidReply(reason: Reason(rawValue: reason), description: sentence)
        case .InvalidEvidence(let check, let sentence):
            CA2AResponse.InvalidEvidence(check: check, description: sentence)
        case .InvalidReceipt(let check, let sentence):
            CA2AResponse.InvalidReceipt(check: check, description: sentence, cause: cause)
        case .InvalidConfiguration:
            // Only a callee has a configuration, and this package has no callee.
            BridgeMismatch()
        }
    }

    /// For what ends an interrupted call, which is always one of its outcomes. The fallback stands
    /// in for a trap, and claims the least.
    func outcome(cause: (any Error)? = nil) -> any CallError {
        publicError(cause: cause) as? any CallError
            ?? CA2AResponse.LostReply(reason: .connectionLost, description: "the task may have run")
    }
}
