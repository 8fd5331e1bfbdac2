import CA2AResponse
import Foundation
import XCTest

final class CredentialTests: XCTestCase {
    func testKeysReadBackFromTheirFiles() throws {
        let (signing, channel) = try (SigningKey.generate(), ChannelKey.generate())
        XCTAssertEqual(try SigningKey(bytes: signing.toBytes()).publicKey, signing.publicKey)
        XCTAssertEqual(try ChannelKey(bytes: channel.toBytes()).publicKey, channel.publicKey)
        XCTAssertEqual(try ChannelKey(parsing: channel.toPEM().data).publicKey, channel.publicKey)
        let savedOnWindows = "\u{feff}" + signing.toPEM().replacing("\n", with: "\r\n")
        XCTAssertEqual(try SigningKey(parsing: savedOnWindows.data).publicKey, signing.publicKey)
    }

    func testBadKeysAreRefused() async throws {
        try await assertInvalidInput(.invalidKey) { try SigningKey(bytes: Data()) }
        try await assertInvalidInput(.invalidKey) { try ChannelKey(parsing: "hello".data) }
        try await assertInvalidInput(.invalidKey) { try Trust.pinnedKey("00") }
        try await assertInvalidInput(.invalidPolicy) { try Trust.pinnedKeys([]) }
        try await assertInvalidInput(.keyMismatch) {
            try TestPeer().client(signer: SigningKey.generate())
        }
    }

    func testTheReferenceAdmitsAChainIssuedHere() async throws {
        let peer = try TestPeer()
        let root = try SigningKey(bytes: peer.details.root_seed.unhexed)
        let (middle, holder) = try (SigningKey.generate(), SigningKey.generate())
        let remoteMiddle = ClosureSigner(publicKey: middle.publicKey) { try middle.sign($0) }
        let issued = try await Chain.issue(
            signer: root, subject: middle.publicKey, scope: ["write", "read"], credentialID: "first"
        ).extend(
            signer: remoteMiddle, subject: holder.publicKey, scope: ["read"],
            notBefore: Date(timeIntervalSince1970: 10.9), notAfter: .distantFuture)

        let chain = try Chain(json: issued.toJSON())
        XCTAssertEqual(chain.credentials, issued.credentials)
        XCTAssertEqual(chain.credentials.map(\.scope), [["read", "write"], ["read"]])
        XCTAssertEqual(chain.leaf.parentID, "first")
        XCTAssertEqual(chain.leaf.notBefore, Date(timeIntervalSince1970: 10))
        let client = try Client(
            url: peer.url, identity: Identity(chain: chain, signer: holder), trust: .unattested())
        let body = try await JSON(parsing: client.sendTask("read").bodyBytes)
        XCTAssertEqual(body.record.subject.string, holder.publicKey)
    }

    func testBadDelegationsAreRefused() async throws {
        let key = try SigningKey.generate()
        func issue(by signer: any Signer, until seconds: Double? = nil) async throws -> Chain {
            try await Chain.issue(
                signer: signer, subject: key.publicKey, scope: ["read"],
                notAfter: seconds.map(Date.init(timeIntervalSince1970:)))
        }
        for seconds in [-1, Double.nan, -Double.infinity, .infinity, 1.8e12] {
            try await assertInvalidInput(.invalidInput) { try await issue(by: key, until: seconds) }
        }
        try await assertInvalidInput(.invalidChain) {
            try await issue(by: key).extend(signer: key, subject: key.publicKey, scope: ["write"])
        }
        let error = try await assertInvalidInput(.signerFailed) {
            try await issue(by: ClosureSigner(publicKey: key.publicKey) { _ in throw HostError() })
        }
        XCTAssertTrue(error.cause is HostError)
    }
}
