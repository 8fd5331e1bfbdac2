#if os(Linux)
    import Foundation
    import XCTest

    @testable import CA2AResponse

    /// What the shared scenarios do not reach. The server is `keep_open` in `with_peer.py`.
    final class KeptConnectionTests: XCTestCase {
        private let transport = CurlTransport()
        private let testID = UUID().uuidString

        private func ask(_ action: String, isTask: Bool = true) throws -> TransportRequest {
            try TransportRequest(
                method: isTask ? "POST" : "GET",
                url: "\(TestPeer().details.keep_open_url.text)/\(testID)/\(action)", headers: [],
                body: isTask ? "task".data : nil, readLimit: 1000, isStreamed: false,
                isRepeatable: !isTask, attempt: Attempt())
        }

        /// The connection that each request has come on, ending with this one's.
        private func connections(over other: CurlTransport? = nil) async throws -> String {
            try await (other ?? transport).send(ask("list")).body.text
        }

        private func lastConnections(_ count: Int) async throws -> [Int?] {
            try await connections().split(separator: " ").suffix(count).map { Int($0) }
        }

        /// Each reply waits for its reader, and so has a connection of its own.
        private func openReplies(_ count: Int) async throws -> [any StreamingReply] {
            var replies: [any StreamingReply] = []
            for _ in 0..<count { replies.append(try await transport.open(ask("large"))) }
            return replies
        }

        private func finish(_ replies: some Sequence<any StreamingReply>) async throws {
            for reply in replies {
                while try await reply.read() != nil {}
            }
        }

        /// Waits until the server has this many of the test's connections open.
        private func awaitOpenConnections(_ count: Int) async throws {
            var open = ""
            for _ in 0..<1000 where open != "\(count)" {
                try await Task.sleep(for: .milliseconds(20))
                open = try await fetch(ask("count-open").url).body.text
            }
            XCTAssertEqual(open, "\(count)")
        }

        func testNoTaskTakesAConnectionThatARestartHasClosed() async throws {
            try await finish(openReplies(20))
            _ = try await fetch(ask("close-all").url)
            try await withThrowingTaskGroup(of: Int.self) { [transport] group in
                for _ in 0..<20 {
                    let task = try ask("list")
                    group.addTask { try await transport.send(task).status }
                }
                for try await status in group { XCTAssertEqual(status, 200) }
            }
        }

        func testAHandshakeGetsPastManyDeadConnectionsAndItsTaskFollowsIt() async throws {
            try await finish(openReplies(20))
            _ = try await transport.send(ask("hang-up-if-kept", isTask: false))
            let seen = try await lastConnections(2)
            XCTAssertEqual(seen, [20, 20])
        }

        func testATaskIsNotRepeatedOnAnotherKeptConnection() async throws {
            try await finish(openReplies(3))
            let task = try ask("hang-up")
            let error = try await failure(Interruption.self) { try await transport.send(task) }
            XCTAssertEqual(error, .maybeSent(.other))
            let requests = try await connections().split(separator: " ").count
            XCTAssertEqual(requests, 5)
        }

        func testASlowTaskFollowsItsHandshakeButNoneTakesAConnectionMuchOlderThanTheLastUsed()
            async throws
        {
            let replies = try await openReplies(3)
            try await finish(replies.dropLast())
            _ = try await transport.send(ask("list", isTask: false))
            try await Task.sleep(for: .milliseconds(600))
            let slow = try await transport.open(ask("large"))
            defer { slow.close() }
            try await finish(replies.suffix(1))
            let seen = try await lastConnections(3)
            XCTAssertEqual(seen, [0, 0, 2])
        }

        func testOnlySoManyConnectionsAreKept() async throws {
            try await finish(openReplies(66))
            try await awaitOpenConnections(64)
        }

        func testConnectionsCloseWithTheirTransportWhichAnOpenReplyOutlives() async throws {
            _ = try await connections(over: CurlTransport())
            let reply = try await CurlTransport().open(ask("large"))
            try await awaitOpenConnections(1)
            try await finish([reply])
            try await awaitOpenConnections(0)
        }

        func testConnectionsCloseAtTheEndOfTheirLifetime() async throws {
            let settings = CurlSettings(rootCertificates: nil, proxy: nil)
            let brief = CurlTransport(settings, CurlPool(lifetime: 0.1))
            _ = try await connections(over: brief)
            try await awaitOpenConnections(0)
            let seen = try await connections(over: brief)
            XCTAssertEqual(seen, "0 1")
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

        func testAHandshakeIsNotRepeatedAfterANewConnection() async throws {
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
