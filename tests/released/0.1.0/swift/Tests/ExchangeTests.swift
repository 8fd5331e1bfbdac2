import CA2AResponse
import Foundation
import XCTest

final class ExchangeTests: XCTestCase {
    private let empty = utf8("{}")
    private let acceptance = utf8(#"{"accepted":true}"#)

    private func exchange(timeout: Duration = .seconds(300)) throws -> (PendingResponse, Responder)
    {
        let key = try ChannelKey.generate()
        let pending = try PendingResponse(
            peer: .unattested(key.publicKey), message: utf8(#"{"question": 1}"#), timeout: timeout)
        return try (pending, key.receive(pending.requestBytes))
    }

    private func deliver(_ message: Data, to agent: Peer) async throws -> Accepted {
        let pending = try PendingResponse(peer: agent, message: message)
        let reply = try await http(
            env("AGENT_URL") + "/ca2a/task/authenticated", body: pending.requestBytes)
        return try pending.verify(status: reply.status, body: reply.body)
    }

    func testMakesACallStepByStepAndHasItsCopyDenied() async throws {
        let caller = try await Caller()
        let handshake = try Handshake(trust: caller.pinned, maxAge: .seconds(300))
        let (status, body) = try await http(env("AGENT_URL") + handshake.path)
        let agent: Peer = try await handshake.finish(status: status, body: body)
        try await notSent(.alreadyUsed) { try await handshake.finish(status: status, body: body) }

        let message: Data = try await caller.identity.buildMessage(
            for: agent, capability: "read", payload: utf8("hello"), recordID: "record",
            parentRecordHash: parentHash,
            messageFields: utf8(#"{"contextId": "context"}"#), attester: { _ in .softwareOnly })
        let expected: [String: String?] = [
            "payload": "hello", "record_id": "record", "parent_record_hash": parentHash,
            "context_id": "context", "caller_measurement": nil,
        ]
        same(try await deliver(message, to: agent).body(as: Seen.self).fields, expected)
        let copy = try await thrown(Denied.self) { try await deliver(message, to: agent) }
        same([copy.stage.map(label(of:)), copy.code], ["duplicate", "REQUEST_REPLAYED"])
    }

    func testRefusesTheStepsBadArguments() async throws {
        let peer = try Peer.unattested(env("AGENT_KEY"))
        try await notSent(.invalidInput) { try Handshake(trust: .unattested(), maxAge: .zero) }
        try await notSent(.handshakeFailed) {
            try await Handshake(trust: .unattested()).finish(status: 404, body: empty)
        }
        try await notSent(.invalidKey) { try Peer.unattested("00") }
        try await notSent(.invalidInput) { try exchange(timeout: .seconds(301)) }
        try await notSent(.invalidJSON) {
            try PendingResponse(peer: peer, message: utf8(#"{"score": 0.5}"#))
        }
    }

    func testAcceptsOnce() async throws {
        let (pending, responder) = try exchange()
        same(responder.unverifiedMessageBytes, utf8(#"{"question":1}"#))
        same(try responder.unverifiedMessage(), ["question": 1])
        same(
            try responder.unverifiedMessage(as: [String: Int].self, using: JSONDecoder()),
            ["question": 1])
        same(responder.requestSHA256, pending.requestSHA256)
        let reply: Reply = try responder.accept(acceptance)
        same(try pending.verify(status: reply.status, body: reply.bytes).bodyBytes, acceptance)
        try await unauthenticated(.alreadyUsed) {
            try pending.verify(status: reply.status, body: reply.bytes)
        }
    }

    func testDeniesWithNoStage() async throws {
        let (pending, responder) = try exchange()
        let reply = try responder.deny(status: 403, error: utf8(#"{"code": "NO"}"#))
        let denied = try await thrown(Denied.self) {
            try pending.verify(status: reply.status, body: reply.bytes)
        }
        same([denied.code, denied.message, denied.stage?.rawValue], ["NO", nil, nil])
        XCTAssertNil(denied.detailBytes)
    }

    func testNamesTheFirstCheckThatAReplyFails() async throws {
        let edits: [(Reason, text: String, replacement: String)] = [
            (.malformedReply, #""mac":"#, #""extra":"#),
            (.unknownProfile, #""profile":""#, #""profile":"another "#),
            (.badStatus, #""status":200"#, #""status":403"#),
            (.badMAC, #""accepted":true"#, #""accepted":true,"extra":1"#),
        ]
        for (reason, text, replacement) in edits {
            let (pending, responder) = try exchange()
            let reply = try String(decoding: responder.accept(acceptance).bytes, as: UTF8.self)
            let edited = utf8(reply.replacingOccurrences(of: text, with: replacement))
            try await unauthenticated(reason) { try pending.verify(status: 200, body: edited) }
        }
        let another = try exchange().1.accept(acceptance)
        try await unauthenticated(.wrongRequest) {
            try exchange().0.verify(status: 200, body: another.bytes)
        }
    }

    func testExpiresAndCanBeAbandoned() async throws {
        let (brief, _) = try exchange(timeout: .milliseconds(1))
        try await Task.sleep(for: .milliseconds(20))
        try await lost(.timeout) { try brief.verify(status: 200, body: empty) }
        let outcome: any CallError = try exchange().0.abandon()
        try await lost(.connectionLost) { throw outcome }
        try await notSent(.connectionFailed) {
            throw try exchange().0.abandon(.beforeSending(.connect))
        }
    }

    func testRefusesWhatAResponderCannotReadOrSay() async throws {
        let (key, (pending, responder)) = try (ChannelKey.generate(), exchange())
        let requests: [Reason: Data] = [
            .invalidJSON: utf8("{"), .malformedRequest: empty, .wrongPeer: pending.requestBytes,
        ]
        for (reason, request) in requests {
            same(try await thrown(InvalidRequest.self) { try key.receive(request) }.reason, reason)
        }

        func unsaid(_ answer: () throws -> Reply) async throws -> Reason {
            try await thrown(InvalidReply.self, answer).reason
        }
        same(try await unsaid { try responder.accept(empty) }, .malformedBody)
        same(try await unsaid { try responder.accept(utf8("{")) }, .invalidJSON)
        same(try await unsaid { try responder.deny(status: 200, error: empty) }, .badStatus)
        same(try responder.deny(status: 403, error: empty).status, 403)
        same(try await unsaid { try responder.deny(status: 403, error: empty) }, .alreadyUsed)
    }

    func testCanonicalizes() async throws {
        same(try canonicalize(utf8(#"{"b": 1, "a": 2}"#)), utf8(#"{"a":2,"b":1}"#))
        let error = try await thrown(InvalidJSON.self) { try canonicalize(utf8(#"{"a":[0.5]}"#)) }
        same(error.reason, .notAnInteger)
        same(error.path, "$.a[0]")
    }

    func testVouchesForAPeer() async throws {
        struct Challenged: Decodable {
            let challenge: String
        }
        let offer = try await http(env("AGENT_URL") + Handshake(trust: .unattested()).path).body
        let vouched: Peer = try Danger.vouchForPeer(
            publicKey: env("AGENT_KEY"), measurement: "m",
            challenge: JSONDecoder().decode(Challenged.self, from: offer).challenge,
            maxAge: .seconds(300))
        let message = try await Caller().identity.buildMessage(for: vouched, capability: "read")
        let reply = try await deliver(message, to: vouched)
        same([label(of: reply.assurance), reply.measurement], ["hardware", "m"])
        try await notSent(.invalidKey) {
            try Danger.vouchForPeer(publicKey: "00", measurement: "m")
        }
    }

    func testTakesFixedSecrets() async throws {
        let (key, secret, session) = try (
            env("AGENT_KEY"), Data(repeating: 1, count: 32), Data(count: 32)
        )
        let first: PendingResponse = try Danger.pendingFromSecrets(
            peerKey: key, message: empty, callerSecret: secret, session: session,
            timeout: .seconds(9))
        let second = try Danger.pendingFromSecrets(
            peerKey: key, message: empty, callerSecret: secret, session: session)
        same(first.requestBytes, second.requestBytes)
        try await notSent(.invalidKey) {
            try Danger.pendingFromSecrets(
                peerKey: key, message: empty, callerSecret: Data(count: 1), session: session)
        }
    }
}
