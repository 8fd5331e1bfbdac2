#if os(Linux)
    internal import CA2AResponseBridge
    import Foundation

    /// The default transport on Linux, where a malformed reply can crash URLSession. One thread
    /// serves its open requests. Connections are kept between requests, and shared by this value's
    /// copies; they close when the last copy is dropped.
    ///
    /// It speaks HTTP/1.1, and uses no cookies or cache. A proxy's port is 80 for `http://`, unless
    /// its URL names one. A compressed reply is decoded, and the size limits apply to the decoded
    /// bytes. While reading is paused, libcurl holds what it has already decompressed. If that
    /// passes 64 MiB, the call is lost.
    ///
    /// With a libcurl older than 7.87, a call that gives up during a name lookup delays this
    /// transport's other calls until the lookup ends. Their timeouts still hold.
    public struct CurlTransport: StreamingTransport {
        private let settings: CurlSettings
        private let pool: CurlPool
        private let reuse = CurlReuse()

        /// - Parameters:
        ///   - rootCertificates: PEM certificates to trust instead of the system's.
        ///   - proxy: A proxy's URL. The environment's proxy settings are never read.
        public init(rootCertificates: String? = nil, proxy: String? = nil) {
            self.init(CurlSettings(rootCertificates: rootCertificates, proxy: proxy), CurlPool())
        }

        init(_ settings: CurlSettings, _ pool: CurlPool) {
            self.settings = settings
            self.pool = pool
        }

        /// Makes the request once, or throws an ``Interruption``. Reading pauses while 256 KiB
        /// are unread, and ends when the reply is closed or dropped.
        public func open(_ request: TransportRequest) async throws -> any StreamingReply {
            let pipe = ReplyPipe(capacity: 256 << 10)
            try pool.start(CurlTransfer(request, settings: settings, reuse: reuse, pipe: pipe))
            defer { withExtendedLifetime(pool) {} }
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
