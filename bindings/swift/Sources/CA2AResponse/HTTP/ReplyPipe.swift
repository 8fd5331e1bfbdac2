import Foundation

/// A bounded hand-over of one reply, from the thread that receives it to the task that reads it.
///
/// `lock` guards every variable.
final class ReplyPipe: @unchecked Sendable {
    private let capacity: Int
    private let lock = NSLock()
    private let arrivals = AsyncStream.makeStream(
        of: Void.self, bufferingPolicy: .bufferingNewest(1))

    private var head: (status: Int, contentType: String?)?
    private var unread = Data()
    private var end: Result<Void, Interruption>?
    private var closed = false
    private var observer: (() -> Void)?

    init(capacity: Int) {
        self.capacity = capacity
    }

    // The receiving side.

    var isClosed: Bool { lock.withLock { closed } }

    var isFull: Bool { lock.withLock { unread.count >= capacity } }

    /// `observer` learns that the pipe was emptied or closed. It runs under the lock, so it must not
    /// use the pipe, and never runs once it has been replaced.
    func observe(with observer: (() -> Void)?) {
        lock.withLock { self.observer = observer }
    }

    /// Only the first head counts.
    func begin(status: Int, contentType: String?) {
        deliver { head = head ?? (status, contentType) }
    }

    func append(_ bytes: Data) {
        deliver { unread.append(bytes) }
    }

    /// Only the first end counts. The reader gets it after the bytes that came before.
    func finish(_ result: Result<Void, Interruption>) {
        deliver { end = result }
    }

    private func deliver(_ change: () -> Void) {
        lock.withLock {
            if end == nil && !closed { change() }
        }
        arrivals.continuation.yield()
    }

    // The reading side.

    /// Waits for the head.
    func reply() async throws -> any StreamingReply {
        let head = try await wait {
            guard self.head == nil, let end else { return self.head }
            try end.get()
            throw Interruption.maybeSent(.other)
        }
        return PipedReply(status: head.status, contentType: head.contentType, pipe: self)
    }

    fileprivate func read() async throws -> Data? {
        let piece: Data = try await wait {
            guard !unread.isEmpty else { return try end.map { try $0.map { Data() }.get() } }
            defer { empty() }
            return unread
        }
        return piece.isEmpty ? nil : piece
    }

    fileprivate func close() {
        lock.withLock {
            closed = true
            empty()
            observer = nil
        }
        arrivals.continuation.finish()
    }

    private func empty() {
        unread = Data()
        observer?()
    }

    /// Tries `take` under the lock until it gives a value. An error or a cancellation closes the pipe.
    private func wait<Value>(for take: () throws -> Value?) async throws -> Value {
        // The arrivals end early when the surrounding task is cancelled.
        var arrivals = arrivals.stream.makeAsyncIterator()
        do {
            repeat {
                if let value = try lock.withLock({ closed ? nil : try take() }) {
                    return value
                }
            } while await arrivals.next() != nil
            throw Interruption.maybeSent(.cancelled)
        } catch {
            close()
            throw error
        }
    }
}

/// Dropping it closes the pipe, which the receiving side would otherwise keep alive.
private final class PipedReply: StreamingReply, Redacted {
    let status: Int
    let contentType: String?
    private let pipe: ReplyPipe
    var description: String { "StreamingReply(unverified status \(status))" }

    init(status: Int, contentType: String?, pipe: ReplyPipe) {
        self.status = status
        self.contentType = contentType
        self.pipe = pipe
    }

    deinit { close() }

    func read() async throws -> Data? { try await pipe.read() }

    func close() { pipe.close() }
}
