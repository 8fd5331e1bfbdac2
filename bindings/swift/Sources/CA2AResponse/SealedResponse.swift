internal import CA2AResponseBridge
import Foundation

/// The appraised peer's response to a ``SealedRequest``, whatever its status. All but ``body`` is
/// authenticated already, and the app may yet fail while it makes that.
///
/// Leaving the body's iteration early closes the connection. If the iteration never begins, the
/// connection lasts until this and the body are dropped, until ``close()``, or until the deadline.
///
/// Read each body to its end, even an empty one, or the call does not count as accepted. If the app
/// fails after its response has begun, reading the body throws ``Denied``. A repeat of a request
/// that may have run gets the same failure, and is not sent.
public struct SealedResponse: Authenticated {
    /// The app's status, from 200 to 599.
    public let status: Int
    /// The app's headers, in order, with lowercase names. Each scalar of a value is one byte, as in
    /// Latin-1.
    public let headers: [(name: String, value: String)]
    /// The body, piece by piece, at the application's pace. It can be iterated once, and **it is
    /// whole only if the iteration runs to its end**.
    public let body: SealedStream
    public let authentication: Authentication
    private let connection: Connection

    init(_ response: InnerResponseFields, _ proof: AuthenticationFields, of call: StreamingCall) {
        status = Int(response.status)
        headers = response.headers.map { (name: $0.name, value: $0.value) }
        body = SealedStream { call }
        authentication = Authentication(proof)
        connection = call.connection
    }

    /// The receipt, if the call asked for one. It is nil until ``body`` has been read to its end.
    public var receipt: Receipt? { body.receipt }

    /// The value of the first header with that name, in any case.
    public func header(_ name: String) -> String? {
        let name = name.lowercased()
        return headers.first { $0.name == name }?.value
    }

    /// Reads the whole ``body``.
    ///
    /// - Throws: `CancellationError`, or a ``CallError`` unless the body is whole. One of more than
    ///   `maxBytes` is an ``UnauthenticatedReply`` with the reason `tooLarge`.
    public func readBody(maxBytes: Int) async throws -> Data {
        var whole = Data()
        for try await piece in body {
            guard whole.count + piece.count <= maxBytes else {
                throw UnauthenticatedReply(
                    reason: .tooLarge, unverifiedStatus: nil,
                    description: "the response's body is larger than \(maxBytes) bytes")
            }
            whole += piece
        }
        return whole
    }

    /// Closes the connection now. A body that had not arrived whole then ends in ``LostReply``.
    public func close() { connection.close() }
}

extension SealedResponse: Redacted {
    /// The status, and who answered which request. The headers and the body are private.
    public var description: String {
        "SealedResponse(\(status), \(assurance), request \(requestSHA256))"
    }
}
