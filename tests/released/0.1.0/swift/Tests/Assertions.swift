import CA2AResponse
import XCTest

/// Unlike `XCTAssertEqual`, this takes arguments that are awaited.
func same<Value: Equatable>(
    _ actual: Value, _ expected: Value, file: StaticString = #filePath, line: UInt = #line
) {
    XCTAssertEqual(actual, expected, file: file, line: line)
}

func thrown<Failure: Error>(
    _ type: Failure.Type, file: StaticString = #filePath, line: UInt = #line,
    _ work: () async throws -> Any
) async throws -> Failure {
    var failure: Failure?
    do {
        _ = try await work()
    } catch let error as Failure {
        failure = error
    }
    return try XCTUnwrap(failure, "no \(type) was thrown", file: file, line: line)
}

extension CallError {
    var summary: String { "\(label(of: outcome)) \(label(of: execution))" }
}

@discardableResult
func notSent(
    _ reason: Reason, file: StaticString = #filePath, line: UInt = #line,
    _ work: () async throws -> Any
) async throws -> NotSent {
    let error = try await thrown(NotSent.self, file: file, line: line, work)
    same(error.reason, reason, file: file, line: line)
    same(error.summary, "not_sent not_started", file: file, line: line)
    return error
}

func lost(
    _ reason: Reason, file: StaticString = #filePath, line: UInt = #line,
    _ work: () async throws -> Any
) async throws {
    let error = try await thrown(LostReply.self, file: file, line: line, work)
    same(error.reason, reason, file: file, line: line)
    same(error.summary, "lost unknown", file: file, line: line)
}

@discardableResult
func unauthenticated(
    _ reason: Reason, file: StaticString = #filePath, line: UInt = #line,
    _ work: () async throws -> Any
) async throws -> UnauthenticatedReply {
    let error = try await thrown(UnauthenticatedReply.self, file: file, line: line, work)
    same(error.reason, reason, file: file, line: line)
    same(error.summary, "unauthenticated unknown", file: file, line: line)
    return error
}
