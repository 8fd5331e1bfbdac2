import CA2AResponse
import Foundation
import XCTest

final class TrustTests: XCTestCase {
    private let longAgo = Date(timeIntervalSince1970: 1)

    private func digest(_ byte: String) -> [String] {
        ["sha384:" + String(repeating: byte, count: 48)]
    }

    private func call(_ agent: String, _ trust: Trust) async throws -> Accepted {
        try await Caller().client(of: agent, trust: trust).sendTask("read")
    }

    private func offer(of agent: String) async throws -> Offer {
        let offers = Log<Offer>()
        let verifier: Verifier = { offer in
            offers.add(offer)
            return offer.evidence.claimedMeasurement
        }
        same(try await call(agent, .verifier(verifier)).measurement, try env("MEASUREMENT"))
        return try XCTUnwrap(offers.values.first)
    }

    func testPinsKeys() async throws {
        let (key, other) = try (env("AGENT_KEY"), ChannelKey.generate().publicKey)
        same(try await call("AGENT", .pinnedKey(other, key)).assurance, .pinned)
        same(try await call("AGENT", .pinnedKeys([other, key])).assurance, .pinned)
        try await notSent(.untrustedPeer) { try await call("AGENT", .pinnedKey(other)) }
        try await notSent(.invalidPolicy) { try Trust.pinnedKeys([]) }
        try await notSent(.invalidKey) { try Trust.pinnedKey("00") }
    }

