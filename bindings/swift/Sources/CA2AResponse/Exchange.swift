internal import CA2AResponseBridge
import Foundation

/// One request, and the state that can accept its one reply. It belongs to this process, expires,
/// and is used once, however many tasks or threads share it.
public final class PendingResponse: Sendable {
    /// The body to `POST` to `/ca2a/task/authenticated`, as `application/json`.
    public let requestBytes: Data
    /// The request's digest, in hex.
    public let requestSHA256: String
    private let handle: FfiPendingHandle

    init(_ pending: FfiPending) {
        requestBytes = pending.requestBytes
        requestSHA256 = pending.requestSha256
        handle = pending.handle
    }

    /// `message` is a JSON object. `timeout` is at most 300 seconds.
    public convenience init(peer: Peer, message: Data, timeout: Duration = defaultTimeout) throws {
        let pending = try bridged {
            try ffiPending(
                peer: peer.handle, message: message.cappedForBridge, timeout: timeout.inSeconds)
        }
        self.init(pending)
    }

    /// Authenticates the HTTP reply, or throws a ``CallError``. Even a failure uses this up.
    public func verify(status: Int, body: Data) throws -> Accepted {
        Accepted(
            try bridged { try handle.verify(status: Int64(status), reply: body.cappedForBridge) })
    }

    /// Gives up on the reply, and returns the outcome: lost, unless nothing was sent.
    @discardableResult
    public func abandon(_ interruption: Interruption = .maybeSent(.other)) -> any CallError {
        handle.abandon(interruption: InterruptionFields(interruption)).outcome()
    }
}

extension ChannelKey {
    /// Opens a request's envelope. Throws ``InvalidRequest``.
    public func receive(_ request: Data) throws -> Responder {
        Responder(try bridged { try handle.receive(request: request.cappedForBridge) })
    }
}

/// Makes the one reply to a request. Anyone on the path can read that reply.
public final class Responder: Sendable, Redacted {
    /// The caller's message as canonical JSON. No chain, holder or replay check has run on it.
    public let unverifiedMessageBytes: Data
    /// The request's digest, in hex.
    public let requestSHA256: String
    private let handle: FfiResponderHandle
    public var description: String { "Responder(\(requestSHA256))" }

    fileprivate init(_ responder: FfiResponder) {
        unverifiedMessageBytes = responder.unverifiedMessage
        requestSHA256 = responder.requestSha256
        handle = responder.handle
    }

    /// Decodes ``unverifiedMessageBytes``.
    public func unverifiedMessage<Message: Decodable>(
        as type: Message.Type = Message.self, using decoder: JSONDecoder = JSONDecoder()
    ) throws -> Message {
        try decoder.decode(type, from: unverifiedMessageBytes)
    }

    /// `body` is a JSON object with `"accepted": true`. Throws ``InvalidReply``.
    public func accept(_ body: Data) throws -> Reply {
        Reply(try bridged { try handle.accept(body: body.cappedForBridge) })
    }

    /// `status` is from 400 to 599, and `error` is a JSON object. Throws ``InvalidReply``.
    public func deny(status: Int, error: Data) throws -> Reply {
        Reply(try bridged { try handle.deny(status: Int64(status), error: error.cappedForBridge) })
    }
}

/// An HTTP reply to send as `application/json`.
public struct Reply: Hashable, Sendable {
    public let status: Int
    public let bytes: Data

    fileprivate init(_ reply: FfiReply) {
        status = Int(reply.status)
        bytes = reply.bytes
    }
}

/// The request's envelope was refused, so no authenticated reply can be made.
public struct InvalidRequest: CA2AError {
    public let reason: Reason
    public let description: String
}

/// The reply could not be made. Only a reply that was made uses a ``Responder`` up.
public struct InvalidReply: CA2AError {
    public let reason: Reason
    public let description: String
}
