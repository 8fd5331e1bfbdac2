import CA2AResponse
import Foundation
import XCTest

/// Holds this package's lists of names to `names.json`, which a Rust test holds to the core.
final class NameTests: XCTestCase {
    private func coreNames(_ list: String) throws -> [String] {
        try JSON(file: "tests/conformance/names.json")[dynamicMember: list].array.map(\.text)
    }

    func testEachEnumHasTheCoresNames() throws {
        let assurances: [Assurance] = [.none, .pinned, .hardware]
        let executions: [Execution] = [.notStarted, .unknown]
        let stages: [Denied.Stage] = [.authentication, .admission, .duplicate, .handler]
        let roles: [Offer.Role] = [.callee, .caller, .signer]
        XCTAssertEqual(assurances.map(\.rawValue), try coreNames("assurance"))
        XCTAssertEqual(executions.map(\.rawValue), try coreNames("execution"))
        XCTAssertEqual(stages.map(\.rawValue), try coreNames("stage"))
        XCTAssertEqual(roles.map(\.rawValue), try coreNames("role"))
        XCTAssertEqual(
            Receipt.ContentName.allCases.map(\.rawValue), try coreNames("receipt_content"))
    }

    /// Reads the source, because Swift cannot list a type's static constants.
    func testTheReasonConstantsAreTheCoresReasons() throws {
        let file = repository.appending(path: "bindings/swift/Sources/CA2AResponse/Reason.swift")
        let constants = try String(contentsOf: file, encoding: .utf8)
            .matches(of: /let (?<name>\w+) = Reason\(rawValue: "(?<code>\w+)"\)/)
        let lists = ["call", "invalid_json", "invalid_request", "invalid_reply"]
        let reasons = try Set(lists.flatMap { try coreNames("\($0)_reason") })

        XCTAssertEqual(constants.map { String($0.code) }.sorted(), reasons.sorted())
        for constant in constants {
            XCTAssertEqual(constant.name.lowercased(), String(constant.code.filter { $0 != "_" }))
        }
    }
}
