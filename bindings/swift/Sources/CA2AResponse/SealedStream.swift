internal import CA2AResponseBridge
import Foundation

/// The output of a sealed task, item by item. Iterating sends the task, so it can be done once: a
/// second iteration throws ``UnauthenticatedReply`` with the reason `alreadyUsed`, and sends nothing.
///
/// Each item is the peer's own, but **the output is whole only if the iteration runs to its end**.
/// Any outcome but `accepted` is thrown from it as a ``CallError``. Leaving early, which drops the
/// iterator, closes the connection.
public final class SealedStream: AsyncSequence, @unchecked Sendable {
    public typealias Element = Data
    typealias Start = @Sendable () throws -> FfiStartedCall

    private let driver: Driver
    /// Guards both variables.
    private let lock = NSLock()
    private var start: Start?
    private var acceptance: Accepted?

    init(driver: Driver, start: @escaping Start) {
        self.driver = driver
        self.start = start
    }

    /// The peer's acceptance. It is nil until the iteration has come to the end of a whole reply.
    public var accepted: Accepted? { lock.withLock { acceptance } }

    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(stream: self) }

    /// Reads from the connection only when it is asked for an item and has none.
    public final class AsyncIterator: AsyncIteratorProtocol {
        private enum State {
            case unstarted
            case handingOver(FfiCall, items: ArraySlice<Data>)
            case ended
        }

        private let stream: SealedStream
        private let connection = Connection()
        private var state = State.unstarted

        fileprivate init(stream: SealedStream) {
            self.stream = stream
        }

        deinit {
            connection.close()
            // The loop's own body may have met the cancellation, and so left the loop.
            if case .handingOver(let call, _) = state, Task.isCancelled {
                _ = stream.driver.cancel(call, maybeSent: true)
            }
        }

        public func next() async throws -> Data? {
            let current = state
            state = .ended
            defer { if case .ended = state { connection.close() } }
            switch current {
            case .unstarted:
                let started = try stream.startOnce()
                return try await firstItem(of: started.call, from: started.firstStep)
            case .handingOver(let call, _) where Task.isCancelled:
                throw stream.driver.cancel(call, maybeSent: true)
            case .handingOver(let call, let items):
                return try await nextItem(of: call, among: items)
            case .ended:
                return nil
            }
        }

        private func nextItem(of call: FfiCall, among items: ArraySlice<Data>) async throws -> Data?
        {
            guard let item = items.first else {
                return try await firstItem(
                    of: call, from: bridged { try call.advance(answer: .taken) })
            }
            state = .handingOver(call, items: items.dropFirst())
            return item
        }

        private func firstItem(of call: FfiCall, from step: CallStep) async throws -> Data? {
            switch try await stream.driver.proceed(call, from: step, on: connection) {
            case .output(_, let items):
                return try await nextItem(of: call, among: items[...])
            case .done(.sealedAccepted(let accepted, _)):
                stream.lock.withLock { stream.acceptance = Accepted(accepted) }
                return nil
            default:
                throw BridgeMismatch()
            }
        }
    }

    private func startOnce() throws -> FfiStartedCall {
        let start = lock.withLock {
            defer { self.start = nil }
            return self.start
        }
        guard let start else {
            throw UnauthenticatedReply(
                reason: .alreadyUsed, unverifiedStatus: nil,
                description: "a sealed stream can be iterated only once, and its task may have run")
        }
        return try bridged(start)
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
