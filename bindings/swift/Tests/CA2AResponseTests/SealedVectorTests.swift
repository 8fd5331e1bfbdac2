import CA2AResponse
import Foundation
import XCTest

final class SealedVectorTests: XCTestCase {
    func testEveryVector() async throws {
        let cases = try SealedVector.file.get().cases.array
        XCTAssertFalse(cases.isEmpty)
        var results: [String: Bool] = [:]
        for vector in cases {
            do {
                try await check(SealedVector(vector), asStream: true)
                try await check(SealedVector(vector), asStream: false)
                results[vector.id.text] = true
            } catch {
                results[vector.id.text] = false
                XCTFail("\(vector.id.text): \(error)")
            }
        }
        try record(results, as: "swift.sealed-vectors.json")
    }

    private func check(_ peer: SealedVector, asStream: Bool) async throws {
        var items: [Data] = []
        let result: Result<Accepted, any Error>
        let stream = try peer.stream()
        do {
            if asStream {
                for try await item in stream { items.append(item) }
                result = try .success(XCTUnwrap(stream.accepted))
            } else {
                let reply = try await peer.call()
                items = reply.items
                result = .success(reply.accepted)
            }
        } catch {
            try expect(stream.accepted, nil)
            result = .failure(error)
        }
        let vector = peer.vector
        let wanted = asStream ? vector.stream : vector.plain
        try compare(result, with: wanted, digest: peer.request.request_sha256.text)

        let releases = asStream || wanted.outcome.text == "accepted"
        try expect(items, releases ? vector.items.array.map(\.joined) : [])
        try expect(peer.posts.value, vector.reply.exists ? [peer.request.request_bytes.joined] : [])
        try expect(peer.closes.value, peer.posts.value.count)
    }
}

/// A case's call, and a transport that plays its peer.
struct SealedVector: StreamingTransport {
    static let file = Result { try JSON(file: "tests/vectors/sealed.json") }

    let vector: JSON
    let request: JSON
    let posts = Locked<[Data?]>([])
    let closes = Locked(0)
    /// Replaces each read of the sealed reply.
    var read: (@Sendable () async throws -> Data?)?
    private let file: JSON

    /// The first case by default, whose one item is `result`.
    init(_ vector: JSON? = nil) throws {
        file = try Self.file.get()
        self.vector = vector ?? file.cases.array[0]
        request = try file.requests.array[XCTUnwrap(self.vector.request.int)]
    }

    func call(over transport: (any Transport)? = nil) async throws -> SealedAccepted {
        try await client(over: transport).sendSealedTask(
            request.capability.text, payload: payload, recordID: request.record_id.string,
            parentRecordHash: request.parent_record_hash.string, attester: attester,
            timeout: vector.timeout_ms.milliseconds, maxOutputBytes: vector.max_output_bytes.int)
    }

    func stream(over transport: (any Transport)? = nil) throws -> SealedStream {
        try client(over: transport).streamSealedTask(
            request.capability.text, payload: payload, recordID: request.record_id.string,
            parentRecordHash: request.parent_record_hash.string, attester: attester,
            timeout: vector.timeout_ms.milliseconds, maxOutputBytes: vector.max_output_bytes.int)
    }

    func client(over transport: (any Transport)? = nil) throws -> Client {
        let identity = try Identity(
            chain: Chain(json: file.chain.encoded()),
            signer: SigningKey(bytes: file.holder_seed.unhexed))
        let client = try Client(
            url: "http://agent.invalid", identity: identity, trust: .unattested(),
            transport: transport ?? self)
        return Danger.withFixedSecrets(
            client, keySeed: file.hpke_ikm.unhexed, session: file.session.unhexed)
    }

    func open(_ request: TransportRequest) async throws -> any StreamingReply {
        if request.method == "GET" {
            let nonce = try XCTUnwrap(request.url.split(separator: "nonce=").last)
            let offer = try file.handshakes.array[XCTUnwrap(vector.handshake.int)].text
            let read = pieces(of: offer.replacing("$NONCE", with: nonce).data)
            return ClosureReply(status: 200, contentType: nil, onRead: read, onClose: {})
        }
        posts.update { $0.append(request.body) }
        return try ClosureReply(
            status: XCTUnwrap(vector.reply.status.int),
            contentType: vector.reply.content_type.string,
            onRead: read ?? pieces(of: vector.reply.raw.joined),
            onClose: { closes.update { $0 += 1 } })
    }

    private var payload: Data? { request.payload.exists ? request.payload.joined : nil }

    private var attester: Attester? {
        guard request.attest_caller.isTrue else { return nil }
        return { _ in .softwareOnly }
    }
}

private struct ClosureReply: StreamingReply {
    let status: Int
    let contentType: String?
    let onRead: @Sendable () async throws -> Data?
    let onClose: @Sendable () -> Void

    func read() async throws -> Data? { try await onRead() }

    func close() { onClose() }
}

private func pieces(of body: Data) -> @Sendable () async throws -> Data? {
    let unread = Locked(body)
    return {
        let piece = unread.value.prefix(200 + body.count / 8)
        unread.update { $0 = $0.dropFirst(piece.count) }
        return piece.isEmpty ? nil : piece
    }
}
