#if os(Linux)
    internal import CA2AResponseBridge
    internal import CA2AResponseCurl
    import Foundation

    /// The checks of a kept connection that libcurl lacks. Only its pool's thread touches it.
    final class CurlReuse: @unchecked Sendable {
        static let lifetime = ffiConstants().idleConnectionLifetime
        /// Connections whose last replies are this close together count as equally fresh.
        private static let freshnessMargin = Duration.milliseconds(500)

        private struct Reply {
            let origin: [Substring]
            /// This is how libcurl names the connection to a callback.
            let localPort: Int
            let socket: curl_socket_t
            let end = ContinuousClock.now
        }

        /// The last one on each connection, in order of time.
        private var replies: [Reply] = []

        /// For a transfer that has ended cleanly, and is still on its multi handle.
        func noteReply(to request: TransportRequest, on curl: UnsafeMutableRawPointer) {
            let reply = Reply(
                origin: request.origin, localPort: ca2a_curl_get_long(curl, CURLINFO_LOCAL_PORT),
                socket: ca2a_curl_socket(curl))
            guard reply.socket != CURL_SOCKET_BAD else { return }
            let expired = reply.end - .seconds(Self.lifetime)
            replies.removeAll { $0.socket == reply.socket || $0.end < expired }
            replies.append(reply)
        }

        /// Whether the kept connection with this local port may carry `request`.
        func isFit(localPort: Int, for request: TransportRequest) -> Bool {
            let origin = request.origin
            let ofServer = replies.filter { $0.origin == origin }
            guard let kept = ofServer.last(where: { $0.localPort == localPort }),
                let latest = ofServer.last
            else { return false }
            // libcurl offers its oldest connection first, which the server may be about to close.
            guard request.isRepeatable || latest.end - kept.end <= Self.freshnessMargin else {
                return false
            }
            // libcurl 7.88 takes TLS's closing message for a sign of life.
            var watched = pollfd(fd: kept.socket, events: Int16(POLLIN), revents: 0)
            return poll(&watched, 1, 0) == 0
        }
    }

    extension TransportRequest {
        /// The scheme and the authority, as the core has spelled them.
        fileprivate var origin: [Substring] { Array(url.split(separator: "/").prefix(2)) }
    }
#endif
