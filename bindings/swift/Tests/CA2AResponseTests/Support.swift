import CA2AResponse
import Foundation
import XCTest

let repository = (0..<5).reduce(URL(filePath: #filePath)) { url, _ in
    url.deletingLastPathComponent()
}

/// Loosely typed JSON, for the vector and scenario files.
@dynamicMemberLookup
struct JSON: @unchecked Sendable {
    let value: Any?

    init(_ value: Any?) {
        self.value = value is NSNull ? nil : value
    }

    init(parsing data: Data) throws {
        self.init(try JSONSerialization.jsonObject(with: data, options: .fragmentsAllowed))
    }

    init(file: String) throws {
        try self.init(parsing: Data(contentsOf: repository.appending(path: file)))
    }

    subscript(dynamicMember key: String) -> JSON { JSON((value as? [String: Any])?[key]) }

    var exists: Bool { value != nil }
    var string: String? { value as? String }
    var text: String { string ?? "" }
    var int: Int? { value as? Int }
    var isTrue: Bool { value as? Bool == true }
    var array: [JSON] { (value as? [Any] ?? []).map(JSON.init) }
    var unhexed: Data { Data(hex: text) }
    var date: Date? { int.map { Date(timeIntervalSince1970: TimeInterval($0)) } }
    var milliseconds: Duration { .milliseconds(int ?? 0) }

    /// A vector's list of parts, joined.
    var joined: Data {
        array.reduce(into: Data()) { all, part in
            let once =
                part.hex.exists ? part.hex.unhexed : Data(part[dynamicMember: "text"].text.utf8)
            // Doubling, because a debug build is slow to join a million parts.
            let size = once.count * (part.times.int ?? 1)
            var repeated = once
            while repeated.count < size { repeated += repeated }
            all += repeated.prefix(size)
        }
    }

    func encoded() throws -> Data { try JSONSerialization.data(withJSONObject: value as Any) }
}

extension Data {
    init(hex: String) {
        let digits = hex.compactMap(\.hexDigitValue)
        self.init(
            stride(from: 1, to: digits.count, by: 2).map { UInt8(digits[$0 - 1] << 4 | digits[$0]) }
        )
    }

    var text: String { String(decoding: self, as: UTF8.self) }

    var hex: String {
        let digits = Array("0123456789abcdef".utf8)
        return String(unsafeUninitializedCapacity: 2 * count) { hex in
            for (index, byte) in [UInt8](self).enumerated() {
                hex[2 * index] = digits[Int(byte >> 4)]
                hex[2 * index + 1] = digits[Int(byte & 15)]
            }
            return 2 * count
        }
    }
}

extension String {
    var data: Data { Data(utf8) }
}

extension CallError {
    var anyReason: Reason? {
        (self as? NotSent)?.reason ?? (self as? LostReply)?.reason
            ?? (self as? UnauthenticatedReply)?.reason
    }
}

final class Locked<Value>: @unchecked Sendable {
    private let lock = NSLock()
    private var stored: Value

    init(_ value: Value) { stored = value }

    var value: Value { lock.withLock { stored } }

    func update(_ change: (inout Value) -> Void) { lock.withLock { change(&stored) } }
}

/// Runs `work` on that many threads, released together.
func race<Value>(
    threads: Int, _ work: @escaping @Sendable () throws -> Value
) -> [Result<Value, any Error>] {
    let results = Locked<[Result<Value, any Error>]>([])
    let (ready, done) = (DispatchGroup(), DispatchGroup())
    for _ in 0..<threads {
        ready.enter()
        done.enter()
    }
    for _ in 0..<threads {
        Thread.detachNewThread {
            ready.leave()
            ready.wait()
            let result = Result { try work() }
            results.update { $0.append(result) }
            done.leave()
        }
    }
    done.wait()
    return results.value
}

/// Every way that an application could print a value.
func everyRendering(of value: Any) -> String {
    var dumped = ""
    dump(value, to: &dumped)
    let localized = (value as? any Error)?.localizedDescription ?? ""
    return ["\(value)", String(reflecting: value), dumped, localized].joined(separator: "\n")
}

struct UnexpectedSuccess: Error {}

/// The error of that type that `work` must throw.
func failure<Failure>(
    _ type: Failure.Type, file: StaticString = #filePath, line: UInt = #line,
    _ work: () async throws -> Any
) async throws -> Failure {
    do {
        XCTFail("got \(try await work())", file: file, line: line)
    } catch let error as Failure {
        return error
    }
    throw UnexpectedSuccess()
}

@discardableResult
func assertNotSent(
    _ reason: Reason, file: StaticString = #filePath, line: UInt = #line,
    _ work: () async throws -> Any
) async throws -> NotSent {
    let error = try await failure(NotSent.self, file: file, line: line, work)
    XCTAssertEqual(error.reason, reason, error.description, file: file, line: line)
    return error
}

@discardableResult
func assertInvalidInput(
    _ reason: Reason, file: StaticString = #filePath, line: UInt = #line,
    _ work: () async throws -> Any
) async throws -> InvalidInput {
    let error = try await failure(InvalidInput.self, file: file, line: line, work)
    XCTAssertEqual(error.reason, reason, error.description, file: file, line: line)
    return error
}

/// The reference and the fault server, which `with_peer.py` starts.
struct TestPeer {
    let details: JSON
    let key: SigningKey
    let chain: Chain
    var url: String { details.reference_url.text }

    init() throws {
        let line = ProcessInfo.processInfo.environment["TEST_PEER"]
        details = try JSON(parsing: XCTUnwrap(line, "run `make test-swift`").data)
        key = try SigningKey(bytes: details.holder_seed.unhexed)
        chain = try Chain(json: details.chain.encoded())
    }

    func client(
        url: String? = nil, signer: (any Signer)? = nil, trust: Trust? = nil,
        transport: any Transport = DefaultTransport()
    ) throws -> Client {
        try Client(
            url: url ?? self.url, identity: Identity(chain: chain, signer: signer ?? key),
            trust: trust ?? .pinnedKey(details.channel_key.text), transport: transport)
    }

    /// For our own callee, which takes sealed calls alone.
    func sealedClient(transport: any Transport = DefaultTransport()) throws -> Client {
        try client(of: details.sealed_agent, at: "", transport: transport)
    }

    /// For the app in `bindings/tests/gateway.py`.
    func gatewayClient(at path: String = "", transport: any Transport = DefaultTransport()) throws
        -> Client
    {
        try client(of: details.gateway, at: path, transport: transport)
    }

    private func client(of agent: JSON, at path: String, transport: any Transport) throws -> Client
    {
        try Client(
            url: agent.url.text + path,
            identity: Identity(chain: Chain(json: agent.chain.text.data), signer: key),
            trust: .pinnedKey(agent.channel_key.text), transport: transport)
    }
}

extension SealedStream {
    func all() async throws -> [Data] { try await reduce(into: []) { $0.append($1) } }
}

/// Real HTTP, with a record of what was sent and what is still open.
struct RecordingTransport: StreamingTransport {
    let requests = Locked<[TransportRequest]>([])
    private let unclosed = Locked<Set<UUID>>([])
    var openReplies: Int { unclosed.value.count }

    func open(_ request: TransportRequest) async throws -> any StreamingReply {
        requests.update { $0.append(request) }
        let (reply, id) = try await (DefaultTransport().open(request), UUID())
        unclosed.update { $0.insert(id) }
        return ClosureReply(
            status: reply.status, contentType: reply.contentType,
            onRead: { try await reply.read() },
            onClose: {
                unclosed.update { $0.remove(id) }
                reply.close()
            })
    }
}

struct ClosureReply: StreamingReply {
    let status: Int
    let contentType: String?
    let onRead: @Sendable () async throws -> Data?
    let onClose: @Sendable () -> Void

    func read() async throws -> Data? { try await onRead() }

    func close() { onClose() }
}

struct ClosureTransport: Transport {
    let respond: @Sendable (TransportRequest) async throws -> TransportReply

    func send(_ request: TransportRequest) async throws -> TransportReply {
        try await respond(request)
    }
}

struct ClosureSigner: Signer {
    let publicKey: String
    let signature: @Sendable (Data) async throws -> Data

    func sign(_ message: Data) async throws -> Data { try await signature(message) }
}

struct HostError: Error {}
