internal import CA2AResponseBridge
import Foundation

/// Carries one HTTP request and its reply.
///
/// A transport sends a request at most once, with a `Content-Length`, follows no redirect, and
/// returns a reply of any status. It stops when its task is cancelled.
///
/// It throws an ``Interruption`` to say what it knows. Any other error means that the request may
/// have left, and is dropped unread, since it may quote the peer.
///
/// Do not build one on Linux's URLSession, which cannot be made to stop reading at a limit. In
/// Swift 6.0.3 a reply also crashes it by stopping among its headers, by a `Content-Length` of 2^63
/// - 1, or by a 401 with a bare `WWW-Authenticate: Bearer`.
public protocol Transport: Sendable {
    /// Makes the request, and returns the whole reply.
    func send(_ request: TransportRequest) async throws -> TransportReply
}

#if os(Linux)
    /// The transport that a ``Client`` uses unless it is given another.
    public typealias DefaultTransport = CurlTransport
#else
    /// The transport that a ``Client`` uses unless it is given another.
    public typealias DefaultTransport = URLSessionTransport
#endif

/// One HTTP request for a ``Transport`` to make.
public struct TransportRequest: Sendable {
    /// `GET` or `POST`.
    public let method: String
    /// The whole URL.
    public let url: String
    /// The headers to send.
    public let headers: [(name: String, value: String)]
    /// The body of a POST.
    public let body: Data?
    /// Once this many decompressed bytes have arrived, stop reading and return them.
    public let readLimit: Int
    let isStreamed: Bool
    let isRepeatable: Bool
    let attempt: Attempt
}

extension TransportRequest: Redacted {
    /// The method and the URL. Headers hold credentials.
    public var description: String { "TransportRequest(\(method) \(url))" }
}

/// What a ``Transport`` received. Nothing in it is verified.
public struct TransportReply: Sendable {
    let status: Int
    let body: Data

    /// Takes the HTTP status and the decompressed body.
    public init(status: Int, body: Data) {
        self.status = status
        self.body = body
    }
}

extension TransportReply: Redacted {
    /// The status alone.
    public var description: String { "TransportReply(unverified status \(status))" }
}

/// Why a request got no whole reply, and whether it may have left.
public enum Interruption: Error, Hashable, Sendable {
    /// No byte of the request's body left. Say so only when you know it.
    case beforeSending(Fault)
    /// Some of the request left, or there is no telling.
    case maybeSent(Fault)

    /// What went wrong.
    public enum Fault: Hashable, Sendable {
        /// No connection could be made.
        case connect
        /// The TLS handshake failed, or the certificate is not trusted.
        case tls
        /// The time ran out.
        case timeout
        /// The application cancelled.
        case cancelled
        /// Anything else, such as a reset or a truncated reply.
        case other
    }
}

extension TransportRequest {
    init(_ request: RequestFields, attempt: Attempt) {
        self.init(
            method: request.method, url: request.url,
            headers: request.headers.map { (name: $0.name, value: $0.value) },
            body: request.body, readLimit: Int(clamping: request.readLimit),
            isStreamed: request.isStreamed, isRepeatable: request.isRepeatable, attempt: attempt)
    }
}

extension InterruptionFields {
    init(_ interruption: Interruption) {
        switch interruption {
        case .beforeSending(let fault): self.init(fault: FaultName(fault), maybeSent: false)
        case .maybeSent(let fault): self.init(fault: FaultName(fault), maybeSent: true)
        }
    }
}

extension FaultName {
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
