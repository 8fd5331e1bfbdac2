internal import CA2AResponseBridge
import Foundation

/// How a call ended. The raw values are the same in every language.
public enum Outcome: String, Sendable {
    case accepted, denied, unauthenticated, lost
    case notSent = "not_sent"
}

/// What is known about whether a failed call's task ran.
public enum Execution: String, Sendable {
    /// It did not run and will not.
    case notStarted = "not_started"
    /// It may have run.
    case unknown
}

/// What the appraised peer said about one request: ``Accepted`` or ``Denied``.
public protocol AuthenticatedReply: Authenticated {
    /// What the peer said: a JSON object, in the canonical form that was authenticated.
    var bodyBytes: Data { get }
}

extension AuthenticatedReply {
    /// Decodes ``bodyBytes``.
    public func body<Body: Decodable>(
        as type: Body.Type = Body.self, using decoder: JSONDecoder = JSONDecoder()
    ) throws -> Body {
        try decoder.decode(type, from: bodyBytes)
    }
}

/// The appraised peer says that it accepted this request. Holding one is proof that the check ran.
public struct Accepted: AuthenticatedReply, Hashable {
    public let bodyBytes: Data
    public let authentication: Authentication
    public var outcome: Outcome { .accepted }

    init(_ accepted: AcceptedFields) {
        bodyBytes = accepted.body
        authentication = Authentication(accepted.authentication)
    }
}

/// An error of this package. Its description is a sentence that names the cause.
public protocol CA2AError: LocalizedError, CustomStringConvertible {}

extension CA2AError {
    public var errorDescription: String? { description }
}

/// Every way that a call ends other than ``Accepted``.
public protocol CallError: CA2AError {
    var outcome: Outcome { get }
    /// Whether the task ran. Only `notStarted` makes it safe to send again.
    var execution: Execution { get }
}

/// The appraised peer refused this request.
public struct Denied: CallError, AuthenticatedReply {
    /// Where a delivery stopped, in the word of the callee that denied it.
    public enum Stage: String, Sendable {
        /// At the message, chain, challenge or holder proof. An earlier copy may have run.
        case authentication
        /// After it was recorded and before the handler. No copy has run or will.
        case admission
        /// A copy came first.
        case duplicate
        /// The handler started.
        case handler

        init(_ name: StageName) {
            switch name {
            case .authentication: self = .authentication
            case .admission: self = .admission
            case .duplicate: self = .duplicate
            case .handler: self = .handler
            }
        }
    }

    /// The authenticated status, from 400 to 599.
    public let status: Int
    /// The peer's error code, if it gave a string.
    public let code: String?
    /// The peer's message, if it gave a string.
    public let message: String?
    /// The peer's detail as canonical JSON, unless it is absent or null.
    public let detailBytes: Data?
    /// Where the request stopped, if the peer said.
    public let stage: Stage?
    /// The receipt of a handler's denial, if the call asked for one.
    public let receipt: Receipt?
    public let bodyBytes: Data
    public let authentication: Authentication
    public let execution: Execution
    public let description: String
    public var outcome: Outcome { .denied }

    init(_ denial: DeniedFields, description: String) {
        status = Int(denial.status)
        code = denial.code
        message = denial.message
        detailBytes = denial.detail
        stage = denial.stage.map(Stage.init)
        receipt = denial.receipt.map { Receipt($0) }
        bodyBytes = denial.body
        authentication = Authentication(denial.authentication)
        execution = denial.execution == .notStarted ? .notStarted : .unknown
        self.description = description
    }

    /// Decodes ``detailBytes``.
    public func detail<Detail: Decodable>(
        as type: Detail.Type = Detail.self, using decoder: JSONDecoder = JSONDecoder()
    ) throws -> Detail? {
        try detailBytes.map { try decoder.decode(type, from: $0) }
    }
}

/// A whole reply arrived and proves nothing. The task may have run.
public struct UnauthenticatedReply: CallError {
    public let reason: Reason
    /// The outer HTTP status, which anyone on the path could have set.
    public let unverifiedStatus: Int?
    public let description: String
    public var outcome: Outcome { .unauthenticated }
    public var execution: Execution { .unknown }
}

/// The task was submitted and no whole reply arrived in time. It may have run.
public struct LostReply: CallError {
    public let reason: Reason
    public let description: String
    public var outcome: Outcome { .lost }
    public var execution: Execution { .unknown }
}

/// The call failed before any byte of the task left. It is safe to try again.
public struct NotSent: CallError {
    public let reason: Reason
    public let description: String
    /// What the application's own identity source, verifier, attester or signer threw. Never a
    /// transport's error.
    public internal(set) var cause: (any Error)?
    public var outcome: Outcome { .notSent }
    public var execution: Execution { .notStarted }
}

/// What came back from the legacy endpoint, whatever its status. **Anyone on the path could have
/// written it**, so it has no assurance and says nothing about whether the task ran.
public struct LegacyReply: Sendable {
    public let unverifiedStatus: Int
    /// A JSON object, in canonical form.
    public let unverifiedBodyBytes: Data

    /// Decodes ``unverifiedBodyBytes``.
    public func unverifiedBody<Body: Decodable>(
        as type: Body.Type = Body.self, using decoder: JSONDecoder = JSONDecoder()
    ) throws -> Body {
        try decoder.decode(type, from: unverifiedBodyBytes)
    }
}

extension LegacyReply: Redacted {
    public var description: String { "LegacyReply(unverified status \(unverifiedStatus))" }
}
