#if os(Linux)
    import CA2AResponse
    import Foundation
    import XCTest

    final class TransportTests: XCTestCase {
        /// Makes the handshake with the reference, then has the task answered with these bytes.
        private func send(
            answeredWith reply: String, over transport: any Transport = CurlTransport()
        ) async throws -> Accepted {
            let peer = try TestPeer()
            let hex = reply.utf8.map { String(format: "%02x", $0) }.joined()
            let base = "\(peer.details.echo_url.text)/\(hex)"
            let offers = ClosureTransport { request in
                guard request.method == "GET" else {
                    return try await transport.send(request)
                }
                let offer = try await fetch(request.url.replacing(base, with: peer.url))
                return TransportReply(status: offer.status, body: offer.body)
            }
            return try await peer.client(url: base, transport: offers).sendTask("read")
        }

        /// These and the bare challenge are what crashes Linux's URLSession.
        func testBrokenHeadersAreLost() async throws {
            for ending in ["", "A: b", "A: b\r\n", "Content-Length: \(Int64.max)\r\n\r\n{}"] {
                let error = try await failure(LostReply.self) {
                    try await send(answeredWith: "HTTP/1.1 200 OK\r\n" + ending)
                }
                XCTAssertEqual(error.reason, .connectionLost)
            }
        }

        func testABareChallengeIsAReplyLikeAnyOther() async throws {
            let error = try await failure(UnauthenticatedReply.self) {
                try await send(answeredWith: "HTTP/1.1 401 No\r\nWWW-Authenticate: Basic\r\n\r\n{}")
            }
            XCTAssertEqual(error.reason, .malformedReply)
            XCTAssertEqual(error.unverifiedStatus, 401)
        }

        func testURLSessionKeepsTheBodyOfAChallenge() async throws {
            for scheme in ["Basic", "Digest", "Bearer"] {
                let reply = "HTTP/1.1 401 No\r\nWWW-Authenticate: \(scheme) realm=\"a\"\r\n\r\n{}"
                let error = try await failure(UnauthenticatedReply.self) {
                    try await send(answeredWith: reply, over: URLSessionTransport())
                }
                // Without its body, the reply would be invalid JSON.
                XCTAssertEqual(error.reason, .malformedReply)
            }
        }

        func testInterimRepliesAndTrailersArePassedOver() async throws {
            let interim = "HTTP/1.1 100 Continue\r\n\r\n"
            let final =
                "HTTP/1.1 502 No\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\nA: b\r\n\r\n"
            let error = try await failure(UnauthenticatedReply.self) {
                try await send(answeredWith: interim + final)
            }
            XCTAssertEqual(error.unverifiedStatus, 502)
            _ = try await failure(LostReply.self) {
                try await send(answeredWith: interim + "HTTP/1.1 200 OK\r\n")
            }
        }

        func testOwnRootsReplaceTheSystems() async throws {
            let peer = try TestPeer()
            let opened = try await fetch(
                peer.details.control_url.text + "/scenarios/swift-roots/https", body: "{}".data)
            let url = try JSON(parsing: opened.body).client.url.text
            func connect(roots: String?) async throws -> Peer {
                try await peer.client(url: url, transport: CurlTransport(rootCertificates: roots))
                    .connect()
            }
            _ = try await connect(roots: nil)
            for roots in [peer.details.other_ca_pem.text, "", "not PEM"] {
                let error = try await assertNotSent(.connectionFailed) {
                    try await connect(roots: roots)
                }
                XCTAssertTrue(error.description.contains("certificate"), error.description)
            }
        }

        func testAProxyCarriesTheRequest() async throws {
            let peer = try TestPeer()
            // The reference has no such path, so only the proxy's own 418 shows that it was asked.
            let teapot = "HTTP/1.1 418 Proxy\r\n\r\n".utf8.map { String(format: "%02x", $0) }
                .joined()
            let transport = CurlTransport(proxy: peer.details.echo_url.text)
            let error = try await assertNotSent(.handshakeFailed) {
                try await peer.client(url: "\(peer.url)/\(teapot)", transport: transport).connect()
            }
            XCTAssertTrue(error.description.contains("418"), error.description)
        }
    }
#endif
