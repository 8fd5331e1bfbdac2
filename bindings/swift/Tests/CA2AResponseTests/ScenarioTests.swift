import CA2AResponse
import Foundation
import XCTest

private typealias MakeTransport = @Sendable (_ rootPEM: String?, _ proxy: String?) -> any Transport

private enum Suite: String {
    case base = "scenarios"
    case sealed = "sealed-scenarios"
}

/// The result of a stream that the application left.
private struct Left {}

final class ScenarioTests: XCTestCase {
    #if os(Linux)
        func testEveryScenario() async throws {
            try await runScenarios(as: "swift") { CurlTransport(rootCertificates: $0, proxy: $1) }
        }

        func testEverySealedScenario() async throws {
            try await runScenarios(.sealed, as: "swift") {
                CurlTransport(rootCertificates: $0, proxy: $1)
            }
        }

        /// The nearest that Linux comes to testing Apple's transport. `with_peer.py` makes the
        /// scenarios' authority the system's.
        func testScenariosOnURLSession() async throws {
            // Linux's URLSession crashes on a bare challenge, and on headers that are cut short.
            let crashes = ["status-401", "dripping-headers", "handshake-dripping-headers"]
            // It also reads on, without bound, until its delegate queue gets a turn.
            let floods = [
                "endless-body", "deflate-bomb", "gzip-bomb", "handshake-endless",
                "handshake-gzip-bomb",
            ]
            try await runScenarios(as: "swift-urlsession", except: crashes + floods) { _, _ in
                URLSessionTransport()
            }
        }

        func testSealedScenariosOnURLSession() async throws {
            // For the same two reasons. Nor can its tasks be suspended and resumed.
            let leftOut = [
                "stalled-before-headers", "endless-output", "left-early", "backpressure",
                "renewal-endless",
            ]
            try await runScenarios(.sealed, as: "swift-urlsession", except: leftOut) { _, _ in
                URLSessionTransport()
            }
        }
    #else
        func testEveryScenario() async throws {
            for suite in [Suite.base, .sealed] {
                try await runScenarios(suite, as: "swift-urlsession") { pem, _ in
                    let base64 = pem?.split(separator: "\n").dropFirst().dropLast().joined()
                    let root = base64.flatMap { Data(base64Encoded: $0) }
                    return URLSessionTransport(rootCertificates: root.map { [$0] })
                }
            }
        }
    #endif
}

private func runScenarios(
    _ suite: Suite = .base, as runtime: String, except leftOut: [String] = [],
    transport: @escaping MakeTransport
)
    async throws
{
    let list = try "\(TestPeer().details.control_url.text)/\(suite.rawValue)/\(runtime)"
    let names = try await control(list).array.map(\.text).filter { !leftOut.contains($0) }
    XCTAssertFalse(names.isEmpty)
    try await withThrowingTaskGroup(of: Void.self) { group in
        for (index, name) in names.enumerated() {
            if index >= 4 { try await group.next() }
            group.addTask {
                let failures = try await runScenario(at: "\(list)/\(name)", transport: transport)
                XCTAssertEqual(failures, [], name)
            }
        }
        try await group.waitForAll()
    }
}

private func control(_ url: String, posting body: Data? = nil) async throws -> JSON {
    let reply = try await fetch(url, body: body)
    XCTAssertEqual(reply.status, 200, reply.body.text)
    return try JSON(parsing: reply.body)
}

private func runScenario(at url: String, transport: MakeTransport) async throws -> [String] {
    let opened = try await control(url, posting: "{}".data)
    let settings = opened.client
    let client = try Client(
        url: settings.url.text,
        identity: Identity(
            chain: Chain(json: settings.chain.encoded()),
            signer: SigningKey(bytes: settings.holder_seed.unhexed)),
        trust: .fromPolicy(settings.trust.encoded()),
        headers: XCTUnwrap(settings.headers.value as? [String: String]),
        transport: transport(settings.ca_pem.string, settings.proxy.string))

    var answer = opened
    while answer.call.exists {
        let items = Locked<[Data]>([])
        let result = try await result(of: answer.call, on: client, items: items)
        let observed = try observe(result, items: items.value)
        answer = try await control(opened.report_url.text, posting: observed)
    }
    return answer.failures.array.map(\.text)
}

