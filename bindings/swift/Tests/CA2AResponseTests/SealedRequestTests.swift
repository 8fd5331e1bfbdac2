import CA2AResponse
import Foundation
import XCTest

final class SealedRequestTests: XCTestCase {
    private struct Echo: Decodable {
        let method: String
        let query: String
        let sha256: String
    }

    private let transport = RecordingTransport()
    private let hold = UUID().uuidString

    private func client(at path: String = "") throws -> Client {
        try TestPeer().gatewayClient(at: path, transport: transport)
    }

    /// Returns once the app has seen its caller leave.
    private func awaitHangUp() async throws {
        let ended = SealedRequest(method: "GET", url: "/ended/\(hold)")
        _ = try await TestPeer().gatewayClient()
            .sendSealedRequest("agent", request: ended, timeout: .seconds(120))
    }

    func testARequestArrivesWholeAndItsResponseSaysWhoMadeIt() async throws {
        let request = SealedRequest(
            method: "PUT", url: "/echo?q=%C3%A9&q=2",
            headers: [("X-Tag", "b"), ("x-name", "café ÿ"), ("X-Tag", "a")],
            body: Data(repeating: 7, count: 5_000_000))
        let response = try await client().sendSealedRequest("agent", request: request)
        XCTAssertEqual(response.status, 200)
        XCTAssertEqual(response.assurance, .pinned)
        XCTAssertEqual(response.peerKey, try TestPeer().details.gateway.channel_key.text)
        XCTAssertNil(response.measurement)
        XCTAssertEqual(
            response.headers.map { "\($0.name): \($0.value)" }.filter { $0.hasPrefix("x-") },
            ["x-tag: b", "x-name: café ÿ", "x-tag: a"])
        XCTAssertEqual([response.header("X-TAG"), response.header("x-absent")], ["b", nil])
        XCTAssertNil(response.body.accepted)

        let seen = try await JSONDecoder().decode(Echo.self, from: response.text().data)
        XCTAssertEqual([seen.method, seen.query], ["PUT", "q=%C3%A9&q=2"])
        XCTAssertEqual(
            seen.sha256, "ceff544f043263133610e51a0a4df2f055d9148868025210317feb39c9c0d411")
        XCTAssertEqual(response.body.accepted?.requestSHA256, response.requestSHA256)
    }

    func testNothingPrivateIsPrinted() async throws {
        let request = SealedRequest(
            method: "POST", url: "/echo?private", headers: [("x-private", "private")],
            body: "private")
        let response = try await client().sendSealedRequest("agent", request: request)
        let printed = everyRendering(of: [request, response, response.body] as [Any])
        XCTAssertFalse(printed.contains("private") || printed.contains("POST"), printed)
    }

    func testAnErrorOrARedirectIsAResponseAndOneHandshakeServesThemAll() async throws {
        let client = try client()
        for status in [404, 500] {
            let response = try await client.get("/status/\(status)")
            let text = try await response.text()
            XCTAssertEqual("\(response.status) \(text)", "\(status) the app's own words")
        }
        let redirect = try await client.get("/redirect")
        XCTAssertEqual(redirect.status, 307)
        XCTAssertEqual(redirect.header("Location"), "/echo")
        XCTAssertEqual(transport.requests.value.map(\.method), ["GET", "POST", "POST", "POST"])
    }

    func testPiecesArriveAsTheAppMakesThem() async throws {
        let client = try client()
        var pieces: [String] = []
        for try await piece in try await client.get("/hold/\(hold)").body {
            pieces.append(piece.text)
            _ = try await client.get("/release/\(hold)")
        }
        XCTAssertEqual(pieces, ["before", "after"])
    }

    func testALargeBodyIsReadWholeUpToTheLimit() async throws {
        let body = try await client().get("/large").readBody(maxBytes: 6_000_000)
        XCTAssertEqual(body, (0..<60).reduce(Data()) { $0 + Data(repeating: $1, count: 100_000) })
        let response = try await client().get("/large")
        let error = try await failure(UnauthenticatedReply.self) {
            try await response.readBody(maxBytes: 5_999_999)
        }
        XCTAssertEqual(error.reason, .tooLarge)
        withExtendedLifetime(response) { XCTAssertEqual(transport.openReplies, 0) }
    }

    func testAnAppThatRaisesIsADenialBeforeOrAfterItsResponseBegan() async throws {
        let early = try await failure(Denied.self) { try await client().get("/fail") }
        let response = try await client().get("/fail-midway")
        let late = try await failure(Denied.self) { try await response.text() }
        for denied in [early, late] {
            XCTAssertEqual(denied.code, "HANDLER_FAILED")
            XCTAssertEqual(denied.stage, .handler)
            XCTAssertFalse(denied.bodyBytes.text.contains("secret"))
        }
        withExtendedLifetime(response) { XCTAssertEqual(transport.openReplies, 0) }
    }

    func testABodyThatIsNotWholeIsNeverASuccess() async throws {
        let faulty = try client(at: "/faulty")
        let whole = try await faulty.get("/whole").text()
        XCTAssertEqual(whole, "one")
        for (path, reason) in [
            "/cut": "connection_lost", "/broken": "connection_lost", "/forged": "bad_mac",
        ] {
            let response = try await faulty.get(path)
            let error = try await failure((any CallError).self) { try await response.text() }
            XCTAssertEqual(error.anyReason?.rawValue, reason, path)
        }
        let stalled = SealedRequest(method: "GET", url: "/stalled")
        let lost = try await failure(LostReply.self) {
            try await faulty.sendSealedRequest("agent", request: stalled, idleTimeout: .seconds(1))
                .text()
        }
        XCTAssertEqual(lost.reason, .timeout)
        XCTAssertEqual(transport.openReplies, 0)
    }

