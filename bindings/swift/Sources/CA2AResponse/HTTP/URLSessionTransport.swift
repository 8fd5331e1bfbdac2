import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// The default transport on Apple platforms. It follows no redirect, keeps no cookie, cache or
/// credential, and never sends a request's body twice. Connections are kept between requests, and
/// shared by this value's copies; they close when the last copy is dropped.
///
/// It has one `URLSession`, which decides how connections are kept and whether calls share one over
/// HTTP/2. App Transport Security still applies. Apple says that URLSession repeats only idempotent
/// requests, so never a task: <https://developer.apple.com/library/archive/qa/qa1941/_index.html>.
///
/// A 401 with a `WWW-Authenticate` challenge ends as ``LostReply``, because URLSession could
/// deliver its body only by sending the request again. cA2A's own 401 has no such header.
public struct URLSessionTransport: StreamingTransport {
    private let session: Session

    #if canImport(FoundationNetworking)
        /// For the tests alone: a malformed reply can crash Linux's URLSession.
        package init() {
            session = Session()
        }
    #else
        /// - Parameters:
        ///   - rootCertificates: DER certificates to trust instead of the system's.
        ///   - configure: Adjusts the session, for example to set a proxy.
        public init(
            rootCertificates: [Data]? = nil,
            configure: @escaping @Sendable (URLSessionConfiguration) -> Void = { _ in }
        ) {
            session = Session(rootCertificates: rootCertificates, configure: configure)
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
        let task = session.urlSession.dataTask(with: urlRequest)
        let reader = ReplyReader(pipe: pipe, attempt: request.attempt)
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