private func result(of call: JSON, on client: Client, items: Locked<[Data]>) async throws
    -> any Sendable
{
    let cancelled = Locked<(any CallError)?>(nil)
    let task = Task {
        try await make(call, on: client, items: items) { outcome in
            cancelled.update { $0 = outcome }
        }
    }
    if let url = call.cancel_url.string {
        _ = try await control(url)
        task.cancel()
    }
    do {
        return try await task.value
    } catch is CancellationError {
        return try XCTUnwrap(cancelled.value)
    } catch {
        XCTAssertFalse(call.cancel_url.exists, "cancellation must propagate")
        return error
    }
}

private func make(
    _ call: JSON, on client: Client, items: Locked<[Data]>, onCancel: @escaping CancelHandler
) async throws -> any Sendable {
    let timeout = call.timeout_ms.milliseconds
    let softwareOnly: Attester = { _ in .softwareOnly }
    let attester = call.attest_caller.isTrue ? softwareOnly : nil
    if call.connect.isTrue {
        try await client.connect(timeout: timeout, onCancel: onCancel)
    }
    if call.stream.exists {
        return try await makeSealed(
            call, on: client, attester: attester, items: items, onCancel: onCancel)
    }
    if call.legacy.isTrue {
        return try await client.sendLegacyTask(
            call.capability.text, payload: call.payload.string?.data,
            recordID: call.record_id.string,
            attester: attester, timeout: timeout, onCancel: onCancel)
    }
    return try await client.sendTask(
        call.capability.text, payload: call.payload.string?.data, recordID: call.record_id.string,
        attester: attester, timeout: timeout, onCancel: onCancel)
}

private func makeSealed(
    _ call: JSON, on client: Client, attester: Attester?, items: Locked<[Data]>,
    onCancel: @escaping CancelHandler
) async throws -> any Sendable {
    let idleTimeout = call.idle_timeout_ms.int.map(Duration.milliseconds)
    guard call.stream.isTrue else {
        let reply = try await client.sendSealedTask(
            call.capability.text, payload: call.payload.string?.data,
            recordID: call.record_id.string, attester: attester,
            timeout: call.timeout_ms.milliseconds, idleTimeout: idleTimeout,
            maxOutputBytes: call.max_output_bytes.int, onCancel: onCancel)
        items.update { $0 = reply.items }
        return reply
    }
    let stream = client.streamSealedTask(
        call.capability.text, payload: call.payload.string?.data, recordID: call.record_id.string,
        attester: attester, timeout: call.timeout_ms.milliseconds, idleTimeout: idleTimeout,
        maxOutputBytes: call.max_output_bytes.int, onCancel: onCancel)
    for try await item in stream {
        items.update { $0.append(item) }
        if let url = call.item_url.string {
            // In a task of its own, so that a cancellation reaches the stream and not this request.
            _ = try await Task { try await control(url) }.value
        }
        if items.value.count == call.leave_after.int { return Left() }
    }
    return try XCTUnwrap(stream.accepted)
}

private func observe(_ result: any Sendable, items: [Data]) throws -> Data {
    var seen: [String: Any] = ["text": everyRendering(of: result), "items": items.map(\.hex)]
    if result is Left {
        seen["outcome"] = "left"
    }
    if let reply = result as? any AuthenticatedReply {
        seen["assurance"] = reply.assurance.rawValue
        seen["request_sha256"] = reply.requestSHA256
    }
    if let error = result as? any CallError {
        seen["outcome"] = error.outcome.rawValue
        seen["execution"] = error.execution.rawValue
        seen["reason"] = error.anyReason?.rawValue
    }
    if let accepted = result as? Accepted ?? (result as? SealedAccepted)?.accepted {
        seen["outcome"] = accepted.outcome.rawValue
        seen["body"] = accepted.bodyBytes.text
    }
    if let denied = result as? Denied {
        seen["status"] = denied.status
        seen["code"] = denied.code
        seen["stage"] = denied.stage?.rawValue
    }
    if let legacy = result as? LegacyReply {
        seen["outcome"] = "legacy"
        seen["body"] = legacy.unverifiedBodyBytes.text
    }
    return try JSON(seen).encoded()
}
