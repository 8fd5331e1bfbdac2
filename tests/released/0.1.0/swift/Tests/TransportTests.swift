import CA2AResponse
import Foundation
import XCTest

final class TransportTests: XCTestCase {
    /// A call in which `answer` stands in for the agent on requests of one method.
    private func answering(
        _ method: String,
        _ answer: @escaping @Sendable (TransportRequest) async throws -> TransportReply
    ) async throws -> Accepted {
        let transport = ClosureTransport { request in
            try await request.method == method ? answer(request) : DefaultTransport().send(request)
        }
        return try await Caller().client(over: transport).sendTask("read")
    }

    #if os(Linux)
        func testCurlTrustsTheRootsThatItIsGivenAndGoesThroughTheProxy() async throws {
            let caller = try await Caller()
            let trusting: DefaultTransport = try CurlTransport(
                rootCertificates: env("TLS_ROOTS"), proxy: nil)
            same(
                try await caller.client(of: "TLS", over: trusting).sendTask("read").outcome,
                .accepted)
            let proxied = try CurlTransport(proxy: env("CLOSED_URL"))
            try await notSent(.connectionFailed) {
                try await caller.client(over: proxied).sendTask("read")
            }
        }
    #endif

    func testTheDefaultTransportSaysWhyNothingLeft() async throws {
        let (caller, interruptions) = try await (Caller(), Log<Interruption>())
        let watching = ClosureTransport { request in
            do {
                return try await DefaultTransport().send(request)
            } catch let interruption as Interruption {
                interruptions.add(interruption)
                throw interruption
            }
        }
        for agent in ["CLOSED", "TLS"] {
            try await notSent(.connectionFailed) {
                try await caller.client(of: agent, over: watching).sendTask("read")
            }
        }
        same(
            interruptions.values.map { label(of: $0) },
            ["before sending: connect", "before sending: tls"])
    }

    func testGivesATransportEachRequest() async throws {
        let (caller, url, log) = try await (Caller(), env("AGENT_URL"), Log<TransportRequest>())
        let recording = ClosureTransport { request in
            log.add(request)
            return try await DefaultTransport().send(request)
        }
        let client = try Client(
            url: url, identity: caller.identity, trust: caller.pinned,
            headers: ["authorization": "token"], transport: recording)
        _ = try await client.sendTask("read")
        let (get, post) = try (XCTUnwrap(log.values.first), XCTUnwrap(log.values.last))
        same([get.method, post.method], ["GET", "POST"])
        XCTAssertTrue(get.url.hasPrefix(url + "/.well-known/ca2a/channel?nonce="))
        same(post.url, url + "/ca2a/task/authenticated")
        same(get.headers.first { $0.name == "authorization" }?.value, "token")
        same(
            post.headers.first { $0.name.lowercased() == "content-type" }?.value, "application/json"
        )
        same([get.body == nil, post.body == nil], [true, false])
        same(post.readLimit, 1_048_577)
    }

    func testKnowsThatNothingLeftOnlyWhenTheTransportSaysSo() async throws {
        let faults: [(Interruption.Fault, before: Reason, after: Reason)] = [
            (.connect, .connectionFailed, .connectionLost),
            (.tls, .connectionFailed, .connectionLost),
            (.timeout, .timeout, .timeout),
            (.cancelled, .cancelled, .cancelled),
            (.other, .connectionFailed, .connectionLost),
        ]
        for (fault, before, after) in faults {
            try await notSent(before) {
                try await answering("POST") { _ in throw Interruption.beforeSending(fault) }
            }
            try await lost(after) {
                try await answering("POST") { _ in throw Interruption.maybeSent(fault) }
            }
        }
        try await lost(.connectionLost) { try await answering("POST") { _ in throw OwnError() } }
        let early = try await notSent(.connectionFailed) {
            try await answering("GET") { _ in throw OwnError() }
        }
        XCTAssertNil(early.cause)
    }

    func testStopsWaitingForASilentTransport() async throws {
        let silent = ClosureTransport { _ in
            try await Task.sleep(for: .seconds(3600))
            throw OwnError()
        }
        try await notSent(.timeout) {
            try await Caller().client(over: silent).sendTask("read", timeout: .milliseconds(1))
        }
    }

    func testRefusesAReplyThatProvesNothing() async throws {
        let page = TransportReply(status: 502, body: utf8("<html>"))
        try await notSent(.handshakeFailed) { try await answering("GET") { _ in page } }
        try await notSent(.invalidOffer) {
            try await answering("GET") { _ in TransportReply(status: 200, body: utf8("{}")) }
        }
        let error = try await unauthenticated(.invalidJSON) {
            try await answering("POST") { _ in page }
        }
        same(error.unverifiedStatus, 502)
        try await unauthenticated(.tooLarge) {
            try await answering("POST") {
                TransportReply(status: 200, body: Data(count: $0.readLimit))
            }
        }
        for status in [-1, 65_736] {
            let relabel: @Sendable (TransportRequest) async throws -> TransportReply = {
                try await TransportReply(status: status, body: http($0.url, body: $0.body).body)
            }
            try await notSent(.handshakeFailed) { try await answering("GET", relabel) }
            try await unauthenticated(.badStatus) { try await answering("POST", relabel) }
        }
    }
}
