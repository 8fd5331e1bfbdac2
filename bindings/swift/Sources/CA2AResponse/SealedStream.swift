import Foundation

/// The output of a sealed task, or the body of a ``SealedResponse``, item by item. A task is sent
/// when its stream is iterated. A second iteration throws ``UnauthenticatedReply`` with the reason
/// `alreadyUsed`, and sends nothing.
///
/// Each item is the peer's own, but **the output is whole only if the iteration runs to its end**.
/// Any outcome but `accepted` is thrown from it as a ``CallError``. Leaving early, which drops the
/// iterator, closes the connection.
public final class SealedStream: AsyncSequence, @unchecked Sendable {
    public typealias Element = Data
    typealias Start = @Sendable () throws -> StreamingCall

    /// Guards both variables.
    private let lock = NSLock()
    private var start: Start?
    private var end: SealedAccepted?

    init(start: @escaping Start) {
        self.start = start
    }

    /// The peer's acceptance. It is nil until the iteration has come to the end of a whole reply.
    public var accepted: Accepted? { lock.withLock { end?.accepted } }

    /// The receipt, if the call asked for one. It comes with ``accepted``. A denial's is in the
    /// ``Denied``.
    public var receipt: Receipt? { lock.withLock { end?.receipt } }

    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(stream: self) }

    /// Reads from the connection only when it is asked for an item and has none.
    public final class AsyncIterator: AsyncIteratorProtocol {
        private let stream: SealedStream
        private var hasStarted = false
        /// Nil before the first item, and after the end.
        private var call: StreamingCall?

        fileprivate init(stream: SealedStream) {
            self.stream = stream
        }

        public func next() async throws -> Data? {
            if !hasStarted {
                hasStarted = true
                call = try stream.startOnce()
            }
            guard let running = call else { return nil }
            // Only an item keeps the call, so any other end closes its connection.
            call = nil
            switch try await running.next() {
            case .item(let item):
                call = running
                return item
            case .end(let accepted):
                stream.lock.withLock { stream.end = accepted }
                return nil
            }
        }
    }

    private func startOnce() throws -> StreamingCall {
        let start = lock.withLock {
            defer { self.start = nil }
            return self.start
        }
        guard let start else {
            throw UnauthenticatedReply(
                reason: .alreadyUsed, unverifiedStatus: nil,
                description: "a sealed stream can be iterated only once, and its task may have run")
        }
        return try start()
    }
}

extension SealedStream: Redacted {
    /// The name alone. The task is private.
    public var description: String { "SealedStream" }
}

extension SealedStream.AsyncIterator: Redacted {
    /// The name alone. The output is private.
    public var description: String { "SealedStream.AsyncIterator" }
}
