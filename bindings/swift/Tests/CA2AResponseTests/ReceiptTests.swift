import CA2AResponse
import Foundation
import XCTest

/// Grants, receipts and identities for one call, against our Python callee.
final class ReceiptTests: XCTestCase {
    private let scope = ["agent"]
    private var peer: TestPeer!
    private var user: Identity!
    private var pins: Trust!
    private var agent: JSON { peer.details.gateway }
    private var roots: [String] { [agent.root_key.text] }

    override func setUpWithError() throws {
        peer = try TestPeer()
        user = try Identity(chain: Chain(json: agent.chain.text.data), signer: peer.key)
        pins = try .pinnedKey(agent.channel_key.text, signers: [agent.signer.text])
    }

    private func client(trust: Trust? = nil) throws -> Client {
        try Client(url: agent.url.text + "/tasks", identity: user, trust: trust ?? pins)
    }

    private func verify(
        _ receipt: Receipt?, trust: Trust? = nil, payload: Receipt.Content? = nil,
        output: Receipt.Content? = nil, body: Receipt.Content? = nil
    ) async throws -> Facts {
        try await verifyReceipt(
            XCTUnwrap(receipt), trust: trust ?? pins, trustedIssuers: roots, payload: payload,
            output: output, body: body)
    }

    @discardableResult
    private func assertFails(
        _ check: String, line: UInt = #line, _ work: () async throws -> Facts
    ) async throws -> InvalidReceipt {
        let error = try await failure(InvalidReceipt.self, line: line, work)
        XCTAssertEqual(error.check, check, error.description, line: line)
        return error
    }

    func testTheAgentCallsOnwardUnderAGrantAndTheTwoReceiptsMakeALineage() async throws {
        let reply = try await client()
            .sendSealedTask("agent", payload: "onward", grant: scope, receipt: true)
        let first = try await verify(
            reply.receipt, payload: .text("onward"), output: .data(reply.output))
        let second = try await verify(
            Receipt(json: reply.output), output: .text(peer.key.publicKey))
        XCTAssertEqual(first.grantedScope, scope)
        XCTAssertEqual(first.requestSHA256, reply.requestSHA256)
        XCTAssertEqual(first.checked, [.payload, .output])
        XCTAssertEqual([second.user, second.subject], [peer.key.publicKey, agent.signer.text])
        XCTAssertEqual(lineage([second, first]), [.proven(1), .none])
        XCTAssertEqual(lineage([second]), [.unproven])
    }

    func testAGrantLastsAsLongAsItIsToldToAndABadOneIsNotSent() async throws {
        let client = try client()
        let reply = try await client.sendSealedTask(
            "agent", payload: "lifetime", grant: scope, grantLifetime: .seconds(36_000))
        let end = try Date(timeIntervalSince1970: reply.json())
        XCTAssertEqual(end.timeIntervalSinceNow, 36_000, accuracy: 3600)
        XCTAssertNil(reply.receipt)
        _ = try await failure(NotSent.self) {
            try await client.sendSealedTask("agent", grant: ["agent", "more"])
        }
        try await assertNotSent(.invalidInput) {
            try await client.sendSealedTask("agent", grant: scope, grantLifetime: .seconds(-1))
        }
    }

    func testADenialHasAReceipt() async throws {
        let denied = try await failure(Denied.self) {
            try await client().sendSealedTask("agent", payload: "fail", receipt: true)
        }
        let facts = try await verify(
            denied.receipt, output: .text(""), body: .data(denied.bodyBytes))
        XCTAssertEqual(facts.outcome, .denied)
        XCTAssertEqual(facts.status, 500)
        XCTAssertEqual(facts.code, "HANDLER_FAILED")
        XCTAssertEqual(facts.checked, [.output, .body])
    }

    func testAStreamHasItsReceiptAtItsEnd() async throws {
        let stream = try client()
            .streamSealedTask("agent", payload: "stream", grant: scope, receipt: true)
        let (items, copy) = AsyncStream.makeStream(of: Data.self)
        for try await item in stream {
            XCTAssertNil(stream.receipt)
            copy.yield(("<".data + item).dropFirst())
        }
        copy.finish()
        let facts = try await verify(stream.receipt, output: .stream(items))
        XCTAssertEqual(facts.grantedScope, scope)
        for other in [.text("one"), .stream(AsyncStream { $0.finish() })] as [Receipt.Content] {
            try await assertFails("content") { try await verify(stream.receipt, output: other) }
        }
    }

    func testAnHTTPRequestsReceiptCoversBothRecordsAndALargeFile() async throws {
        let response = try await peer.gatewayClient().sendSealedRequest(
            "agent", request: .init(method: "GET", url: "/large"), grant: scope, receipt: true)
        XCTAssertNil(response.receipt)
        let file = FileManager.default.temporaryDirectory.appending(path: UUID().uuidString)
        try await response.readBody(maxBytes: 6_000_000).write(to: file)
        defer { try? FileManager.default.removeItem(at: file) }

        let receipt = try XCTUnwrap(response.receipt)
        let facts = try await verifyReceipt(
            receipt, trust: pins, trustedIssuers: roots,
            request: .data(XCTUnwrap(receipt.requestRecord)), output: .file(file),
            response: .data(XCTUnwrap(receipt.responseRecord)))
        XCTAssertEqual(facts.httpStatus, 200)
        XCTAssertEqual(facts.grantedScope, scope)
        XCTAssertEqual(facts.checked, [.request, .output, .response])
        XCTAssertEqual(try receipt.withoutSalts().requestRecord, receipt.requestRecord)
        XCTAssertEqual(try receipt.withoutSalts().responseRecord, receipt.responseRecord)
        XCTAssertNil(try Receipt(json: receipt.toJSON()).requestRecord)
    }

