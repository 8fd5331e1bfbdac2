import CA2AResponse
import Foundation
import XCTest

final class SealedVectorTests: XCTestCase {
    func testEveryVector() async throws {
        let file = try SealedVector.file.get()
        // The other targets are read as URLs here, so they never reach the check that their cases
        // are for.
        let httpCases = try file.http_cases.array.filter {
            let target = try SealedVector($0).request.http.target.text
            return target.hasPrefix("/") && !target.contains("#")
        }
        XCTAssertFalse(file.cases.array.isEmpty || httpCases.isEmpty)
        var results: [String: Bool] = [:]
        for vector in file.cases.array + httpCases {
            do {
                for asStream in [true, false] {
                    let peer = try SealedVector(vector)
                    try await (peer.request.http.exists ? checkRequest : checkTask)(peer, asStream)
                }
                results[vector.id.text] = true
            } catch {
                results[vector.id.text] = false
                XCTFail("\(vector.id.text): \(error)")
            }
        }
        try record(results, as: "swift.sealed-vectors.json")
    }

    private func checkTask(_ peer: SealedVector, asStream: Bool) async throws {
        var items: [Data] = []
        let result: Result<Accepted, any Error>
        let stream = try peer.stream()
        var receipt: Receipt?
        do {
            if asStream {
                for try await item in stream { items.append(item) }
                result = try .success(XCTUnwrap(stream.accepted))
                receipt = stream.receipt
            } else {
                let reply = try await peer.call()
                (items, receipt) = (reply.items, reply.receipt)
                result = .success(reply.accepted)
            }
        } catch {
            try expect(stream.accepted, nil)
            result = .failure(error)
        }
        try checkEnd(of: peer, asStream: asStream, result, receipt)
        try expect(items, peer.releasedItems(asStream: asStream))
    }

    private func checkRequest(_ peer: SealedVector, asStream: Bool) async throws {
        var (body, response) = (Data(), SealedResponse?.none)
        let result: Result<Accepted, any Error>
        do {
            let given = try await peer.sendRequest()
            response = given
            if asStream {
                for try await piece in given.body { body += piece }
            } else {
                body = try await given.readBody(maxBytes: 1000)
            }
            result = try .success(XCTUnwrap(given.body.accepted))
        } catch {
            try expect(response?.body.accepted, nil)
            result = .failure(error)
        }
        try checkEnd(of: peer, asStream: asStream, result, response?.receipt)
        try expect(body, peer.releasedItems(asStream: asStream).reduce(Data(), +))
        try expect(response?.status, peer.vector.http.status.int)
        try expect(
            response?.headers.map { [$0.name, $0.value] },
            peer.vector.http.headers.value as? [[String]])
    }

    private func checkEnd(
        of peer: SealedVector, asStream: Bool, _ result: Result<Accepted, any Error>,
        _ receipt: Receipt?
    ) throws {
        let vector = peer.vector
        let wanted = asStream ? vector.stream : vector.plain
        try compare(result, with: wanted, digest: peer.request.request_sha256.text)
        var receipt = receipt
        if case .failure(let denied as Denied) = result { receipt = denied.receipt }
        let file = try vector.receipt.exists ? canonicalize(vector.receipt.encoded()) : nil
        try expect(receipt?.toJSON(), file)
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
            timeout: vector.timeout_ms.milliseconds, maxOutputBytes: vector.max_output_bytes.int,
            receipt: request.receipt.isTrue)
    }

    func stream(over transport: (any Transport)? = nil) throws -> SealedStream {
        try client(over: transport).streamSealedTask(
            request.capability.text, payload: payload, recordID: request.record_id.string,
            parentRecordHash: request.parent_record_hash.string, attester: attester,
            timeout: vector.timeout_ms.milliseconds, maxOutputBytes: vector.max_output_bytes.int,
            receipt: request.receipt.isTrue)
    }

    func sendRequest() async throws -> SealedResponse {
        let http = SealedRequest(
            method: request.http.method.text, url: request.http.target.text,
            headers: request.http.headers.array.map { ($0.array[0].text, $0.array[1].text) },
            body: payload)
        return try await client().sendSealedRequest(
            request.capability.text, request: http, recordID: request.record_id.string,
            parentRecordHash: request.parent_record_hash.string, attester: attester,
            timeout: vector.timeout_ms.milliseconds, maxOutputBytes: vector.max_output_bytes.int,
            receipt: request.receipt.isTrue)
    }

    func releasedItems(asStream: Bool) -> [Data] {
        asStream || vector.plain.outcome.text == "accepted" ? vector.items.array.map(\.joined) : []
    }

    func client(over transport: (any Transport)? = nil) throws -> Client {
        let identity = try Identity(
            chain: Chain(json: file.chain.encoded()),
            signer: SigningKey(bytes: file.holder_seed.unhexed))
        let client = try Client(
            url: "http://agent.invalid", identity: identity,
            trust: vector.policy.exists ? .fromPolicy(vector.policy.encoded()) : .unattested(),
            transport: transport ?? self)
        return Danger.withFixedSecrets(
            client, handshakeSecret: file.handshake_secret.unhexed, keySeed: file.key_seed.unhexed)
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

private func pieces(of body: Data) -> @Sendable () async throws -> Data? {
    let unread = Locked(body)
    return {
        let piece = unread.value.prefix(200 + body.count / 8)
        unread.update { $0 = $0.dropFirst(piece.count) }
        return piece.isEmpty ? nil : piece
    }
}
