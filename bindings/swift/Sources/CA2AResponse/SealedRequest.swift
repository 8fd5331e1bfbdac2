import Foundation

/// An HTTP request for the app behind a gateway. Only the appraised key can read any of it.
public struct SealedRequest: Sendable {
    /// Such as `GET`.
    public var method: String
    /// A path and query from its slash, or a whole URL at or below the client's. It is sent
    /// as it is written, so percent-encode it.
    public var url: String
    /// Names and values, in order. A name may repeat. Each scalar of a value is one byte, as in
    /// Latin-1.
    public var headers: [(name: String, value: String)]
    /// The whole body, or nil for none.
    public var body: Data?

    public init(
        method: String, url: String, headers: [(name: String, value: String)] = [],
        body: Data? = nil
    ) {
        self.method = method
        self.url = url
        self.headers = headers
        self.body = body
    }

    /// The same, with text as the body, in UTF-8.
    public init(
        method: String, url: String, headers: [(name: String, value: String)] = [], body: String
    ) {
        self.init(method: method, url: url, headers: headers, body: Data(body.utf8))
    }
}

extension SealedRequest: Redacted {
    /// The name alone. The request is private.
    public var description: String { "SealedRequest" }
}
