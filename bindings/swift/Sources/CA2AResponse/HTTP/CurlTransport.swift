#if os(Linux)
    internal import CA2AResponseCurl
    import Foundation
    import Synchronization

    /// The default transport on Linux, where a malformed reply can crash URLSession. Each request
    /// has a thread and a connection of its own, so libcurl has no dead connection to retry.
    public struct CurlTransport: Transport {
        fileprivate let rootCertificates: String?
        fileprivate let proxy: String?

        /// - Parameters:
        ///   - rootCertificates: PEM certificates to trust instead of the system's.
        ///   - proxy: A proxy's URL. The environment's proxy settings are never read.
        public init(rootCertificates: String? = nil, proxy: String? = nil) {
            self.rootCertificates = rootCertificates
            self.proxy = proxy
        }

        /// Makes the request once, or throws an ``Interruption``.
        public func send(_ request: TransportRequest) async throws -> TransportReply {
            let transfer = Transfer(request, settings: self)
            return try await withTaskCancellationHandler {
                try await withCheckedThrowingContinuation { continuation in
                    Thread.detachNewThread {
                        continuation.resume(with: Result { try transfer.perform() })
                    }
                }
            } onCancel: {
                transfer.isCancelled.store(true, ordering: .relaxed)
            }
        }
    }

    extension CurlTransport: Redacted {
        /// The name alone. A proxy's URL may hold a password.
        public var description: String { "CurlTransport" }
    }

    /// All but `isCancelled` belongs to the thread that calls `perform`.
    private final class Transfer: @unchecked Sendable {
        private static let isInitialized = curl_global_init(Int(CURL_GLOBAL_SSL)) == CURLE_OK

        let isCancelled = Atomic(false)
        private let request: TransportRequest
        private let settings: CurlTransport
        private var body = Data()
        /// Tracked because libcurl reports success if the connection closes among the headers.
        private var headersHaveEnded = false

        init(_ request: TransportRequest, settings: CurlTransport) {
            self.request = request
            self.settings = settings
        }

        func perform() throws(Interruption) -> TransportReply {
            guard Self.isInitialized, let curl = curl_easy_init() else {
                throw .beforeSending(.connect)
            }
            var headers: UnsafeMutablePointer<curl_slist>?
            defer {
                curl_easy_cleanup(curl)
                curl_slist_free_all(headers)
            }
            for line in headerLines {
                guard let longer = curl_slist_append(headers, line) else {
                    throw .beforeSending(.connect)
                }
                headers = longer
            }
            let options = describeRequest(to: curl, headers: headers) + attachCallbacks(to: curl)
            guard options.allSatisfy({ $0 == CURLE_OK }) else { throw .beforeSending(.connect) }

            let code = curl_easy_perform(curl)
            if (code == CURLE_OK && headersHaveEnded) || body.count == request.readLimit {
                return TransportReply(status: ca2a_curl_status(curl), body: body)
            }
            // The code alone cannot say that nothing left: a TLS renegotiation can fail after the
            // request was sent, with the same code as a first handshake.
            throw Interruption(code, anythingSent: ca2a_curl_request_bytes(curl) != 0)
        }

        /// In libcurl's notation `Name:` removes a header, and `Name;` sends an empty one.
        private var headerLines: [String] {
            ["Accept-Encoding: identity", "Expect:"]
                + request.headers.map { $1.isEmpty ? "\($0);" : "\($0): \($1)" }
        }

        private func describeRequest(
            to curl: UnsafeMutableRawPointer, headers: UnsafeMutablePointer<curl_slist>?
        ) -> [CURLcode] {
            var codes = [
                ca2a_curl_set_pointer(curl, CURLOPT_URL, request.url),
                ca2a_curl_set_pointer(curl, CURLOPT_HTTPHEADER, headers),
                ca2a_curl_set_pointer(curl, CURLOPT_PROXY, settings.proxy ?? ""),
                ca2a_curl_set_pointer(curl, CURLOPT_NOPROXY, ""),
                // Decodes every coding that libcurl knows, since a proxy may compress regardless.
                ca2a_curl_set_pointer(curl, CURLOPT_ACCEPT_ENCODING, ""),
                // HTTP/1.1 only, because libcurl sends a refused HTTP/2 stream again.
                ca2a_curl_set_long(curl, CURLOPT_HTTP_VERSION, Int(CURL_HTTP_VERSION_1_1)),
                ca2a_curl_set_long(curl, CURLOPT_NOSIGNAL, 1),
            ]
            if let roots = settings.rootCertificates {
                codes.append(ca2a_curl_set_roots(curl, roots, roots.utf8.count))
                codes.append(ca2a_curl_set_pointer(curl, CURLOPT_CAPATH, nil))
            }
            request.body?.withUnsafeBytes { (body: UnsafeRawBufferPointer) in
                codes.append(ca2a_curl_set_long(curl, CURLOPT_POSTFIELDSIZE, body.count))
                codes.append(ca2a_curl_set_pointer(curl, CURLOPT_COPYPOSTFIELDS, body.baseAddress))
            }
            return codes
        }

        private func attachCallbacks(to curl: UnsafeMutableRawPointer) -> [CURLcode] {
            let context = Unmanaged.passUnretained(self).toOpaque()
            return [
                ca2a_curl_set_pointer(curl, CURLOPT_HEADERDATA, context),
                ca2a_curl_set_sink(curl, CURLOPT_HEADERFUNCTION) { line, _, count, context in
                    Transfer.from(context)?.noteHeaderLine(.init(start: line, count: count))
                    return count
                },
                ca2a_curl_set_pointer(curl, CURLOPT_WRITEDATA, context),
                ca2a_curl_set_sink(curl, CURLOPT_WRITEFUNCTION) { bytes, _, count, context in
                    Transfer.from(context)?.appendToBody(.init(start: bytes, count: count)) ?? 0
                },
                ca2a_curl_set_long(curl, CURLOPT_NOPROGRESS, 0),
                ca2a_curl_set_pointer(curl, CURLOPT_XFERINFODATA, context),
                ca2a_curl_set_progress(curl) { context, _, _, _, _ in
                    Transfer.from(context)?.isCancelled.load(ordering: .relaxed) == false ? 0 : 1
                },
            ]
        }

        private static func from(_ context: UnsafeMutableRawPointer?) -> Transfer? {
            context.map { Unmanaged<Transfer>.fromOpaque($0).takeUnretainedValue() }
        }

        /// Each status line starts a new set of headers: a proxy's or an interim reply may come
        /// first. Trailers arrive here too, and change nothing.
        private func noteHeaderLine(_ line: UnsafeRawBufferPointer) {
            if line.starts(with: "HTTP/".utf8) {
                headersHaveEnded = false
            } else if line.elementsEqual("\r\n".utf8) || line.elementsEqual("\n".utf8) {
                headersHaveEnded = true
            }
        }

        /// Returning any other count than was given ends the transfer.
        private func appendToBody(_ bytes: UnsafeRawBufferPointer) -> Int {
            body.append(contentsOf: bytes.prefix(request.readLimit - body.count))
            return body.count < request.readLimit ? bytes.count : 0
        }
    }

    extension Interruption {
        fileprivate init(_ code: CURLcode, anythingSent: Bool) {
            let fault: Fault =
                switch code {
                case CURLE_URL_MALFORMAT, CURLE_COULDNT_RESOLVE_PROXY, CURLE_COULDNT_RESOLVE_HOST,
                    CURLE_COULDNT_CONNECT:
                    .connect
                case CURLE_SSL_CONNECT_ERROR, CURLE_PEER_FAILED_VERIFICATION,
                    CURLE_SSL_CACERT_BADFILE:
                    .tls
                case CURLE_ABORTED_BY_CALLBACK:
                    .cancelled
                default:
                    .other
                }
            let isUnsent = (fault == .connect || fault == .tls) && !anythingSent
            self = isUnsent ? .beforeSending(fault) : .maybeSent(fault)
        }
    }
#endif
