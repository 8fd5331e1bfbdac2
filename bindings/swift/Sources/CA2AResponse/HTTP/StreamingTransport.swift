import Foundation

/// A ``Transport`` that can hand a reply over as it arrives, which a ``SealedStream`` needs.
public protocol StreamingTransport: Transport {
    /// Makes the request as ``Transport/send(_:)`` does, but returns as soon as the reply's headers
    /// have arrived. The request's `readLimit` does not apply.
    func open(_ request: TransportRequest) async throws -> any StreamingReply
}

/// A reply whose body is still arriving. Nothing in it is verified.
public protocol StreamingReply: Sendable {
    /// The HTTP status.
    var status: Int { get }
    /// The `Content-Type` header, if there is one.
    var contentType: String? { get }
    /// The next decompressed bytes, or nil at the body's end. It throws if the body breaks.
    /// Read no more than a bounded amount ahead, so that a slow application slows the peer.
    func read() async throws -> Data?
    /// Releases the connection without blocking. It may be called during a ``read()``.
    func close()
}

extension StreamingTransport {
    /// Opens the reply, and reads it up to the request's limit.
    public func send(_ request: TransportRequest) async throws -> TransportReply {
        let reply = try await open(request)
        defer { reply.close() }
        var body = Data()
        while body.count < request.readLimit, let piece = try await reply.read() {
            body.append(piece.prefix(request.readLimit - body.count))
        }
        return TransportReply(status: reply.status, body: body)
    }
}
