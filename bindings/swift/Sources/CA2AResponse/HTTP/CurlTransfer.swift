#if os(Linux)
    internal import CA2AResponseBridge
    internal import CA2AResponseCurl
    import Foundation

    /// One request. Once a ``CurlPool`` has started it, only that pool's thread touches it.
    final class CurlTransfer {
        private static let isInitialized = curl_global_init(Int(CURL_GLOBAL_SSL)) == CURLE_OK

        let request: TransportRequest
        let pipe: ReplyPipe
        let curl: UnsafeMutableRawPointer
        /// Nil until the transfer has ended.
        private(set) var result: Result<Void, Interruption>?
        private let settings: CurlSettings
        private let reuse: CurlReuse
        private var headers: UnsafeMutablePointer<curl_slist>?
        private var isAdded = false
        private var isPaused = false
        private var hasNewConnection = false
        private var wasConnectionUnfit = false
        /// Tracked because libcurl reports success if the connection closes among the headers.
        private var headersHaveEnded = false
        /// Set once the connection is made. An error's code alone cannot say that nothing left: a
        /// TLS renegotiation fails with the same code as a first handshake.
        private var maybeSent = false
        private var wasRepeatRefused = false

        init(_ request: TransportRequest, settings: CurlSettings, reuse: CurlReuse, pipe: ReplyPipe)
            throws
        {
            let unsent = Interruption.beforeSending(.connect)
            guard let proxy = try? settings.proxyForCurl() else {
                request.attempt.cause = .proxyUnreachable
                throw unsent
            }
            guard Self.isInitialized, let curl = curl_easy_init() else { throw unsent }
            self.request = request
            self.settings = settings
            self.reuse = reuse
            self.pipe = pipe
            self.curl = curl
            for line in headerLines {
                guard let longer = curl_slist_append(headers, line) else { throw unsent }
                headers = longer
            }
            let options =
                describeRequest() + attachCallbacks()
                + [ca2a_curl_set_pointer(curl, CURLOPT_PROXY, proxy)]
            guard options.allSatisfy({ $0 == CURLE_OK }) else { throw unsent }
        }

        deinit {
            curl_easy_cleanup(curl)
            curl_slist_free_all(headers)
        }

        /// Starts, resumes or gives up, as the reader of the pipe requires.
        func proceed(on multi: UnsafeMutableRawPointer?) {
            if pipe.isClosed {
                end(with: CURLE_ABORTED_BY_CALLBACK, on: multi)
            } else if !isAdded {
                isAdded = curl_multi_add_handle(multi, curl) == CURLM_OK
                if !isAdded { end(with: CURLE_FAILED_INIT, on: multi) }
            } else if isPaused && !pipe.isFull {
                isPaused = false
                let code = curl_easy_pause(curl, CURLPAUSE_CONT)
                if code != CURLE_OK { end(with: code, on: multi) }
            }
        }

        /// libcurl closes the connection unless the reply came to its clean end.
        func end(with code: CURLcode, on multi: UnsafeMutableRawPointer?) {
            if code == CURLE_OK { reuse.noteReply(to: request, on: curl) }
            curl_multi_remove_handle(multi, curl)
            isAdded = false
            if wasConnectionUnfit || mayRepeat(after: code) {
                wasConnectionUnfit = false
                return proceed(on: multi)
            }
            pipe.observe(with: nil)
            if code == CURLE_OK && headersHaveEnded {
                beginReply()
                result = .success(())
                return
            }
            let failure = CurlFailure(
                code: wasRepeatRefused ? CURLE_GOT_NOTHING : code, curl: curl,
                hasProxy: !(settings.proxy ?? "").isEmpty, maybeSent: maybeSent,
                hasReply: ca2a_curl_status(curl) != 0)
            request.attempt.cause = failure.cause
            result = .failure(failure.interruption)
        }

        /// libcurl gives up after five dead connections, and it may be keeping more.
        private func mayRepeat(after code: CURLcode) -> Bool {
            request.isRepeatable && maybeSent && !hasNewConnection && ca2a_curl_status(curl) == 0
                && [CURLE_SEND_ERROR, CURLE_RECV_ERROR, CURLE_GOT_NOTHING].contains(code)
        }

        /// In libcurl's notation `Name:` removes a header, and `Name;` sends an empty one.
        private var headerLines: [String] {
            ["Accept-Encoding: identity", "Expect:"]
                + request.headers.map { $1.isEmpty ? "\($0);" : "\($0): \($1)" }
        }

        private func describeRequest() -> [CURLcode] {
            var codes = [
                ca2a_curl_set_pointer(curl, CURLOPT_URL, request.url),
                ca2a_curl_set_pointer(curl, CURLOPT_HTTPHEADER, headers),
                ca2a_curl_set_pointer(curl, CURLOPT_NOPROXY, ""),
                ca2a_curl_set_long(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1),
                // Decodes every coding that libcurl knows, since a proxy may compress regardless.
                ca2a_curl_set_pointer(curl, CURLOPT_ACCEPT_ENCODING, ""),
                // HTTP/1.1 only, because libcurl sends a refused HTTP/2 stream again.
                ca2a_curl_set_long(curl, CURLOPT_HTTP_VERSION, Int(CURL_HTTP_VERSION_1_1)),
                ca2a_curl_set_long(curl, CURLOPT_NOSIGNAL, 1),
                ca2a_curl_set_long(curl, CURLOPT_MAXAGE_CONN, Int(CurlReuse.lifetime)),
            ]
            ca2a_curl_abandon_lookups(curl)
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

        private func attachCallbacks() -> [CURLcode] {
            let context = Unmanaged.passUnretained(self).toOpaque()
            return [
                ca2a_curl_set_pointer(curl, CURLOPT_SOCKOPTDATA, context),
                ca2a_curl_set_connect_gate(curl) { context, _, _ in
                    CurlTransfer.from(context)?.beginConnecting() ?? CURL_SOCKOPT_ERROR
                },
                ca2a_curl_set_pointer(curl, CURLOPT_PREREQDATA, context),
                ca2a_curl_set_send_gate(curl) { context, _, _, _, localPort in
                    CurlTransfer.from(context)?.beginSending(from: Int(localPort))
                        ?? CURL_PREREQFUNC_ABORT
                },
                ca2a_curl_set_pointer(curl, CURLOPT_HEADERDATA, context),
                ca2a_curl_set_sink(curl, CURLOPT_HEADERFUNCTION) { line, _, count, context in
                    CurlTransfer.from(context)?.noteHeaderLine(.init(start: line, count: count))
                    return count
                },
                ca2a_curl_set_pointer(curl, CURLOPT_WRITEDATA, context),
                ca2a_curl_set_sink(curl, CURLOPT_WRITEFUNCTION) { bytes, _, count, context in
                    CurlTransfer.from(context)?.appendToBody(.init(start: bytes, count: count)) ?? 0
                },
            ]
        }

        private static func from(_ context: UnsafeMutableRawPointer?) -> CurlTransfer? {
            context.map { Unmanaged<CurlTransfer>.fromOpaque($0).takeUnretainedValue() }
        }

        /// If a kept connection dies before any reply, libcurl starts over on another, and no
        /// option turns that off. Only a repeatable request is let through.
        private func beginConnecting() -> Int32 {
            hasNewConnection = true
            return refusesRepeat() ? CURL_SOCKOPT_ERROR : CURL_SOCKOPT_OK
        }

        private func refusesRepeat() -> Bool {
            if request.isRepeatable { maybeSent = false }
            wasRepeatRefused = maybeSent
            return wasRepeatRefused
        }

        /// If this aborts, libcurl closes the connection.
        private func beginSending(from localPort: Int) -> Int32 {
            if refusesRepeat() { return CURL_PREREQFUNC_ABORT }
            wasConnectionUnfit =
                !hasNewConnection && !reuse.isFit(localPort: localPort, for: request)
            guard !wasConnectionUnfit, request.attempt.maySend() else {
                return CURL_PREREQFUNC_ABORT
            }
            maybeSent = true
            return CURL_PREREQFUNC_OK
        }

        /// Each status line starts a new set of headers, since an interim reply may come first.
        /// Trailers arrive here too, and change nothing.
        private func noteHeaderLine(_ line: UnsafeRawBufferPointer) {
            if line.starts(with: "HTTP/".utf8) {
                headersHaveEnded = false
            } else if line.elementsEqual("\r\n".utf8) || line.elementsEqual("\n".utf8) {
                headersHaveEnded = true
                if ca2a_curl_status(curl) >= 200 { beginReply() }
            }
        }

        private func beginReply() {
            let contentType = ca2a_curl_content_type(curl).map { String(cString: $0) }
            pipe.begin(status: ca2a_curl_status(curl), contentType: contentType)
        }

        /// While paused, libcurl reads nothing, and holds what it has decompressed, up to 64 MiB.
        private func appendToBody(_ bytes: UnsafeRawBufferPointer) -> Int {
            // After a 101, the body starts with no final status.
            beginReply()
            isPaused = pipe.isFull
            if isPaused { return Int(CURL_WRITEFUNC_PAUSE) }
            pipe.append(Data(bytes))
            // Any other count than was given ends the transfer.
            return pipe.isClosed ? 0 : bytes.count
        }
    }
#endif
