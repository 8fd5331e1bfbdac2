import CA2AResponse
import Foundation
import XCTest

private let acceptance = #"{"accepted":true}"#.data

private func exchange(timeout: Duration = .seconds(300)) throws -> (PendingResponse, Responder) {
    let key = try ChannelKey.generate()
    let pending = try PendingResponse(
        peer: .unattested(key.publicKey), message: #"{"ask":"unverified-text"}"#.data,
        timeout: timeout)
    return (pending, try key.receive(pending.requestBytes))
}

final class ExchangeTests: XCTestCase {
    func testSixteenThreadsGetOneSuccess() throws {
        for _ in 0..<20 {
            let (pending, responder) = try exchange()
            let replies = race(threads: 16) { try responder.accept(acceptance) }
                .compactMap { try? $0.get() }
            XCTAssertEqual(replies.count, 1)
            let reply = try XCTUnwrap(replies.first)
            let results = race(threads: 16) {
                try pending.verify(status: reply.status, body: reply.bytes)
            }
            XCTAssertEqual(results.compactMap { try? $0.get() }.count, 1)
        }
    }

    func testDecodingLeavesEquivalentKeysInTheBytes() throws {
        struct Body: Decodable { let accepted: Bool }
        let (pending, responder) = try exchange()
        let body = "{\"accepted\":true,\"e\u{301}\":1,\"\u{e9}\":2}".data
        let accepted = try pending.verify(status: 200, body: responder.accept(body).bytes)
        XCTAssertTrue(try accepted.body(as: Body.self).accepted)
        XCTAssertEqual(accepted.bodyBytes, body)
    }

    func testADenialsDetailDecodes() async throws {
        let (pending, responder) = try exchange()
        XCTAssertEqual(try responder.unverifiedMessage(), ["ask": "unverified-text"])
        let reply = try responder.deny(status: 429, error: #"{"detail":{"wait":3}}"#.data)
        let denied = try await failure(Denied.self) {
            try pending.verify(status: 429, body: reply.bytes)
        }
        XCTAssertEqual(try denied.detail(as: [String: Int].self), ["wait": 3])
    }

    func testAbandoningSaysWhatIsKnownAndUsesItUp() throws {
        let (pending, _) = try exchange()
        XCTAssertEqual((pending.abandon() as? LostReply)?.reason, .connectionLost)
        XCTAssertEqual(pending.abandon().anyReason, .alreadyUsed)
        let unsent = try exchange().0.abandon(.beforeSending(.connect))
        XCTAssertEqual((unsent as? NotSent)?.reason, .connectionFailed)
    }

    func testASliceOfDataIsReadFromItsOwnStart() throws {
        XCTAssertEqual(try canonicalize("xx[ 1 ]xx".data.dropFirst(2).dropLast(2)), "[1]".data)
    }

    func testInvalidJSONNamesItsPath() async throws {
        let error = try await failure(InvalidJSON.self) { try canonicalize(#"{"a":[1.5]}"#.data) }
        XCTAssertEqual(error.reason, .notAnInteger)
        XCTAssertEqual(error.path, "$.a[0]")
    }

    func testExtremeDurationsAreRefused() async throws {
        let endless = Duration.seconds(Int64.max) * 8
        for timeout in [.zero, .seconds(-1), .seconds(301), endless, .zero - endless] {
            try await assertNotSent(.invalidInput) { try exchange(timeout: timeout) }
            try await assertNotSent(.invalidInput) {
                try Handshake(trust: .unattested(), maxAge: timeout)
            }
        }
    }

    func testAStatusOutOfRangeIsNotTruncated() async throws {
        for status in [65536 + 200, -1, .max, .min] {
            let (pending, responder) = try exchange()
            let refusal = try await failure(InvalidReply.self) {
                try responder.deny(status: status, error: "{}".data)
            }
            XCTAssertEqual(refusal.reason, .badStatus)
            let error = try await failure(UnauthenticatedReply.self) {
                try pending.verify(status: status, body: responder.accept(acceptance).bytes)
            }
            XCTAssertEqual(error.reason, .badStatus)
        }
    }

    func testInputPastTwoGibibytesIsRefused() async throws {
        // Never written to, so it takes no memory.
        let huge = Data(count: Int(Int32.max) + 1)
        let json = try await failure(InvalidJSON.self) { try canonicalize(huge) }
        XCTAssertEqual(json.reason, .tooLarge)
        let reply = try await failure(UnauthenticatedReply.self) {
            try exchange().0.verify(status: 200, body: huge)
        }
        XCTAssertEqual(reply.reason, .tooLarge)
        try await assertInvalidInput(.tooLarge) { try SigningKey.generate().sign(huge) }
        try await assertNotSent(.tooLarge) {
            try await TestPeer().client().sendTask("read", payload: huge)
        }
        try await assertInvalidInput(.invalidKey) { try SigningKey(parsing: huge) }
        try await assertInvalidInput(.tooLarge) { try Chain(json: huge) }
        try await assertInvalidInput(.invalidPolicy) { try Trust.fromPolicy(huge) }
        try await assertInvalidInput(.tooLarge) {
            try Peer.unattested(String(repeating: "0", count: 5 << 20))
        }
    }

    func testAResponderPrintsNoUnverifiedText() throws {
        XCTAssertFalse(everyRendering(of: try exchange().1).contains("bytes"))
    }

    func testEveryReasonOfTheCoreHasAName() throws {
        func codes(_ file: String, _ pattern: Regex<(Substring, Substring)>) throws -> Set<
            Substring
        > {
            let source = try Data(contentsOf: repository.appending(path: file)).text
            return Set(source.matches(of: pattern).map(\.1))
        }
        let core = try codes("core/src/failure.rs", #/ = "(\w+)",/#)
        let named = try codes("bindings/swift/Sources/CA2AResponse/Reason.swift", #/"(\w+)"/#)
        XCTAssertFalse(core.isEmpty)
        XCTAssertEqual(core.subtracting(named), [])
    }
}