    func testReadsAPolicyFile() async throws {
        let unattested = utf8(#"{"version": 1, "trust": "unattested"}"#)
        let asking = utf8(#"{"version": 1, "trust": "verifier"}"#)
        same(try await call("AGENT", .fromPolicy(unattested)).assurance, Assurance.none)
        same(
            try await call("TDX", .fromPolicy(asking, verifier: { _ in "measured" })).measurement,
            "measured")
        try await notSent(.invalidPolicy) { try Trust.fromPolicy(asking) }
        try await notSent(.invalidPolicy) { try Trust.fromPolicy(unattested) { _ in "measured" } }
        try await notSent(.invalidPolicy) { try Trust.fromPolicy(utf8("{}")) }
    }

    func testShowsAVerifierTheOffer() async throws {
        let offer = try await offer(of: "SEV_SNP")
        let binding: Offer.Binding = offer.binding
        same([label(of: binding.role), binding.publicKey], try ["callee", env("AGENT_KEY")])
        XCTAssertFalse(binding.nonce.isEmpty)
        same(offer.evidence.platform, "sev-snp")
        same(
            binding.digest(platform: "sev-snp"),
            try XCTUnwrap(offer.evidence.rawEvidence)[0x50..<0x70])
        same(["tdx", "tpm", "sgx"].map { binding.digest(platform: $0)?.count }, [32, 32, nil])
    }

    func testTakesAnythingButAMeasurementAsARefusal() async throws {
        let refusing = Trust.verifier { _ in throw OwnError() }
        let error = try await notSent(.appraisalFailed) { try await call("TDX", refusing) }
        XCTAssertTrue(error.cause is OwnError)
        try await notSent(.appraisalFailed) { try await call("TDX", .verifier { _ in "" }) }
        try await notSent(.untrustedPeer) { try await call("AGENT", refusing) }
    }

    func testAttestsTheCaller() async throws {
        let client = try await Caller().client()
        let evidence = Evidence(
            platform: "tpm", claimedMeasurement: "mine", rawEvidence: Data([1]),
            quoteSignature: Data([2]),
            attestationKeyPEM: Data([3]), attestationKeyChainPEM: Data([4]))
        let parts: [Data?] = [
            evidence.rawEvidence, evidence.quoteSignature, evidence.attestationKeyPEM,
            evidence.attestationKeyChainPEM,
        ]
        same(parts.map { $0?.first }, [1, 2, 3, 4])
        same(Evidence.softwareOnly.platform, "software-only")
        for (offered, measurement) in [(evidence, "mine"), (.softwareOnly, nil)] {
            let attester: Attester = { binding in
                same(binding.role, .caller)
                return offered
            }
            let seen = try await client.sendTask("read", attester: attester).body(as: Seen.self)
            same(seen.fields["caller_measurement"], .some(measurement))
        }
        let error = try await notSent(.attesterFailed) {
            try await client.sendTask("read", attester: { _ in throw OwnError() })
        }
        XCTAssertTrue(error.cause is OwnError)
    }

    func testAppliesEachSevSnpTerm() async throws {
        let (allowed, pem, roots) = try (
            [env("MEASUREMENT")], env("SEV_SNP_CERTIFICATES"), env("SEV_SNP_ROOTS")
        )
        let met = try Trust.sevSnp(
            measurements: allowed, certificates: pem, minGuestSVN: 2,
            minTCB: ["milan": ["bootloader": 2, "tee": 3, "snp": 4, "microcode": 200]],
            requiredPlatformFlags: nil, forbiddenPlatformFlags: ["smt_enabled"],
            crl: env("SEV_SNP_CRL"), roots: roots, at: Date())
        let reply = try await call("SEV_SNP", met)
        same([label(of: reply.assurance), reply.measurement], ["hardware", allowed.first])
        let unmet: [Trust] = try [
            .sevSnp(measurements: digest("00"), certificates: pem, roots: roots),
            .sevSnp(measurements: allowed, certificates: pem, minGuestSVN: 3, roots: roots),
            .sevSnp(
                measurements: allowed, certificates: pem, minTCB: ["milan": ["snp": 5]],
                roots: roots),
            .sevSnp(
                measurements: allowed, certificates: pem, requiredPlatformFlags: ["ecc_enabled"],
                roots: roots),
            .sevSnp(measurements: allowed, certificates: pem, roots: roots, at: longAgo),
        ]
        for trust in unmet {
            try await notSent(.appraisalFailed) { try await call("SEV_SNP", trust) }
        }
        try await notSent(.invalidPolicy) { try Trust.sevSnp(measurements: [], certificates: pem) }
        try await notSent(.invalidPolicy) {
            try Trust.sevSnp(measurements: allowed, certificates: pem, crl: "not PEM", roots: roots)
        }
    }

    func testAppliesEachTdxTerm() async throws {
        let (allowed, json, roots) = try (
            [env("MEASUREMENT")], env("TDX_COLLATERAL"), env("TDX_ROOTS")
        )
        let met = try Trust.tdx(
            measurements: allowed, collateral: json, rtmr0: digest("a0"), rtmr1: digest("a1"),
            rtmr2: digest("a2"),
            rtmr3: digest("a3"), tcbStatuses: ["UpToDate"], roots: roots, at: Date())
        same(try await call("TDX", met).measurement, allowed.first)
        let unmet: [Trust] = try [
            .tdx(measurements: allowed, collateral: json),
            .tdx(measurements: digest("00"), collateral: json, roots: roots),
            .tdx(measurements: allowed, collateral: json, rtmr0: digest("00"), roots: roots),
            .tdx(measurements: allowed, collateral: json, rtmr1: digest("00"), roots: roots),
            .tdx(measurements: allowed, collateral: json, rtmr2: digest("00"), roots: roots),
            .tdx(measurements: allowed, collateral: json, rtmr3: digest("00"), roots: roots),
            .tdx(measurements: allowed, collateral: json, tcbStatuses: ["OutOfDate"], roots: roots),
            .tdx(measurements: allowed, collateral: json, roots: roots, at: longAgo),
        ]
        for trust in unmet {
            try await notSent(.appraisalFailed) { try await call("TDX", trust) }
        }
        try await notSent(.invalidPolicy) { try Trust.tdx(measurements: allowed, collateral: "{}") }
    }

    // Only the vendors can make bare evidence that passes, so claims are held to their types alone.
    private func failedCheck(_ verify: () throws -> Claims) async throws -> String {
        let error = try await thrown(InvalidEvidence.self) {
            let claims = try verify()
            let inferred: [String: String] = try claims.decode()
            let named = try claims.decode(as: [String: String].self, using: JSONDecoder())
            return (claims.measurement as String, claims.jsonBytes as Data, inferred, named)
        }
        return error.check
    }

    func testRefusesBareEvidenceThatIsNotTheVendors() async throws {
        let (sevSnp, tdx) = try await (offer(of: "SEV_SNP").evidence, offer(of: "TDX").evidence)
        let (report, quote) = try (XCTUnwrap(sevSnp.rawEvidence), XCTUnwrap(tdx.rawEvidence))
        let pem = try utf8(env("SEV_SNP_CERTIFICATES") + env("SEV_SNP_ROOTS"))
        let json = try utf8(env("TDX_COLLATERAL"))
        let checks = try await [
            failedCheck { try Evidence.verifySevSnp(report: report, certificates: pem) },
            failedCheck { try Evidence.verifySevSnp(report: quote, certificates: pem, at: Date()) },
            failedCheck { try Evidence.verifyTdx(quote: quote, collateral: json) },
            failedCheck { try Evidence.verifyTdx(quote: report, collateral: json, at: Date()) },
        ]
        same(checks, ["chain", "format", "chain", "format"])
    }
}
