import CA2AResponse
import Foundation
import XCTest

final class EvidenceTests: XCTestCase {
    func testCapturedEvidenceGetsTheExpectedVerdicts() throws {
        let folder = repository.deletingLastPathComponent().appending(path: "shared/data")
        try XCTSkipUnless(
            FileManager.default.fileExists(atPath: folder.path),
            "needs the test data in ../shared/data")
        let cases = try JSON(file: "tests/vectors/evidence.json").cases.array
        XCTAssertFalse(cases.isEmpty)
        for vector in cases {
            func read(_ path: JSON) throws -> Data {
                try Data(contentsOf: folder.appending(path: path.text))
            }
            var evidence = try read(vector.evidence)
            if let offset = vector.flip.int { evidence[offset] ^= 1 }
            let endorsements = try vector.endorsements.array.map(read).reduce(Data(), +)
            let verify: (Data, Data, Date) throws -> Claims =
                switch vector.platform.text {
                case "sev-snp": Evidence.verifySevSnp
                case "tdx": Evidence.verifyTdx
                case "azure": Evidence.verifyAzure
                default:
                    { quote, key, _ in
                        try Evidence.verifyTpm(
                            quote: quote, signature: read(vector.signature), attestationKey: key)
                    }
                }
            do {
                let time = try Date(timeIntervalSince1970: Double(XCTUnwrap(vector.at.int)))
                let claims = try verify(evidence, endorsements, time)
                XCTAssertEqual(claims.measurement, vector.measurement.string, vector.name.text)
                XCTAssertEqual(
                    try claims.decode(as: Platform.self).platform, vector.platform.string)
            } catch let error as InvalidEvidence {
                XCTAssertEqual(error.check, vector.check.string, vector.name.text)
            }
        }
    }

    func testEverySevSnpArgumentReachesThePolicy() async throws {
        let agent = try await SyntheticAgent(scenario: "sev-snp-accepted")
        func trust(
            measurements: [String]? = nil, svn: Int? = nil, tcb: [String: [String: Int]]? = nil,
            required: [String]? = nil, forbidden: [String]? = nil, crl: String? = nil,
            at time: Date? = nil
        ) throws -> Trust {
            try .sevSnp(
                measurements: measurements ?? agent.measurements,
                certificates: agent.policy.certificates.text,
                minGuestSVN: svn, minTCB: tcb, requiredPlatformFlags: required,
                forbiddenPlatformFlags: forbidden, crl: crl, roots: agent.policy.roots.string,
                at: time)
        }
        try await agent.assertTrusted(by: trust(svn: 0, forbidden: ["tio_enabled"], at: Date()))
        try await agent.assertFails("measurement", under: trust(measurements: [otherDigest]))
        try await agent.assertFails("guest_svn", under: trust(svn: 1_000_000))
        try await agent.assertFails("tcb", under: trust(tcb: ["milan": ["snp": 255]]))
        try await agent.assertFails("platform_flags", under: trust(required: ["tio_enabled"]))
        try await agent.assertFails("validity", under: trust(at: Date(timeIntervalSince1970: 1)))
        // The synthetic host has no flag to forbid.
        let unknown = try await assertInvalidInput(.invalidPolicy) {
            try trust(forbidden: ["other"])
        }
        XCTAssertTrue(unknown.description.contains("forbidden_platform_flags"), unknown.description)
        try await assertInvalidInput(.invalidPolicy) { try trust(crl: "not PEM") }
        try await assertInvalidInput(.invalidPolicy) { try trust(svn: -1) }
        try await assertInvalidInput(.invalidPolicy) {
            try trust(at: Date(timeIntervalSince1970: .nan))
        }
    }

    func testEveryArgumentForAFleetReachesThePolicy() async throws {
        let allowed = [otherDigest]
        let floors = ["milan": ["snp": 1, "microcode": 1]]
        func assertNamed(_ term: String, _ build: @autoclosure () throws -> Trust) {
            XCTAssertThrowsError(try build()) { XCTAssertTrue("\($0)".contains("`\(term)`"), term) }
        }
        assertNamed(
            "host_data",
            try .sevSnp(measurements: allowed, anyHost: true, hostData: [], minTCB: floors))
        assertNamed(
            "family_id",
            try .sevSnp(measurements: allowed, anyHost: true, familyID: [], minTCB: floors))
        assertNamed(
            "image_id",
            try .sevSnp(measurements: allowed, anyHost: true, imageID: [], minTCB: floors))
        assertNamed(
            "id_key_digest",
            try .sevSnp(measurements: allowed, anyHost: true, idKeyDigest: [], minTCB: floors))
        assertNamed(
            "author_key_digest",
            try .sevSnp(measurements: allowed, anyHost: true, authorKeyDigest: [], minTCB: floors))
        assertNamed(
            "chip_id", try .sevSnp(measurements: allowed, anyHost: true, chipID: [], minTCB: floors)
        )
        assertNamed(
            "csp_id", try .sevSnp(measurements: allowed, anyHost: true, cspID: [], minTCB: floors))
        assertNamed(
            "required_mitigations",
            try .sevSnp(
                measurements: allowed, anyHost: true, minTCB: floors, requiredMitigations: [:]))
        assertNamed(
            "mr_config_id",
            try .tdx(
                measurements: allowed, anyHost: true, mrConfigID: [], minTCBEvaluationDataNumber: 1)
        )
        assertNamed(
            "mr_owner",
            try .tdx(
                measurements: allowed, anyHost: true, mrOwner: [], minTCBEvaluationDataNumber: 1))
        assertNamed(
            "mr_owner_config",
            try .tdx(
                measurements: allowed, anyHost: true, mrOwnerConfig: [],
                minTCBEvaluationDataNumber: 1))
        assertNamed(
            "td_attributes",
            try .tdx(
                measurements: allowed, anyHost: true, tdAttributes: [],
                minTCBEvaluationDataNumber: 1))
        assertNamed(
            "xfam",
            try .tdx(measurements: allowed, anyHost: true, xfam: [], minTCBEvaluationDataNumber: 1))
        assertNamed(
            "ppid",
            try .tdx(measurements: allowed, anyHost: true, ppid: [], minTCBEvaluationDataNumber: 1))
    }

