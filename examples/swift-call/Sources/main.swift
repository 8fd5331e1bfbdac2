import CA2AResponse
import Foundation

let environment = ProcessInfo.processInfo.environment
let (url, agentKey) = (environment["AGENT_URL"] ?? "", environment["AGENT_KEY"] ?? "")
let chain = try Chain(json: Data(contentsOf: URL(filePath: "chain.json")))
let key = try SigningKey(parsing: Data(contentsOf: URL(filePath: "caller.pem")))
let identity = try Identity(chain: chain, signer: key)
let client = try Client(url: url, identity: identity, trust: .pinnedKey(agentKey))
let reply = try await client.sendTask("read", payload: Data("hello".utf8))
print(reply.outcome, reply.assurance)  // accepted pinned
