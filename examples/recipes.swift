// More of the API. This continues swift-call/Sources/main.swift, and each comment after a `print`
// is what it prints. bindings/swift/Tests/test_consumer.py runs the two as one program.
//
// SEALED_URL is the agent in tests/callee/sealed_agent.py, and GATEWAY_URL is the app in
// bindings/tests/gateway.py. GATEWAY_SIGNER signs that app's receipts, and ROOT_KEY issued the
// chain's first credential.

// MARK: Decoding a body

struct Provenance: Decodable { let effectiveScope: [String] }
let decoder = JSONDecoder()
decoder.keyDecodingStrategy = .convertFromSnakeCase
print(try reply.body(as: Provenance.self, using: decoder).effectiveScope)  // ["read"]

// MARK: Outcomes

do {
    _ = try await client.sendTask("write")
} catch let denied as Denied {
    print(denied.status, denied.code ?? "")  // 403 SCOPE_NOT_PERMITTED
} catch let error as NotSent where error.reason == .untrustedPeer {
    print("the agent's key has changed")
} catch let error as any CallError {
    print(error.outcome, error.execution, error)
}

// MARK: Cancellation

let call = Task {
    withUnsafeCurrentTask { $0?.cancel() }
    return try await client.sendTask(
        "read",
        onCancel: { outcome in
            print(outcome.execution)  // notStarted
        })
}
_ = await call.result

// MARK: Sealed calls

let sealedChain = try Chain(json: Data(contentsOf: URL(filePath: "sealed-chain.json")))
let sealedClient = try Client(
    url: environment["SEALED_URL"] ?? "", identity: Identity(chain: sealedChain, signer: key),
    trust: .pinnedKey(environment["SEALED_KEY"] ?? ""))

struct Analysis: Decodable { let scores: [Double] }
let analysis = try await sealedClient.sendSealedTask("echo", payload: "a private document")
print(try analysis.json(as: Analysis.self).scores)  // [0.25, -1.5, 1e-09]

let stream = sealedClient.streamSealedTask("pause", payload: "0.1")
var received = Data()
// Any end but `accepted` throws here.
for try await item in stream { received += item }
print(received.count, stream.accepted != nil)  // 11 true

// MARK: HTTP requests

let appChain = try Chain(json: Data(contentsOf: URL(filePath: "gateway-chain.json")))
let app = try Client(
    url: environment["GATEWAY_URL"] ?? "", identity: Identity(chain: appChain, signer: key),
    trust: .pinnedKey(environment["GATEWAY_KEY"] ?? ""))

let request = SealedRequest(
    method: "POST", url: "/echo", headers: [("Content-Type", "text/plain")], body: "a question")
let response = try await app.sendSealedRequest("agent", request: request)
print(response.status, response.assurance)  // 200 pinned
print(response.header("Content-Type") ?? "")  // application/json
// This throws unless the body is whole.
for try await piece in response.body { received += piece }

let page = try await app.sendSealedRequest("agent", request: .init(method: "GET", url: "/large"))
print(try await page.readBody(maxBytes: 8_000_000).count)  // 6000000

// MARK: Grants and receipts

let asked = try await app.sendSealedRequest(
    "agent", request: request, grant: ["agent"], receipt: true)
let output = try await asked.readBody(maxBytes: 1000)
let receiptFile = URL(filePath: "receipt.json")
try asked.receipt?.withoutSalts(.payload).toJSON().write(to: receiptFile)

// Anyone can do this later, offline. A hardware policy serves too.
let pins = try Trust.pinnedKey(
    environment["GATEWAY_KEY"] ?? "", signers: [environment["GATEWAY_SIGNER"] ?? ""])
let facts = try await verifyReceipt(
    Data(contentsOf: receiptFile), trust: pins, trustedIssuers: [environment["ROOT_KEY"] ?? ""],
    output: .data(output))
print(facts.user == key.publicKey, facts.capability, facts.outcome)  // true agent accepted

// MARK: Your own signer

struct RemoteSigner: Signer {
    let standIn: SigningKey
    var publicKey: String { standIn.publicKey }
    func sign(_ message: Data) async throws -> Data { try standIn.sign(message) }
}

let delegate = try SigningKey.generate()
let longer = try await chain.extend(
    signer: RemoteSigner(standIn: key), subject: delegate.publicKey, scope: ["read"],
    notAfter: .now + 3600)
print(longer.leaf.scope)  // ["read"]

// MARK: One exchange, with no I/O

let agent = try ChannelKey.generate()
let question = try JSONEncoder().encode(["ask": 1])
let pending = try PendingResponse(peer: .unattested(agent.publicKey), message: question)

let responder = try agent.receive(pending.requestBytes)
let answer = try responder.accept(JSONEncoder().encode(["accepted": true]))

print(try pending.verify(status: answer.status, body: answer.bytes).outcome)  // accepted
