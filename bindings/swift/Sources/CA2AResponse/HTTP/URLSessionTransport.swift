import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// The default transport on Apple platforms. It follows no redirect, keeps no cookie, cache or
/// credential, and never sends a request's body twice.
public struct URLSessionTransport: Transport {
    private let sessions: Sessions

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

    /// Makes the request once, or throws an ``Interruption``.
    public func send(_ request: TransportRequest) async throws -> TransportReply {
        guard let urlRequest = URLRequest(request) else {
            throw Interruption.beforeSending(.connect)
        }
        let session = sessions.open()
        defer { sessions.close(session) }

        let (results, result) = AsyncStream.makeStream(
            of: Result<TransportReply, Interruption>.self)
        let task = session.dataTask(with: urlRequest)
        let reader = ReplyReader(limit: request.readLimit, result: result)
        task.delegate = reader
        task.resume()
        defer { session.delegateQueue.addOperation { reader.stop(task) } }

        // The stream ends early when the surrounding task is cancelled.
        for await first in results {
            return try first.get()
        }
        throw Interruption.maybeSent(.cancelled)
    }
}

extension URLRequest {
    fileprivate init?(_ request: TransportRequest) {
        guard let url = URL(string: request.url) else { return nil }
        self.init(url: url, cachePolicy: .reloadIgnoringLocalCacheData)
        // Longer than any call, whose own deadline cancels the request.
        timeoutInterval = 3600
        httpMethod = request.method
        httpBody = request.body
        httpShouldHandleCookies = false
        setValue("identity", forHTTPHeaderField: "Accept-Encoding")
        for (name, value) in request.headers {
            addValue(value, forHTTPHeaderField: name)
        }
    }
}