    func testSaltsAreLeftOutOneByOneOrAllAtOnceAndAreNeverPrinted() async throws {
        let reply = try await client().sendSealedTask("agent", payload: "private", receipt: true)
        let receipt = try XCTUnwrap(reply.receipt)
        let partial = try receipt.withoutSalts(.payload)
        XCTAssertEqual(partial.salts, [.output, .body])
        let facts = try await verify(receipt, payload: .text("private"))
        XCTAssertEqual(facts.checked, [.payload])
        try await assertFails("content") { try await verify(partial, payload: .text("private")) }
        XCTAssertEqual(try Receipt(json: receipt.withoutSalts().toJSON()).salts, [])

        let salt = try XCTUnwrap(JSON(parsing: receipt.toJSON()).salts.payload.string)
        let printed = everyRendering(of: receipt)
        XCTAssertFalse(printed.contains(salt) || printed.contains("agent"), printed)
        try await assertInvalidInput(.invalidInput) { try Receipt(json: "{}".data) }
    }

    func testAPeerNamesItsSignerAndAPinHoldsCallsToIt() async throws {
        let signer = try await client().connect().signer
        XCTAssertEqual(signer, agent.signer.text)
        let other = try Trust.pinnedKey(
            agent.channel_key.text, signers: [ChannelKey.generate().signer])
        try await assertNotSent(.untrustedPeer) {
            try await client(trust: other).sendSealedTask("agent", receipt: true)
        }
    }

    func testAVerifierIsAskedAboutTheSignerInACallAndInAnAudit() async throws {
        let asked = Locked<[Offer.Binding]>([])
        let hardware = Trust.verifier { offer in
            XCTAssertEqual(offer.binding.digest(platform: "sev-snp"), offer.evidence.rawEvidence)
            asked.update { $0.append(offer.binding) }
            return "measured"
        }
        let receipt = try await client(trust: hardware)
            .sendSealedTask("agent", receipt: true).receipt
        let facts = try await verify(receipt, trust: hardware)
        XCTAssertEqual(facts.assurance, .hardware)
        XCTAssertEqual(facts.measurement, "measured")
        XCTAssertEqual(asked.value.map(\.role), [.callee, .signer, .signer])
        XCTAssertEqual(asked.value.last?.publicKey, agent.signer.text)

        let refusing = Trust.verifier { offer in
            if offer.binding.role == .signer { throw HostError() }
            return "measured"
        }
        try await assertNotSent(.appraisalFailed) {
            try await client(trust: refusing).sendSealedTask("agent", receipt: true)
        }
        let refusal = try await assertFails("signer") { try await verify(receipt, trust: refusing) }
        XCTAssertTrue(refusal.cause is HostError)
        try await assertFails("signer") { try await verify(receipt, trust: .verifier { _ in "" }) }
    }

    func testEachCallsOwnIdentitySignsItAndItsGrantAndOneHandshakeServesThemAll() async throws {
        let (key, signatures) = try (SigningKey.generate(), Locked(0))
        let keystore = ClosureSigner(publicKey: key.publicKey) { message in
            signatures.update { $0 += 1 }
            return try key.sign(message)
        }
        let chain = try await user.chain.extend(
            signer: peer.key, subject: key.publicKey, scope: scope)
        let second = try Identity(chain: chain, signer: keystore)
        let transport = RecordingTransport()
        let shared = try peer.gatewayClient(at: "/tasks", transport: transport)

        let granted = try await shared.sendSealedTask(
            "agent", payload: "who", identity: second, grant: scope)
        XCTAssertEqual(signatures.value, 2)
        let streamed = try await shared.streamSealedTask("agent", payload: "who", identity: second)
            .all()
        let own = try await shared.sendSealedTask("agent")
        XCTAssertEqual(
            (granted.items + streamed + own.items).map(\.text),
            [key.publicKey, key.publicKey, peer.key.publicKey])
        XCTAssertEqual(transport.requests.value.filter { $0.url.contains("nonce=") }.count, 1)
    }

    func testAClientWithNoIdentitySendsOnlyTheCallsThatGiveOne() async throws {
        let transport = RecordingTransport()
        let reference = try Client(
            url: peer.url, identity: nil, trust: .pinnedKey(peer.details.channel_key.text),
            transport: transport)
        let refusal = try await assertNotSent(.identityFailed) {
            try await reference.sendTask("read")
        }
        XCTAssertNil(refusal.cause)
        XCTAssertTrue(transport.requests.value.isEmpty)

        let identity = try Identity(chain: peer.chain, signer: peer.key)
        let accepted = try await reference.sendTask("read", identity: identity)
        let legacy = try await reference.sendLegacyTask("read", identity: identity)
        let response = try await Client(url: agent.url.text, identity: nil, trust: pins)
            .sendSealedRequest("agent", request: .init(method: "GET", url: "/echo"), identity: user)
        XCTAssertEqual(accepted.outcome, .accepted)
        XCTAssertEqual([legacy.unverifiedStatus, response.status], [200, 200])
    }
}
