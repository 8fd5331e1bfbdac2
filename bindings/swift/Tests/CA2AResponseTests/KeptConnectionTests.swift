import Foundation
import XCTest

@testable import CA2AResponse

private func request(
    _ url: String, isTask: Bool = true, maxIdle: Duration = .seconds(30)
) -> TransportRequest {
    TransportRequest(
        method: isTask ? "POST" : "GET", url: url, headers: [], body: isTask ? "task".data : nil,
        readLimit: 100, isStreamed: false, isRepeatable: !isTask, maxConnectionIdle: maxIdle,
        attempt: Attempt())
}

/// Both transports keep their connections here.
final class IdleConnectionsTests: XCTestCase {
    private final class Line {
        let name: String
        let closed: Locked<[String]>

        init(name: String, closed: Locked<[String]>) {
            self.name = name
            self.closed = closed
        }

        deinit { closed.update { [name] in $0.append(name) } }
    }

    private let closed = Locked<[String]>([])
    private let agent = request("https://agent.example/a")

    private func keep(_ names: String..., in idle: IdleConnections<Line>) {
        for name in names {
            idle.keep(Line(name: name, closed: closed), after: agent, paused: .zero)
        }
    }

    func testTheLastUsedIsTakenFirstAndOnlyForItsServer() {
        let idle = IdleConnections<Line>()
        keep("first", "second", in: idle)
        for other in ["http://agent.example/a", "https://agent.example:1/a", "https://b.example/a"]
        {
            XCTAssertNil(idle.take(for: request(other)))
        }
        XCTAssertEqual(idle.take(for: request("https://agent.example/b?c"))?.name, "second")
        XCTAssertEqual(idle.take(for: agent)?.name, "first")
        XCTAssertNil(idle.take(for: agent))
    }

    func testOneThatHasIdledTooLongForARequestIsClosed() async throws {
        let idle = IdleConnections<Line>()
        keep("stale", in: idle)
        try await Task.sleep(for: .milliseconds(20))
        XCTAssertNil(idle.take(for: request(agent.url, maxIdle: .milliseconds(10))))
        XCTAssertEqual(closed.value, ["stale"])
    }

    func testTheOldestMakesRoomAndTheRestCloseWithTheirOwner() {
        do {
            let idle = IdleConnections<Line>(maxCount: 2)
            keep("first", "second", "third", in: idle)
            withExtendedLifetime(idle) { XCTAssertEqual(closed.value, ["first"]) }
        }
        XCTAssertEqual(closed.value.sorted(), ["first", "second", "third"])
    }

    func testEachClosesAtTheEndOfItsLifetime() async throws {
        let idle = IdleConnections<Line>(lifetime: .milliseconds(100))
        keep("first", in: idle)
        try await Task.sleep(for: .milliseconds(50))
        keep("second", in: idle)
        for _ in 0..<500 where closed.value.count < 2 {
            try await Task.sleep(for: .milliseconds(20))
        }
        withExtendedLifetime(idle) { XCTAssertEqual(closed.value, ["first", "second"]) }
    }
}

#if os(Linux)
    /// What the shared scenarios do not reach. The server is `keep_open` in `with_peer.py`.
    final class CurlConnectionTests: XCTestCase {
        private let transport = CurlTransport()
        private let testID = UUID().uuidString

        private func ask(_ action: String, isTask: Bool = true) throws -> TransportRequest {
            try request(
                "\(TestPeer().details.keep_open_url.text)/\(testID)/\(action)", isTask: isTask)
        }

        /// The connection that each request has come on, ending with this one's.
        private func connections(over other: CurlTransport? = nil) async throws -> String {
            try await (other ?? transport).send(ask("list")).body.text
        }

        func testATaskIsNotRepeatedWhenItsKeptConnectionDies() async throws {
            for action in ["hang-up", "reset"] {
                _ = try await connections()
                let task = try ask(action)
                let error = try await failure(Interruption.self) { try await transport.send(task) }
                XCTAssertEqual(error, .maybeSent(.other))
            }
            let seen = try await connections()
            XCTAssertEqual(seen, "0 0 1 1 2")
        }

        func testAHandshakeIsRepeatedOnlyOnce() async throws {
            _ = try await connections()
            let handshake = try ask("hang-up", isTask: false)
            _ = try await failure(Interruption.self) { try await transport.send(handshake) }
            let seen = try await connections()
            XCTAssertEqual(seen, "0 0 1 2")
        }

        func testAConnectionIsReplacedOnceACloseOrAStrayByteHasArrived() async throws {
            for action in ["close-later", "stray-later"] {
                _ = try await transport.send(ask(action))
                try await Task.sleep(for: .seconds(1))
            }
            let seen = try await connections()
            XCTAssertEqual(seen, "0 1 2")
        }

        func testAnOpenReplyHoldsUpNoOtherAndLeavingItEndsItsConnection() async throws {
            let stalled = try await transport.open(ask("stall"))
            _ = try await connections()
            stalled.close()
            try await Task.sleep(for: .milliseconds(100))
            let seen = try await connections()
            XCTAssertEqual(seen, "0 1 1")
        }

        func testTheTimeThatAReaderHeldAReplyUpCountsAsIdle() async throws {
            let reply = try await transport.open(ask("large"))
            try await Task.sleep(for: .seconds(2))
            while try await reply.read() != nil {}
            reply.close()
            let task = try request(ask("list").url, maxIdle: .milliseconds(500))
            let seen = try await transport.send(task).body.text
            XCTAssertEqual(seen, "0 1")
        }

        func testASigpipeWithinLibcurlDoesNotEndTheProcess() {
            let before = signal(SIGPIPE, SIG_DFL)
            defer { signal(SIGPIPE, before) }
            XCTAssertEqual(withoutSigpipe { raise(SIGPIPE) }, 0)
        }

        func testCopiesShareConnectionsAndOtherTransportsDoNot() async throws {
            _ = try await connections()
            _ = try await connections(over: CurlTransport())
            let seen = try await connections(over: transport)
            XCTAssertEqual(seen, "0 1 0")
        }
    }
#endif
