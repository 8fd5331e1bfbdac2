#if os(Linux)
    internal import CA2AResponseBridge
    import Foundation

    /// The default transport on Linux, where a malformed reply can crash URLSession. Each request
    /// has a thread of its own. Connections are kept between requests, and shared by this value's
    /// copies; they close when the last copy is dropped.
    public struct CurlTransport: StreamingTransport {
        private let settings: CurlSettings
        private let idle = IdleConnections<CurlConnection>()

        /// - Parameters:
        ///   - rootCertificates: PEM certificates to trust instead of the system's.
        ///   - proxy: A proxy's URL. The environment's proxy settings are never read.
        public init(rootCertificates: String? = nil, proxy: String? = nil) {
            settings = CurlSettings(rootCertificates: rootCertificates, proxy: proxy)
        }

        /// Makes the request once, or throws an ``Interruption``. The thread waits while 256 KiB
        /// are unread, and ends when the reply is closed or dropped.
        public func open(_ request: TransportRequest) async throws -> any StreamingReply {
            let pipe = ReplyPipe(capacity: 256 << 10)
            // Weak, so that this thread is not left closing connections while the process exits.
            Thread.detachNewThread { [settings, weak idle] in
                let transfer = CurlTransfer(request, settings: settings, pipe: pipe)
                let result = transfer.perform(on: idle?.take(for: request)) {
                    idle?.keep($0, after: request, paused: pipe.timeFull)
                }
                pipe.finish(result)
            }
            return try await pipe.reply()
        }
    }

    extension CurlTransport: Redacted {
        /// The name alone. A proxy's URL may hold a password.
        public var description: String { "CurlTransport" }
    }

    struct CurlSettings: Sendable {
        let rootCertificates: String?
        let proxy: String?

        /// An HTTP proxy's URL is read as an agent's is. libcurl alone knows the other kinds.
        func proxyForCurl() throws -> String {
            guard let proxy else { return "" }
            let isHTTP = ["http://", "https://"].contains(where: proxy.lowercased().hasPrefix)
            guard isHTTP else { return proxy }
            try checkFitsBridge([proxy])
            return try ffiProxyUrl(text: proxy)
        }
    }
#endif
