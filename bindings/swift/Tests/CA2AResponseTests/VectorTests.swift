import CA2AResponse
import Foundation
import XCTest

private struct Mismatch: Error {
    let what: String
}

func expect<Value: Equatable>(_ got: Value, _ wanted: Value, line: UInt = #line) throws {
    guard got == wanted else { throw Mismatch(what: "line \(line): \(got) is not \(wanted)") }
}

final class VectorTests: XCTestCase {
    func testEveryVector() throws {
        var results: [String: Bool] = [:]
        for (file, run) in [("canonical", canonical), ("caller", caller), ("responder", responder)]
        {
            let cases = try JSON(file: "tests/vectors/\(file).json").cases.array
            XCTAssertFalse(cases.isEmpty)
            for vector in cases {
                do {
                    try run(vector)
                    results[vector.id.text] = true
                } catch {
                    results[vector.id.text] = false
                    XCTFail("\(vector.id.text): \(error)")
                }
            }
        }
        try record(results, as: "swift.vectors.json")
    }

    func testEveryKeyFileIsReadOrNamed() throws {
        let cases = try JSON(file: "tests/vectors/keys.json").cases.array
        XCTAssertFalse(cases.isEmpty)
        for vector in cases {
            let (id, expected) = (vector.id.text, vector.expect)
            do {
                let key = try readPublicKey(vector)
                XCTAssertEqual(key, expected.public_key.string, id)
            } catch let error as InvalidInput {
                XCTAssertEqual(error.reason.rawValue, expected.reason.string, id)
                XCTAssertTrue("\(error)".contains(expected.cause.text), "\(id): \(error)")
            }
        }
    }

    private func readPublicKey(_ vector: JSON) throws -> String {
        let file = vector.file.joined
        return switch (vector.key.text, vector.half.text) {
        case ("signing", "secret"): try SigningKey(parsing: file).publicKey
        case ("channel", "secret"): try ChannelKey(parsing: file).publicKey
        case ("signing", _): try SigningKey.parsePublicKey(file)
        default: try ChannelKey.parsePublicKey(file)
        }
    }

    private func canonical(_ vector: JSON) throws {
        do {
            try expect(canonicalize(vector.input.joined), vector.expect.bytes.joined)
        } catch let error as InvalidJSON {
            try expect(error.reason.rawValue, vector.expect.reason.string)
        }
    }

    private func caller(_ vector: JSON) throws {
        let pending: PendingResponse
        do {
            pending = try Danger.pendingFromSecrets(
                peerKey: vector.peer.text, message: vector.message.joined,
                callerSecret: vector.caller_secret.unhexed, session: vector.session.unhexed,
                timeout: vector.timeout_ms.milliseconds)
        } catch let error as NotSent {
            return try expect(error.reason.rawValue, vector.expect.reason.string)
        }
        try expect(pending.requestBytes, vector.expect.request_bytes.joined)
        try expect(pending.requestSHA256, vector.expect.request_sha256.string)

        for delivery in vector.deliveries.array {
            Thread.sleep(forTimeInterval: delivery.wait_ms.milliseconds / .seconds(1))
            let (status, raw) = try (XCTUnwrap(delivery.status.int), delivery.raw.joined)
            var results = try race(threads: XCTUnwrap(delivery.copies.int)) {
                try pending.verify(status: status, body: raw)
            }
            if results.count > 1 {
                results.removeAll { result in
                    guard case .failure(let error as UnauthenticatedReply) = result else {
                        return false
                    }
                    return error.reason == .alreadyUsed
                }
            }
            try expect(results.count, 1)
            try compare(results[0], with: delivery.expect, digest: pending.requestSHA256)
        }
    }

    private func responder(_ vector: JSON) throws {
        let responder: Responder
        do {
            responder = try ChannelKey(bytes: vector.channel_secret.unhexed).receive(
                vector.envelope.joined)
        } catch let error as InvalidRequest {
            return try expect(error.reason.rawValue, vector.expect.reason.string)
        }
        try expect(responder.unverifiedMessageBytes, vector.expect.message.joined)

        for step in vector.replies.array {
            do {
                let content = step.content.joined
                let reply =
                    try step.deny.int.map { try responder.deny(status: $0, error: content) }
                    ?? responder.accept(content)
                try expect(reply.status, step.expect.status.int)
                try expect(reply.bytes, step.expect.bytes.joined)
            } catch let error as InvalidReply {
                try expect(error.reason.rawValue, step.expect.reason.string)
            }
        }
    }
}

func compare(_ result: Result<Accepted, any Error>, with wanted: JSON, digest: String) throws {
    let reply: any AuthenticatedReply
    do {
        let accepted = try result.get()
        try expect(accepted.outcome.rawValue, wanted.outcome.string)
        try expect(accepted.bodyBytes, wanted.body_bytes.joined)
        reply = accepted
    } catch let error as any CallError {
        try expect(error.outcome.rawValue, wanted.outcome.string)
        try expect(error.execution.rawValue, wanted.execution.string)
        try expect(error.anyReason?.rawValue, wanted.reason.string)
        guard let denied = error as? Denied else { return }
        try expect(denied.status, wanted.status.int)
        try expect(denied.code?.data, wanted.code.string?.data)
        try expect(denied.message?.data, wanted.message.string?.data)
        try expect(denied.stage?.rawValue, wanted.stage.string)
        try expect(
            denied.detailBytes ?? "null".data, canonicalize(wanted.detail_json.text.data))
        reply = denied
    }
    try expect(reply.assurance, .none)
    try expect(reply.requestSHA256, digest)
}

func record(_ results: [String: Bool], as file: String) throws {
    let folder = repository.appending(path: "build/conformance")
    try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
    try JSONEncoder().encode(results).write(to: folder.appending(path: file))
}
