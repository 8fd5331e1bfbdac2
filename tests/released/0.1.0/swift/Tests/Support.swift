import CA2AResponse
import Foundation
import XCTest

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

let parentHash = String(repeating: "ab", count: 32)

func env(_ name: String) throws -> String {
    try XCTUnwrap(ProcessInfo.processInfo.environment[name], "\(name) is not set")
}

func utf8(_ text: String) -> Data { Data(text.utf8) }

/// A caller that the agents in the environment admit.
struct Caller {
    let root: SigningKey
    let holder: SigningKey
    let identity: Identity
    let pinned: Trust

    init() async throws {
        root = try SigningKey(parsing: utf8(env("ROOT_KEY")))
        holder = try SigningKey.generate()
        let chain = try await Chain.issue(
            signer: root, subject: holder.publicKey, scope: ["read", "refuse", "write"])
        identity = try Identity(chain: chain, signer: holder)
        pinned = try Trust.pinnedKey(env("AGENT_KEY"))
    }

    func client(
        of agent: String = "AGENT", trust: Trust? = nil,
        over transport: any Transport = DefaultTransport()
    ) throws -> Client {
        try Client(
            url: env("\(agent)_URL"), identity: identity, trust: trust ?? pinned,
            transport: transport)
    }
}

/// What the agent's handler was given.
struct Seen: Decodable {
    let fields: [String: String?]

    enum CodingKeys: String, CodingKey {
        case fields = "readable_data"
    }
}

struct OwnError: Error {}

struct ClosureTransport: Transport {
    let answer: @Sendable (TransportRequest) async throws -> TransportReply

    func send(_ request: TransportRequest) async throws -> TransportReply {
        try await answer(request)
    }
}

/// Collects values from any task.
final class Log<Value: Sendable>: @unchecked Sendable {
    private let lock = NSLock()
    private var logged: [Value] = []
    var values: [Value] { lock.withLock { logged } }

    func add(_ value: Value) { lock.withLock { logged.append(value) } }
}

func http(_ url: String, body: Data? = nil) async throws -> (status: Int, body: Data) {
    var request = try URLRequest(url: XCTUnwrap(URL(string: url)))
    request.httpMethod = body == nil ? "GET" : "POST"
    request.httpBody = body
    request.setValue("close", forHTTPHeaderField: "Connection")
    let (data, response) = try await URLSession.shared.data(for: request)
    return try (XCTUnwrap(response as? HTTPURLResponse).statusCode, data)
}
