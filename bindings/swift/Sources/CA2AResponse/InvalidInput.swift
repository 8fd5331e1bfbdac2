/// A key, a chain, a policy or a client cannot be read or made. It is no outcome of a call, and says
/// nothing of whether some task has run.
public struct InvalidInput: CA2AError {
    public let reason: Reason
    public let description: String
    /// What the application's own signer threw.
    public internal(set) var cause: (any Error)?
}

/// Reads a call's arguments. Nothing has been sent, so bad input is that call's outcome.
func startingCall<Value>(_ read: () throws -> Value) throws -> Value {
    do {
        return try read()
    } catch let error as InvalidInput {
        throw NotSent(reason: error.reason, description: error.description)
    }
}

extension SignedInteger {
    func unsigned(_ name: String) throws -> UInt64 {
        guard let value = UInt64(exactly: self) else {
            throw InvalidInput(reason: .invalidInput, description: "`\(name)` is negative")
        }
        return value
    }
}
