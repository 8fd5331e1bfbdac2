internal import CA2AResponseBridge
import Foundation

/// What the caller signed that it asked, and what the agent signed that it answered. Holding one
/// proves nothing until `verifyReceipt` has passed it.
public struct Receipt: Sendable, Redacted {
    /// What a receipt commits to. Each has a salt of its own.
    public enum ContentName: String, CaseIterable, Sendable {
        /// The task's payload, or an HTTP request's body.
        case payload
        /// An HTTP request's method, target and headers: ``Receipt/requestRecord``.
        case request
        /// The reply's items, joined, or an HTTP response's body.
        case output
        /// An HTTP response's status and headers: ``Receipt/responseRecord``.
        case response
        /// The `bodyBytes` of the acceptance or the denial.
        case body
    }

    private let json: String
    /// The digest of the request that it is about, in hex. It makes a good name for its file.
    public let requestSHA256: String
    /// The contents whose salts it has.
    public let salts: [ContentName]
    /// The bytes of the content `request`. Only the receipt of your own HTTP request has them, and
    /// its file does not.
    public private(set) var requestRecord: Data?
    /// The bytes of the content `response`, likewise.
    public private(set) var responseRecord: Data?
    public var description: String { "Receipt(request \(requestSHA256))" }

    init(_ fields: ReceiptFields) {
        json = fields.json
        requestSHA256 = fields.requestSha256
        salts = fields.salts.map(ContentName.init)
        requestRecord = fields.requestRecord
        responseRecord = fields.responseRecord
    }

    /// Takes the contents of a receipt's file, and verifies nothing. Throws ``InvalidInput``.
    public init(json: Data) throws {
        try self.init(json, withoutSalts: [])
    }

    private init(_ file: Data, withoutSalts contents: [ContentName]) throws {
        let names = contents.map(\.bridgeName)
        try self.init(
            bridged { try ffiReadReceipt(file: file.cappedForBridge, withoutSalts: names) })
    }

    /// The contents of a receipt's file. **Whoever has a salt in it can test guesses of that
    /// content.**
    public func toJSON() -> Data { Data(json.utf8) }

    /// The same receipt, from which nobody can check or guess these contents, or any if none is
    /// named.
    public func withoutSalts(_ contents: ContentName...) throws -> Receipt {
        try withoutSalts(contents)
    }

    /// The same, for an array.
    public func withoutSalts(_ contents: [ContentName]) throws -> Receipt {
        var receipt = try Receipt(toJSON(), withoutSalts: contents.isEmpty ? salts : contents)
        receipt.requestRecord = requestRecord
        receipt.responseRecord = responseRecord
        return receipt
    }
}

extension Receipt.ContentName {
    init(_ name: CA2AResponseBridge.ContentName) {
        switch name {
        case .payload: self = .payload
        case .request: self = .request
        case .output: self = .output
        case .response: self = .response
        case .body: self = .body
        }
    }

    var bridgeName: CA2AResponseBridge.ContentName {
        switch self {
        case .payload: .payload
        case .request: .request
        case .output: .output
        case .response: .response
        case .body: .body
        }
    }
}
