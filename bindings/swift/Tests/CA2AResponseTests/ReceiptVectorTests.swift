import CA2AResponse
import Foundation
import XCTest

final class ReceiptVectorTests: XCTestCase {
    func testEveryVector() async throws {
        var results: [String: Bool] = [:]
        for vector in try JSON(file: "tests/vectors/receipts.json").cases.array {
            let observed = try await canonicalize(JSON(observe(vector)).encoded()).text
            let expected = try canonicalize(vector.expect.encoded()).text
            results[vector.id.text] = observed == expected
            XCTAssertEqual(observed, expected, vector.id.text)
        }
        XCTAssertFalse(results.isEmpty)
        try record(results, as: "swift.receipt-vectors.json")
    }

    private func observe(_ vector: JSON) async throws -> [String: Any] {
        do {
            if vector.kind.text == "verify" {
                return try await ["facts": json(of: verify(vector.file, as: vector))]
            }
            var facts: [Facts] = []
            for file in vector.files.array { facts.append(try await verify(file, as: vector)) }
            return ["parents": lineage(facts).map(json(of:))]
        } catch let error as InvalidReceipt {
            return ["check": error.check]
        } catch let error as InvalidInput {
            return ["reason": error.reason.rawValue]
        }
    }

    private func verify(_ file: JSON, as vector: JSON) async throws -> Facts {
        func content(_ parts: JSON) -> Receipt.Content? { parts.exists ? .data(parts.joined) : nil }
        let verifier: Verifier = { _ in
            guard let measurement = vector.measurement.string else { throw HostError() }
            return measurement
        }
        let trust = try Trust.fromPolicy(
            vector.policy.encoded(),
            verifier: vector.policy.trust.text == "verifier" ? verifier : nil)
        let given = vector.contents
        return try await verifyReceipt(
            file.joined, trust: trust, trustedIssuers: vector.trusted_issuers.array.map(\.text),
            payload: content(given.payload), request: content(given.request),
            output: content(given.output), response: content(given.response),
            body: content(given.body),
            revocations: vector.snapshot.exists
                ? RevocationSnapshot(json: vector.snapshot.joined) : nil,
            at: vector.at.date, maxDepth: vector.max_depth.int)
    }

    private func json(of parent: Facts.Parent) -> Any {
        switch parent {
        case .none: NSNull()
        case .proven(let index): index
        case .unproven: "unproven"
        }
    }

    private func json(of facts: Facts) -> [String: Any] {
        func seconds(_ date: Date) -> Int { Int(date.timeIntervalSince1970) }
        let fields: [String: Any?] = [
            "user": facts.user, "subject": facts.subject, "capability": facts.capability,
            "request_sha256": facts.requestSHA256,
            "parent_request_sha256": facts.parentRequestSHA256, "record_id": facts.recordID,
            "parent_record_hash": facts.parentRecordHash, "granted_scope": facts.grantedScope,
            "signer": facts.signer, "assurance": facts.assurance.rawValue,
            "measurement": facts.measurement, "issued_at": seconds(facts.issuedAt),
            "outcome": facts.outcome.rawValue, "status": facts.status, "code": facts.code,
            "http_status": facts.httpStatus, "checked": facts.checked.map(\.rawValue),
            "revocations_as_of": facts.revocationsAsOf.map(seconds),
        ]
        return fields.mapValues { $0 ?? NSNull() }
    }
}
