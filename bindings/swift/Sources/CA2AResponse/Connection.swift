internal import CA2AResponseBridge
import Foundation

/// Keeps a sealed reply open from one step of its call to the next.
///
/// `lock` guards every variable, because a step that was left behind may still be running.
final class Connection: @unchecked Sendable {
    private let lock = NSLock()
    private var reply: (any StreamingReply)?
    private var isClosed = false
    /// What the transport has given and the core has not had yet.
    private var unread = Data()

    deinit { close() }

    func send(_ request: TransportRequest, over transport: any Transport) async throws -> CallAnswer
    {
        guard request.isStreamed, let transport = transport as? any StreamingTransport else {
            let whole = try await transport.send(request)
            return .reply(status: Int64(whole.status), body: whole.body.prefix(request.readLimit))
        }
        let opened = try await transport.open(request)
        let isLate = lock.withLock {
            if !isClosed { reply = opened }
            return isClosed
        }
        if isLate { opened.close() }
        let contentType = opened.contentType
        try checkFitsBridge([contentType])
        return .head(status: Int64(opened.status), contentType: contentType, contentEncoding: nil)
    }

    func read() async throws -> CallAnswer {
        if lock.withLock({ unread.isEmpty }) {
            guard let piece = try await lock.withLock({ reply })?.read() else { return .end }
            lock.withLock { unread = piece }
        }
        return lock.withLock {
            let piece = unread.cappedForBridge
            unread = unread.dropFirst(piece.count)
            return .bytes(bytes: piece)
        }
    }

    func close() {
        let opened = lock.withLock {
            isClosed = true
            defer { reply = nil }
            return reply
        }
        opened?.close()
    }
}