    func testEveryAzureArgumentReachesThePolicy() async throws {
        let agent = try await SyntheticAgent(scenario: "azure-appraised")
        let hardware = try Trust.fromPolicy(agent.policy.hardware.encoded())
        let value = ["sha256:" + String(repeating: "04", count: 32)]
        let trust = try Trust.azure(hardware: hardware, pcrs: [4: value], vmID: ["0a-1"])
        let reply = try await TestPeer().client(url: agent.url, trust: trust).sendTask("read")
        XCTAssertEqual(reply.assurance, .hardware)
        try await agent.assertFails("pcr", under: .azure(hardware: hardware, pcrs: [5: value]))
        try await agent.assertFails(
            "vm_id", under: .azure(hardware: hardware, pcrs: [4: value], vmID: ["other"]))
        try await agent.assertFails(
            "secure_boot", under: .azure(hardware: hardware, pcrs: [4: value], secureBoot: false))
        try await agent.assertFails(
            "console_enabled",
            under: .azure(hardware: hardware, pcrs: [4: value], consoleEnabled: true))
    }

    func testEveryTpmArgumentReachesThePolicy() async throws {
        let agent = try await SyntheticAgent(scenario: "tpm-appraised")
        let (allowed, roots) = (agent.measurements, agent.policy.roots.text)
        try await agent.assertTrusted(by: .tpm(measurements: allowed, roots: roots))
        try await agent.assertFails(
            "pcr", under: .tpm(measurements: allowed, roots: roots, pcrSelection: [7]))
        try await agent.assertFails(
            "validity",
            under: .tpm(measurements: allowed, roots: roots, at: Date(timeIntervalSince1970: 1)))
        let error = try await assertInvalidInput(.invalidPolicy) {
            try Trust.tpm(measurements: allowed, attestationKeys: "")
        }
        XCTAssertTrue(error.description.contains("`attestation_keys`:"), error.description)
    }

    func testEveryTdxArgumentReachesThePolicy() async throws {
        let agent = try await SyntheticAgent(scenario: "tdx-accepted")
        let collateral =
            try agent.policy.collateral.string ?? agent.policy.collateral.encoded().text
        func trust(wrongRTMR: Int? = nil, statuses: [String]? = nil, at time: Date? = nil) throws
            -> Trust
        {
            let rtmrs = (0..<4).map { $0 == wrongRTMR ? [otherDigest] : nil }
            return try .tdx(
                measurements: agent.measurements, collateral: collateral, rtmr0: rtmrs[0],
                rtmr1: rtmrs[1],
                rtmr2: rtmrs[2], rtmr3: rtmrs[3], tcbStatuses: statuses,
                roots: agent.policy.roots.string, at: time)
        }
        try await agent.assertTrusted(by: trust())
        for index in 0..<4 {
            try await agent.assertFails("rtmr", under: trust(wrongRTMR: index))
        }
        try await agent.assertFails("tcb", under: trust(statuses: ["OutOfDate"]))
        try await agent.assertFails("validity", under: trust(at: Date(timeIntervalSince1970: 1)))
    }
}

private let otherDigest = "sha384:" + String(repeating: "7e", count: 48)

private struct Platform: Decodable {
    let platform: String
}

/// A reference server on synthetic hardware, borrowed from a scenario.
private struct SyntheticAgent {
    let url: String
    let policy: JSON
    var measurements: [String] { policy.measurements.array.map(\.text) }

    init(scenario: String) async throws {
        let control = try TestPeer().details.control_url.text
        let opened = try await fetch(
            "\(control)/scenarios/swift-terms/\(scenario)", body: "{}".data)
        let client = try JSON(parsing: opened.body).client
        (url, policy) = (client.url.text, client.trust)
    }

    func assertTrusted(by trust: Trust) async throws {
        let reply = try await TestPeer().client(url: url, trust: trust).sendTask("read")
        XCTAssertEqual(reply.assurance, .hardware)
        XCTAssertEqual(reply.measurement, measurements.first)
    }

    func assertFails(_ check: String, under trust: Trust, line: UInt = #line) async throws {
        let error = try await assertNotSent(.appraisalFailed, line: line) {
            try await TestPeer().client(url: url, trust: trust).connect()
        }
        XCTAssertTrue(error.description.contains(check), error.description, line: line)
    }
}