    func testAWholeURLMaySpellTheClientsAnotherWay() async throws {
        let (faulty, origin) = try (client(at: "/faulty"), TestPeer().details.gateway.url.text)
        let respelled = origin.replacing("http://127.0.0.1:", with: "HTTP://0X7F.1:0")
        let text = try await faulty.get("\(respelled)/%66aulty/whole").text()
        let expected = try await faulty.get("/whole").text()
        XCTAssertEqual(text, expected)
    }

    func testAWholeURLMustBeAtOrBelowTheClients() async throws {
        let (faulty, origin) = try (client(at: "/faulty/"), TestPeer().details.gateway.url.text)
        for url in [
            "http://other.invalid/faulty/whole", "\(origin)/whole", "\(origin)/faultyx/whole",
            "whole", "",
        ] {
            try await assertNotSent(.invalidURL) { try await faulty.get(url) }
        }
        XCTAssertEqual(transport.requests.value.count, 0)
        let whole = try await faulty.get("\(origin)/faulty/whole#fragment").text()
        XCTAssertEqual(whole, "one")
    }

    func testARequestThatMayHaveRunIsNotSentAgain() async throws {
        let (client, request) = try (client(), SealedRequest(method: "POST", url: "/fail"))
        for _ in 0..<2 {
            _ = try await failure(Denied.self) {
                try await client.sendSealedRequest("agent", request: request)
            }
        }
        XCTAssertEqual(transport.requests.value.filter { $0.method == "POST" }.count, 1)
    }

    func testBadArgumentsSendNothing() async throws {
        let huge = String(repeating: "a", count: 5 << 20)
        for (value, reason) in [("\u{100}", Reason.invalidInput), (huge, .tooLarge)] {
            let request = SealedRequest(method: "GET", url: "/", headers: [("x-name", value)])
            try await assertNotSent(reason) {
                try await client().sendSealedRequest("agent", request: request)
            }
        }
        let released = ClosureTransport { [transport] in try await transport.send($0) }
        try await assertNotSent(.invalidInput) {
            try await TestPeer().gatewayClient(transport: released).get("/echo")
        }
        XCTAssertEqual(transport.requests.value.count, 0)
    }

    func testDroppingAnUnreadResponseClosesTheConnection() async throws {
        _ = try await client().get("/hold/\(hold)")
        try await awaitHangUp()
    }

    func testLeavingTheBodyClosesTheConnectionWhileTheResponseIsStillHeld() async throws {
        let response = try await client().get("/hold/\(hold)")
        _ = try await response.body.first { _ in true }
        try await awaitHangUp()
        let error = try await failure(UnauthenticatedReply.self) { try await response.text() }
        XCTAssertEqual(error.reason, .alreadyUsed)
    }

    func testAClosedResponsesBodyIsLost() async throws {
        let response = try await client().get("/hold/\(hold)")
        response.close()
        try await awaitHangUp()
        _ = try await failure(LostReply.self) { try await response.text() }
    }

    func testAResponseThatIsHeldAndNeverReadIsClosedAtItsDeadline() async throws {
        let request = SealedRequest(method: "GET", url: "/hold/\(hold)")
        let response = try await client()
            .sendSealedRequest("agent", request: request, timeout: .seconds(5))
        try await awaitHangUp()
        let lost = try await failure(LostReply.self) { try await response.text() }
        XCTAssertEqual(lost.reason, .timeout)
    }

    func testOnCancelHearsOnceOfACancellationUnlessTheBodyHadEnded() async throws {
        func outcomes(
            _ url: String, _ use: @escaping @Sendable (SealedResponse) async throws -> Void
        ) async throws -> [Reason?] {
            let (client, reasons) = try (client(), Locked<[Reason?]>([]))
            let call = Task {
                let response = try await client.sendSealedRequest(
                    "agent", request: SealedRequest(method: "GET", url: url),
                    onCancel: { error in reasons.update { $0 += [(error as? LostReply)?.reason] } })
                try await use(response)
                try Task.checkCancellation()
            }
            _ = try await failure(CancellationError.self) { try await call.value }
            XCTAssertEqual(transport.openReplies, 0)
            return reasons.value
        }
        let unread = try await outcomes("/hold/\(hold)") { _ in cancelThisTask() }
        let reading = try await outcomes("/hold/\(hold)") { response in
            for try await _ in response.body { cancelThisTask() }
        }
        let ended = try await outcomes("/echo") { response in
            _ = try await response.text()
            cancelThisTask()
        }
        XCTAssertEqual([unread, reading, ended], [[.cancelled], [.cancelled], []])
    }
}

private func cancelThisTask() { withUnsafeCurrentTask { $0?.cancel() } }

extension Client {
    fileprivate func get(_ url: String) async throws -> SealedResponse {
        try await sendSealedRequest("agent", request: SealedRequest(method: "GET", url: url))
    }
}

extension SealedResponse {
    fileprivate func text() async throws -> String { try await readBody(maxBytes: 1000).text }
}
