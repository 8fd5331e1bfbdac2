import CA2AResponse
import Foundation
import XCTest

final class CallHeadersTests: XCTestCase {
    private let transport = RecordingTransport()

    /// What each request had under that name, in any case.
    private func sent(_ name: String) -> [[String]] {
        transport.requests.value.map {
            $0.headers.filter { $0.name.lowercased() == name }.map(\.value)
        }
    }

    /// `agent` is one of our own, or nil for the reference.
    private func check(
        _ agent: JSON? = nil, _ call: (Client, [String: String]) async throws -> Any
    ) async throws {
        let peer = try TestPeer()
        let chain = try agent.map { try Chain(json: $0.chain.text.data) } ?? peer.chain
        let client = try Client(
            url: agent?.url.text ?? peer.url, identity: Identity(chain: chain, signer: peer.key),
            trust: .unattested(), headers: ["Authorization": "client", "X-Kept": "kept"],
            transport: transport)
        try await assertNotSent(.invalidInput) { try await call(client, ["a": "a\r\nb: c"]) }

        _ = try await call(client, ["authorization": "call", "x-trace": "trace"])
        XCTAssertEqual(sent("authorization"), [["call"], ["call"]])
        XCTAssertEqual(sent("x-trace"), [["trace"], ["trace"]])
        XCTAssertEqual(sent("x-kept"), [["kept"], ["kept"]])

        _ = try await call(client, [:])
        XCTAssertEqual([sent("authorization").last, sent("x-trace").last], [["client"], []])
    }

    func testATaskHasItsOwnHeaders() async throws {
        try await check { try await $0.sendTask("read", headers: $1) }
    }

    func testALegacyTaskHasItsOwnHeaders() async throws {
        try await check { try await $0.sendLegacyTask("read", headers: $1) }
    }

    func testASealedTaskHasItsOwnHeaders() async throws {
        try await check(TestPeer().details.sealed_agent) {
            try await $0.sendSealedTask("echo", payload: "", headers: $1)
        }
    }

    func testAStreamHasItsOwnHeaders() async throws {
        try await check(TestPeer().details.sealed_agent) { client, headers in
            try await client.streamSealedTask("echo", payload: "", headers: headers).all()
        }
    }

    func testASealedRequestHasItsOwnHeadersOutsideTheSeal() async throws {
        try await check(TestPeer().details.gateway) { client, headers in
            let response = try await client.sendSealedRequest(
                "agent", request: SealedRequest(method: "GET", url: "/echo"), headers: headers)
            XCTAssertNil(response.header("x-trace"))
            return try await response.body.all()
        }
    }
}
