import CA2AResponse
import Foundation
import XCTest

/// Waits until the test opens it, and ignores cancellation.
private final class Gate: Sendable {
    let (arrivals, arrival) = AsyncStream.makeStream(of: Void.self)
    private let opened = DispatchSemaphore(value: 0)

    func wait() async {
        arrival.yield()
        await withCheckedContinuation { continuation in
            Thread.detachNewThread {
                self.opened.wait()
                continuation.resume()
            }
        }
    }

    func open() { opened.signal() }
}

/// Relabels the reference's offer, so that a verifier is asked about it.
private let tpmOffers = ClosureTransport { request in
    let reply = try await fetch(request.url, body: request.body)
    guard request.method == "GET" else {
        return TransportReply(status: reply.status, body: reply.body)
    }
    return TransportReply(
        status: 200, body: reply.body.text.replacing(#""software-only""#, with: #""tpm""#).data)
}

/// Makes the handshake, and leaves the task to `post`.
private func afterHandshake(_ post: @escaping @Sendable () async throws -> TransportReply)
    -> ClosureTransport
{
    ClosureTransport {
        $0.method == "GET" ? try await DefaultTransport().send($0) : try await post()
    }
}

final class ClientTests: XCTestCase {
    func testATaskCarriesItsArguments() async throws {
        let posted = Locked(Data())
        let client = try TestPeer().client(
            transport: ClosureTransport { request in
                posted.update { $0 = request.body ?? Data() }
                return try await DefaultTransport().send(request)
            })
        let parent = String(repeating: "ab", count: 32)
        let reply = try await client.sendTask(
            "read", recordID: "r-1", parentRecordHash: parent,
            messageFields: #"{"role":"user"}"#.data)
        XCTAssertEqual(try JSON(parsing: reply.bodyBytes).record.parent_record_hash.string, parent)
        XCTAssertEqual(try JSON(parsing: posted.value).request.role.string, "user")
        XCTAssertEqual(reply.peerKey, try TestPeer().details.channel_key.string)
    }

    func testManyTasksShareAClient() async throws {
        let client = try TestPeer().client()
        try await client.connect()
        let digests = try await withThrowingTaskGroup(of: String.self) { group in
            for _ in 0..<4 {
                group.addTask { try await client.sendTask("read").requestSHA256 }
            }
            return try await group.reduce(into: Set<String>()) { $0.insert($1) }
        }
        XCTAssertEqual(digests.count, 4)
    }

    func testBadSettingsAreRefused() async throws {
        let peer = try TestPeer()
        try await assertInvalidInput(.invalidURL) { try peer.client(url: "agent") }
        try await assertInvalidInput(.invalidInput) {
            let identity = try Identity(chain: peer.chain, signer: peer.key)
            return try Client(
                url: peer.url, identity: identity, trust: .unattested(), headers: ["A": "b\r\nC: d"]
            )
        }
        try await assertNotSent(.invalidJSON) {
            try await peer.client().sendTask("read", messageFields: "{".data)
        }
    }

    func testAVerifierDecides() async throws {
        let peer = try TestPeer()
        func send(_ verifier: @escaping Verifier) async throws -> Accepted {
            try await peer.client(trust: .verifier(verifier), transport: tpmOffers).sendTask("read")
        }
        let reply = try await send { offer in
            XCTAssertEqual(offer.binding.role, .callee)
            XCTAssertEqual(offer.binding.digest(platform: offer.evidence.platform)?.count, 32)
            XCTAssertNil(offer.binding.digest(platform: "other"))
            return "verified"
        }
        XCTAssertEqual(reply.assurance, .hardware)
        XCTAssertEqual(reply.measurement, "verified")

        try await assertNotSent(.appraisalFailed) { try await send { _ in "" } }
        let error = try await assertNotSent(.appraisalFailed) {
            try await send { _ in throw HostError() }
        }
        XCTAssertTrue(error.cause is HostError)
    }

    func testAVerifierAndTheTrustPolicyMustMatch() async throws {
        let asks = #"{"version":1,"trust":"verifier"}"#.data
        let trust = try Trust.fromPolicy(asks) { _ in "verified" }
        let peer = try await TestPeer().client(trust: trust, transport: tpmOffers).connect()
        XCTAssertEqual(peer.measurement, "verified")
        try await assertInvalidInput(.invalidPolicy) { try Trust.fromPolicy(asks) }
        try await assertInvalidInput(.invalidPolicy) {
            try Trust.fromPolicy(#"{"version":1,"trust":"unattested"}"#.data) { _ in "unasked" }
        }
    }

    func testASignerIsAskedAndChecked() async throws {
        let peer = try TestPeer()
        func send(_ sign: @escaping @Sendable (Data) throws -> Data) async throws -> Accepted {
            let signer = ClosureSigner(publicKey: peer.key.publicKey, signature: sign)
            return try await peer.client(signer: signer).sendTask("read")
        }
        let reply = try await send { try peer.key.sign($0) }
        XCTAssertEqual(reply.assurance, .pinned)
        try await assertNotSent(.signerFailed) { try await send { _ in Data(count: 64) } }
        let error = try await assertNotSent(.signerFailed) {
            try await send { _ in throw HostError() }
        }
        XCTAssertTrue(error.cause is HostError)
    }

    func testAnIdentitySourceIsAskedAtEachCall() async throws {
        actor Signers {
            var left: [any Signer]
            init(_ signers: [any Signer]) { left = signers }
            func next() throws -> any Signer {
                guard !left.isEmpty else { throw HostError() }
                return left.removeFirst()
            }
        }
        let peer = try TestPeer()
        let signers = Signers([
            peer.key, ClosureSigner(publicKey: peer.key.publicKey) { try peer.key.sign($0) },
            ClosureSigner(publicKey: peer.key.publicKey) { _ in Data(count: 64) },
        ])
        let client = try Client(
            url: peer.url,
            identity: { try await Identity(chain: peer.chain, signer: signers.next()) },
            trust: .pinnedKey(peer.details.channel_key.text))
        try await client.connect()
        for _ in 1...2 {
            let reply = try await client.sendTask("read")
            XCTAssertEqual(reply.assurance, .pinned)
        }
        try await assertNotSent(.signerFailed) { try await client.sendTask("read") }
        let error = try await assertNotSent(.identityFailed) { try await client.sendTask("read") }
        XCTAssertTrue(error.cause is HostError)
    }

    func testAnAttesterThatFailsSendsNothing() async throws {
        let error = try await assertNotSent(.attesterFailed) {
            try await TestPeer().client().sendTask(
                "read",
                attester: { binding in
                    XCTAssertEqual(binding.role, .caller)
                    throw HostError()
                })
        }
        XCTAssertTrue(error.cause is HostError)
    }

    func testATransportsErrorIsDropped() async throws {
        let peer = try TestPeer()
        let error = try await assertNotSent(.connectionFailed) {
            try await peer.client(transport: ClosureTransport { _ in throw HostError() }).connect()
        }
        XCTAssertNil(error.cause)
        let lost = try await failure(LostReply.self) {
            try await peer.client(transport: afterHandshake { throw CancellationError() }).sendTask(
                "read")
        }
        XCTAssertEqual(lost.reason, .connectionLost)
    }

    func testTheDeadlineDoesNotWaitForAStuckTransport() async throws {
        let gate = Gate()
        defer { gate.open() }
        let stuck = ClosureTransport { _ in
            await gate.wait()
            throw HostError()
        }
        try await assertNotSent(.timeout) {
            try await TestPeer().client(transport: stuck).connect(timeout: .milliseconds(200))
        }
    }

    func testCancellingDoesNotWaitForAStuckSigner() async throws {
        let (peer, gate) = try (TestPeer(), Gate())
        defer { gate.open() }
        let client = try peer.client(
            signer: ClosureSigner(publicKey: peer.key.publicKey) { _ in
                await gate.wait()
                throw HostError()
            })
        let outcome = Locked<(any CallError)?>(nil)
        let task = Task {
            defer { gate.arrival.finish() }
            return try await client.sendTask(
                "read", onCancel: { error in outcome.update { $0 = error } })
        }
        for await _ in gate.arrivals { break }
        task.cancel()
        _ = try await failure(CancellationError.self) { try await task.value }
        XCTAssertEqual((outcome.value as? NotSent)?.reason, .cancelled)
    }

    func testATaskThatIsAlreadyCancelledSendsNothing() async throws {
        let posts = Locked(0)
        let client = try TestPeer().client(
            transport: afterHandshake {
                posts.update { $0 += 1 }
                throw HostError()
            })
        try await client.connect()
        let outcome = Locked<(any CallError)?>(nil)
        let task = Task {
            withUnsafeCurrentTask { $0?.cancel() }
            return try await client.sendTask(
                "read", onCancel: { error in outcome.update { $0 = error } })
        }
        _ = try await failure(CancellationError.self) { try await task.value }
        XCTAssertEqual((outcome.value as? NotSent)?.reason, .cancelled)
        XCTAssertEqual(posts.value, 0)
    }

    func testAWholeCallWithoutTheClient() async throws {
        let test = try TestPeer()
        let handshake = try Handshake(trust: .pinnedKey(test.details.channel_key.text))
        let offer = try await fetch(test.url + handshake.path)
        let appraised = try await handshake.finish(status: offer.status, body: offer.body)
        let again = try await failure(NotSent.self) {
            try await handshake.finish(status: offer.status, body: offer.body)
        }
        XCTAssertEqual(again.reason, .alreadyUsed)
        let vouched = try Danger.vouchForPeer(
            publicKey: appraised.publicKey, measurement: "m",
            challenge: JSON(parsing: offer.body).challenge.string)

        for (peer, assurance) in [(appraised, Assurance.pinned), (vouched, .hardware)] {
            let message = try await Identity(chain: test.chain, signer: test.key)
                .buildMessage(
                    for: peer, capability: "read", payload: "x".data,
                    attester: { _ in .softwareOnly })
            let pending = try PendingResponse(peer: peer, message: message)
            let reply = try await fetch(
                test.url + "/ca2a/task/authenticated", body: pending.requestBytes)
            XCTAssertEqual(
                try pending.verify(status: reply.status, body: reply.body).assurance, assurance)
        }
    }

    func testNothingPrintsACredential() async throws {
        let peer = try TestPeer()
        let printed = Locked("")
        let client = try Client(
            url: peer.url, identity: Identity(chain: peer.chain, signer: peer.key),
            trust: .unattested(),
            headers: ["Authorization": "secret-token"],
            transport: ClosureTransport { request in
                printed.update { $0 = everyRendering(of: request) }
                return try await DefaultTransport().send(request)
            })
        try await client.connect()
        let everything = printed.value + everyRendering(of: client) + everyRendering(of: peer.key)
        XCTAssertTrue(everything.contains("TransportRequest(GET"))
        XCTAssertFalse(everything.contains("secret-token"))
        XCTAssertFalse(everything.contains(peer.details.holder_seed.text))
    }
}
