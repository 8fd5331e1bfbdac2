import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// The default transport on Apple platforms. It follows no redirect, keeps no cookie, cache or
/// credential, and never sends a request's body twice. Connections are kept between requests, and
/// shared by this value's copies; they close when the last copy is dropped.
public struct URLSessionTransport: StreamingTransport {
    private let sessions: Sessions
    private let idle = IdleConnections<Session>()

    #if canImport(FoundationNetworking)
        /// For the tests alone: a malformed reply can crash Linux's URLSession.
        package init() {
            sessions = Sessions()
        }
    #else
        /// - Parameters:
        ///   - rootCertificates: DER certificates to trust instead of the system's.
        ///   - configure: Adjusts each session, for example to set a proxy.
        public init(
            rootCertificates: [Data]? = nil,
            configure: @escaping @Sendable (URLSessionConfiguration) -> Void = { _ in }
        ) {
            sessions = Sessions(rootCertificates: rootCertificates, configure: configure)
        }
    #endif

    /// Makes the request once, or throws an ``Interruption``. The task is suspended while 2 MiB are
    /// unread, and cancelled when the reply is closed or dropped.
    public func open(_ request: TransportRequest) async throws -> any StreamingReply {
        guard let urlRequest = URLRequest(request) else {
            throw Interruption.beforeSending(.connect)
        }
        // More than a base reply can be, so only a sealed one is ever suspended.
        let pipe = ReplyPipe(capacity: 2 << 20)
        let session = idle.take(for: request) ?? sessions.open()
        let task = session.urlSession.dataTask(with: urlRequest)
        let reader = ReplyReader(pipe: pipe, attempt: request.attempt) { [idle] in
            idle.keep(session, after: request, paused: pipe.timeFull)
        }
        task.delegate = reader
        pipe.observe { [queue = session.urlSession.delegateQueue] in
            queue.addOperation { reader.keepPace(task) }
        }
        task.resume()
        return try await pipe.reply()
    }
}

extension URLRequest {
    fileprivate init?(_ request: TransportRequest) {
        guard let url = URL(string: request.url) else { return nil }
        self.init(url: url, cachePolicy: .reloadIgnoringLocalCacheData)
        // Longer than any call, whose own deadline cancels the request.
        timeoutInterval = 25 * 3600
        httpMethod = request.method
        httpBody = request.body
        httpShouldHandleCookies = false
        setValue("identity", forHTTPHeaderField: "Accept-Encoding")
        for (name, value) in request.headers {
            addValue(value, forHTTPHeaderField: name)
        }
    }
}
