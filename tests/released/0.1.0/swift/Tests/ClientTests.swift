import CA2AResponse
import Foundation
import XCTest

final class ClientTests: XCTestCase {
    private let attester: Attester = { _ in
        Evidence(platform: "tpm", claimedMeasurement: "the caller's", rawEvidence: utf8("quote"))
    }
    private let neverCancelled: CancelHandler = { _ in XCTFail("nothing was cancelled") }
    private let allSeen: [String: String?] = [
        "payload": "hello", "record_id": "record", "parent_record_hash": parentHash,
        "context_id": "context", "caller_measurement": "the caller's",
    ]

    func testSendsATaskWithEveryArgument() async throws {
        let reply: Accepted = try await Caller().client().sendTask(
            "read", payload: utf8("hello"), recordID: "record", parentRecordHash: parentHash,
            messageFields: utf8(#"{"contextId": "context"}"#), attester: attester,
            timeout: .seconds(300), onCancel: neverCancelled)
        let seen: Seen = try reply.body()
        same(seen.fields, allSeen)
        same(try JSONDecoder().decode(Seen.self, from: reply.bodyBytes).fields, allSeen)
        same([label(of: reply.outcome), label(of: reply.assurance)], ["accepted", "pinned"])
        same([reply.measurement, reply.peerKey], try [nil, env("AGENT_KEY")])
        same(reply.requestSHA256.count, 64)
    }

    func testSendsALegacyTask() async throws {
        let client = try await Caller().client()
        let reply: LegacyReply = try await client.sendLegacyTask(
            "read", payload: utf8("hello"), recordID: "record", parentRecordHash: parentHash,
            messageFields: utf8(#"{"contextId": "context"}"#), attester: attester,
            timeout: .seconds(300), onCancel: neverCancelled)
        let seen: Seen = try reply.unverifiedBody()
        same(reply.unverifiedStatus, 200)
        same(seen.fields, allSeen)
        same(try reply.unverifiedBody(as: Seen.self, using: JSONDecoder()).fields, allSeen)
        same(try JSONDecoder().decode(Seen.self, from: reply.unverifiedBodyBytes).fields, allSeen)
        same(try await client.sendLegacyTask("refuse").unverifiedStatus, 409)
    }

    func testReusesAnAppraisalAfterConnect() async throws {
        let (caller, methods) = try await (Caller(), Log<String>())
        let transport = ClosureTransport { request in
            methods.add(request.method)
            return try await DefaultTransport().send(request)
        }
        let client = try Client(
            url: env("AGENT_URL"), identity: caller.identity, trust: caller.pinned, headers: [:],
            transport: transport, peerMaxAge: .seconds(300))
        let peer: Peer = try await client.connect(timeout: .seconds(300), onCancel: neverCancelled)
        same(
            [peer.publicKey, label(of: peer.assurance), peer.measurement],
            try [env("AGENT_KEY"), "pinned", nil])
        _ = try await client.sendTask("read")
        _ = try await client.sendTask("read")
        try await client.connect()
        same(methods.values, ["GET", "POST", "POST", "GET"])
    }

    func testThrowsTheHandlersDenial() async throws {
        let client = try await Caller().client()
        let denied = try await thrown(Denied.self) { try await client.sendTask("refuse") }
        same([denied.summary, denied.stage.map(label(of:))], ["denied unknown", "handler"])
        same(denied.status, 409)
        same([denied.code, denied.message, denied.measurement], ["BUSY", "try later", nil])
        same(denied.detailBytes, utf8(#"{"retry":3}"#))
        same(try denied.detail(), ["retry": 3])
        same(try denied.detail(as: [String: Int].self, using: JSONDecoder()), ["retry": 3])
        same([label(of: denied.assurance), denied.peerKey], try ["pinned", env("AGENT_KEY")])
        same(denied.requestSHA256.count, 64)
        same(try canonicalize(denied.bodyBytes), denied.bodyBytes)
        same(denied.errorDescription, denied.description)
    }

    func testSaysWhereAnEarlierDenialStopped() async throws {
        let caller = try await Caller()
        let unserved = try await thrown(Denied.self) { try await caller.client().sendTask("write") }
        same(
            [unserved.summary, unserved.stage.map(label(of:))], ["denied not_started", "admission"])

        let key = caller.holder
        let selfMade = try await Chain.issue(signer: key, subject: key.publicKey, scope: ["read"])
        let stranger = try Client(
            url: env("AGENT_URL"), identity: Identity(chain: selfMade, signer: key),
            trust: caller.pinned)
        let untrusted = try await thrown(Denied.self) { try await stranger.sendTask("read") }
        same(
            [untrusted.summary, untrusted.stage.map(label(of:))],
            ["denied unknown", "authentication"])
    }

    func testHandsOverTheOutcomeOfACancelledCall() async throws {
        for (method, summary) in ["GET": "not_sent not_started", "POST": "lost unknown"] {
            let (reached, reach) = AsyncStream.makeStream(of: Never.self)
            let stalling = ClosureTransport { request in
                if request.method == method {
                    reach.finish()
                    try await Task.sleep(for: .seconds(3600))
                }
                return try await DefaultTransport().send(request)
            }
            let (client, outcomes) = try await (
                Caller().client(over: stalling), Log<any CallError>()
            )
            let call = Task {
                defer { reach.finish() }
                return try await client.sendTask("read", onCancel: { outcomes.add($0) })
            }
            for await _ in reached {}
            call.cancel()
            _ = try await thrown(CancellationError.self) { try await call.value }
            same(outcomes.values.map(\.summary), [summary])
            same(
                outcomes.values.map { ($0 as? NotSent)?.reason ?? ($0 as? LostReply)?.reason },
                [.cancelled])
        }
    }

    func testRefusesBadArguments() async throws {
        let caller = try await Caller()
        let (url, identity, trust) = try (env("AGENT_URL"), caller.identity, caller.pinned)
        try await notSent(.invalidURL) {
            try Client(url: "ftp://127.0.0.1", identity: identity, trust: trust)
        }
        try await notSent(.invalidInput) {
            try Client(url: url, identity: identity, trust: trust, headers: ["a b": "c"])
        }
        try await notSent(.invalidInput) {
            try Client(url: url, identity: identity, trust: trust, peerMaxAge: .seconds(301))
        }

        let client = try caller.client()
        try await notSent(.invalidInput) { try await client.connect(timeout: .seconds(-1)) }
        try await notSent(.invalidInput) { try await client.sendTask("") }
        try await notSent(.invalidInput) { try await client.sendTask("read", timeout: .zero) }
        try await notSent(.invalidJSON) {
            try await client.sendTask("read", messageFields: utf8(#"{"score": 0.5}"#))
        }
        try await notSent(.tooLarge) {
            try await client.sendTask("read", payload: Data(count: 1 << 20))
        }
    }
}
