import CA2AResponse
import Foundation
import XCTest

final class RevocationTests: XCTestCase {
    func testEveryVector() async throws {
        let vectors = try JSON(file: "tests/vectors/revocation.json")
        var results: [String: Bool] = [:]
        for vector in vectors.cases.array {
            let hops = vectors.chains[dynamicMember: vector.chain.text]
            do {
                switch vector.kind.text {
                case "check": try check(vector, Chain(json: hops.encoded()))
                case "sign": try await sign(vector, Chain(json: hops.encoded()))
                default: try merge(vector)
                }
                results[vector.id.text] = true
            } catch {
                results[vector.id.text] = false
                XCTFail("\(vector.id.text): \(error)")
            }
        }
        XCTAssertFalse(results.isEmpty)
        try record(results, as: "swift.revocation-vectors.json")
    }

    func testAStatementMadeNowRevokesNowAndReadsBack() async throws {
        let root = try SigningKey.generate()
        let chain = try await Chain.issue(signer: root, subject: root.publicKey, scope: ["read"])
        let statement = try await chain.revoke(signer: root)
        let snapshot = try RevocationSnapshot(statements: [statement])
        XCTAssertEqual(snapshot.statements, [try RevocationStatement(json: statement.toJSON())])

        func verify(_ held: RevocationSnapshot, within bound: Duration) throws -> VerifiedChain {
            try chain.verify(
                trustedIssuers: [root.publicKey], revocations: held, maxRevocationStaleness: bound)
        }
        XCTAssertTrue(try verify(RevocationSnapshot(), within: .seconds(600)).revocationChecked)
        XCTAssertThrowsError(try verify(snapshot, within: .seconds(600))) {
            XCTAssertEqual(($0 as? ChainRefused)?.code, "CREDENTIAL_REVOKED")
        }
        XCTAssertThrowsError(try verify(snapshot, within: .seconds(-1))) {
            XCTAssertEqual(($0 as? InvalidInput)?.reason, .invalidInput)
        }
    }

    private func check(_ vector: JSON, _ chain: Chain) throws {
        do {
            let verified = try chain.verify(
                trustedIssuers: vector.trusted_issuers.array.map(\.text), at: vector.at.date,
                maxDepth: vector.max_depth.int,
                revocations: vector.snapshot.exists
                    ? RevocationSnapshot(json: vector.snapshot.joined) : nil,
                maxRevocationStaleness: vector.max_staleness.int.map { .seconds($0) })
            try expect(nil, vector.expect.code.string)
            try expect(verified.revocationsAsOf, vector.expect.as_of.date)
        } catch let error as ChainRefused {
            try expect(error.code, vector.expect.code.string)
            try expect(error.hop, vector.expect.hop.int)
        } catch let error as InvalidRevocation {
            try expect(error.code, vector.expect.code.string)
        }
    }

    private func sign(_ vector: JSON, _ chain: Chain) async throws {
        do {
            let statement = try await chain.revoke(
                signer: SigningKey(bytes: vector.revoker_seed.unhexed), hop: vector.hop.int,
                issuedAt: vector.issued_at.date)
            try expect(statement.toJSON().text, vector.expect.statement.string)
        } catch let error as InvalidInput {
            try expect(error.reason.rawValue, vector.expect.reason.string)
        }
    }

    private func merge(_ vector: JSON) throws {
        let merged = try RevocationSnapshot(json: vector.snapshot.joined)
            .merging(RevocationSnapshot(json: vector.other.joined))
        try expect(merged.toJSON().text, vector.expect.snapshot.string)
    }
}
