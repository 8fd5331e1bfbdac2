#if os(Linux)
    internal import CA2AResponseBridge
    internal import CA2AResponseCurl
    import Foundation

    /// One request, on one thread.
    final class CurlTransfer {
        private static let isInitialized = curl_global_init(Int(CURL_GLOBAL_SSL)) == CURLE_OK

        private let request: TransportRequest
        private let settings: CurlSettings
        private let pipe: ReplyPipe
        private let curl = isInitialized ? curl_easy_init() : nil
        /// Tracked because libcurl reports success if the connection closes among the headers.
        private var headersHaveEnded = false
        /// Set once the connection is made. An error's code alone cannot say that nothing left: a
        /// TLS renegotiation fails with the same code as a first handshake.
        private var maybeSent = false
        private var wasRepeatRefused = false

        init(_ request: TransportRequest, settings: CurlSettings, pipe: ReplyPipe) {
            self.request = request
            self.settings = settings
            self.pipe = pipe
        }

        /// Uses `kept` if nothing has arrived on it, and else a new connection. After a whole reply,
        /// `keep` gets the connection.
        func perform(
            on kept: CurlConnection?, keep: (CurlConnection) -> Void
        ) -> Result<Void, Interruption> {
            let unsent = Result<Void, Interruption>.failure(.beforeSending(.connect))
            guard let curl else { return unsent }
            var headers: UnsafeMutablePointer<curl_slist>?
            defer {
                curl_easy_cleanup(curl)
                curl_slist_free_all(headers)
            }
            guard let proxy = try? settings.proxyForCurl() else {
                request.attempt.cause = .proxyUnreachable
                return unsent
            }
            for line in headerLines {
                guard let longer = curl_slist_append(headers, line) else { return unsent }
                headers = longer
            }
            let options =
                describeRequest(to: curl, headers: headers) + attachCallbacks(to: curl)
                + [ca2a_curl_set_pointer(curl, CURLOPT_PROXY, proxy)]
            guard options.allSatisfy({ $0 == CURLE_OK }) else { return unsent }

            guard let connection = kept?.isSilent == true ? kept : CurlConnection() else {
                return unsent
            }
            let code = withExtendedLifetime(self) {
                withoutSigpipe { connection.run(curl, untilClosed: pipe) }
            }
            if code == CURLE_OK && headersHaveEnded {
                if !pipe.isClosed && connection.isSilent { keep(connection) }
                beginReply()
                return .success(())
            }
            let failure = CurlFailure(
                code: wasRepeatRefused ? CURLE_GOT_NOTHING : code, curl: curl,
                hasProxy: !proxy.isEmpty, maybeSent: maybeSent,
                hasReply: ca2a_curl_status(curl) != 0)
            request.attempt.cause = failure.cause
            return .failure(failure.interruption)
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
                ca2a_curl_set_pointer(curl, CURLOPT_NOPROXY, ""),
                ca2a_curl_set_long(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1),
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
                ca2a_curl_set_pointer(curl, CURLOPT_SOCKOPTDATA, context),
                ca2a_curl_set_connect_gate(curl) { context, _, _ in
                    CurlTransfer.from(context)?.beginConnecting() ?? CURL_SOCKOPT_ERROR
                },
                ca2a_curl_set_pointer(curl, CURLOPT_PREREQDATA, context),
                ca2a_curl_set_send_gate(curl) { context, _, _, _, _ in
                    CurlTransfer.from(context)?.beginSending() ?? CURL_PREREQFUNC_ABORT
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

        /// If a kept connection dies before any reply, libcurl starts over on a new one, and no
        /// option turns that off. Only a handshake is let through.
        private func beginConnecting() -> Int32 {
            if request.isRepeatable { maybeSent = false }
            return refusesRepeat() ? CURL_SOCKOPT_ERROR : CURL_SOCKOPT_OK
        }

        private func refusesRepeat() -> Bool {
            wasRepeatRefused = maybeSent
            return wasRepeatRefused
        }

        private func beginSending() -> Int32 {
            guard !refusesRepeat(), request.attempt.maySend() else { return CURL_PREREQFUNC_ABORT }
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

        /// Blocks, where pausing would have libcurl buffer all that it has decompressed. Returning
        /// any other count than was given ends the transfer.
        private func appendToBody(_ bytes: UnsafeRawBufferPointer) -> Int {
            // After a 101, the body starts with no final status.
            beginReply()
            pipe.append(Data(bytes))
            pipe.waitForRoom()
            return pipe.isClosed ? 0 : bytes.count
        }
    }
#endif
