internal import CA2AResponseBridge
import Foundation

/// The appraised peer accepted a sealed task, and its whole output was authenticated.
public struct SealedAccepted: AuthenticatedReply {
    /// All of this but the output and the receipt, for code that takes an ``Accepted``.
    public let accepted: Accepted
    /// Each item of output, as the handler gave it.
    public let items: [Data]
    /// The receipt, if the call asked for one.
    public private(set) var receipt: Receipt?

    package init(accepted: Accepted, items: [Data]) {
        self.accepted = accepted
        self.items = items
    }

    init(_ reply: SealedFields) {
        self.init(accepted: Accepted(reply.accepted), items: reply.items)
        receipt = reply.receipt.map { Receipt($0) }
    }

    public var outcome: Outcome { accepted.outcome }
    public var bodyBytes: Data { accepted.bodyBytes }
    public var authentication: Authentication { accepted.authentication }

    /// The items, joined anew on each read.
    public var output: Data {
        items.dropFirst().reduce(into: items.first ?? Data()) { $0.append($1) }
    }

    /// The output as text. Throws ``UnreadableOutput`` unless it is UTF-8.
    public func text() throws -> String {
        let output = output
        let text = String(decoding: output, as: UTF8.self)
        guard Data(text.utf8) == output else {
            throw UnreadableOutput(description: "the output is not UTF-8")
        }
        return text
    }

    /// Decodes the output as ordinary JSON, which may hold fractions. Throws ``UnreadableOutput``.
    public func json<Output: Decodable>(
        as type: Output.Type = Output.self, using decoder: JSONDecoder = JSONDecoder()
    ) throws -> Output {
        let json = try Data(text().utf8)
        do {
            // JSONDecoder traps on a malformed key, so a parser that throws goes first.
            _ = try JSONSerialization.jsonObject(with: json, options: .fragmentsAllowed)
            return try decoder.decode(type, from: json)
        } catch {
            throw UnreadableOutput(description: "the output is not JSON that decodes as \(type)")
        }
    }
}

extension SealedAccepted: Redacted {
    /// Who answered which request. The output is private.
    public var description: String { "SealedAccepted(\(assurance), request \(requestSHA256))" }
}

/// A sealed task's output is not the text or JSON that was asked for. The decoder's own error is
/// dropped, because it may quote the output.
public struct UnreadableOutput: CA2AError {
    public let description: String
}
