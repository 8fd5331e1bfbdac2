import CA2AResponse
import Foundation
import XCTest

private struct RemoteSigner: Signer {
    let publicKey: String
    let signs: @Sendable (Data) throws -> Data

    func sign(_ message: Data) async throws -> Data { try signs(message) }
}

final class CredentialsTests: XCTestCase {
    private func call(with chain: Chain, as signer: any Signer) async throws -> Accepted {
        let identity = try Identity(chain: chain, signer: signer)
        return try await Client(url: env("AGENT_URL"), identity: identity, trust: .unattested())
            .sendTask("read")
    }

    func testWritesAndReadsASigningKey() async throws {
        let key = try SigningKey.generate()
        same(try SigningKey(bytes: key.toBytes()).publicKey, key.publicKey)
        same(try SigningKey(parsing: utf8(key.toPEM())).publicKey, key.publicKey)
        try await notSent(.invalidKey) { try SigningKey(bytes: Data(count: 31)) }
        try await notSent(.invalidKey) { try SigningKey(parsing: utf8("not a key")) }
    }

    func testWritesAndReadsAChannelKey() async throws {
        let key = try ChannelKey.generate()
        same(try ChannelKey(bytes: key.toBytes()).publicKey, key.publicKey)
        same(try ChannelKey(parsing: utf8(key.toPEM())).publicKey, key.publicKey)
        try await notSent(.invalidKey) { try ChannelKey(bytes: Data(count: 31)) }
        try await notSent(.invalidKey) { try ChannelKey(parsing: utf8("not a key")) }
    }

    func testIssuesAndExtendsAChain() async throws {
        let (caller, delegate) = try await (Caller(), SigningKey.generate())
        let (start, end) = (Date(timeIntervalSince1970: 1), Date(timeIntervalSince1970: 4e9))
        let first: Chain = try await .issue(
            signer: caller.root, subject: caller.holder.publicKey, scope: ["write", "read"],
            credentialID: "first", notBefore: start, notAfter: end)
        let second: Chain = try await first.extend(
            signer: caller.holder, subject: delegate.publicKey, scope: ["read"],
            credentialID: "second", notBefore: start, notAfter: end)
        let leaf: Credential = second.leaf
        same(second.credentials, [first.leaf, leaf])
        same([leaf.credentialID, leaf.parentID], ["second", "first"])
        same([leaf.issuer, leaf.subject], [caller.holder.publicKey, delegate.publicKey])
        same(first.leaf.scope, ["read", "write"])
        same([leaf.depth, leaf.signature.count], [1, 128])
        same([leaf.notBefore, leaf.notAfter], [start, end])
        same(try await call(with: second, as: delegate).outcome, .accepted)

        try await notSent(.invalidKey) {
            try await Chain.issue(signer: caller.root, subject: "00", scope: ["read"])
        }
        try await notSent(.invalidChain) {
            try await first.extend(
                signer: caller.holder, subject: delegate.publicKey, scope: ["more"])
        }
    }

    func testReadsAChainFile() async throws {
        let caller = try await Caller()
        let chain: Chain = caller.identity.chain
        same(try Chain(json: chain.toJSON()).credentials, chain.credentials)
        try await notSent(.invalidChain) { try Chain(json: utf8("[]")) }
        try await notSent(.keyMismatch) { try Identity(chain: chain, signer: caller.root) }
    }

    func testSignsWithTheApplicationsSigner() async throws {
        let caller = try await Caller()
        let (chain, key) = (caller.identity.chain, caller.holder)
        let honest = RemoteSigner(publicKey: key.publicKey) { try key.sign($0) }
        same(try await call(with: chain, as: honest).outcome, .accepted)
        let wrong = RemoteSigner(publicKey: key.publicKey) { _ in Data(count: 64) }
        try await notSent(.signerFailed) { try await call(with: chain, as: wrong) }

        let locked = RemoteSigner(publicKey: key.publicKey) { _ in throw OwnError() }
        let calling = try await notSent(.signerFailed) { try await call(with: chain, as: locked) }
        let extending = try await notSent(.signerFailed) {
            try await chain.extend(signer: locked, subject: caller.root.publicKey, scope: ["read"])
        }
        same([calling.cause is OwnError, extending.cause is OwnError], [true, true])
    }
}
