internal import CA2AResponseBridge
import Foundation

/// A sealed call whose output the application takes piece by piece. Dropping it closes its
/// connection.
///
/// It has one owner at a time: whoever started it, then its stream, then that stream's iterator.
final class StreamingCall: @unchecked Sendable {
    enum Output {
        case item(Data)
        case end(SealedAccepted)
    }

    let connection = Connection()
    private let driver: Driver
    private let call: FfiCall
    /// The step at which the call waits for the application. Nil while it runs, and once it is over.
    private var pausedAt: CallStep?
    private var items: ArraySlice<Data> = []
    /// Closes the connection at the deadline, if a response's body is held and never read.
    private var expiry: Task<Void, any Error>?

    init(_ started: FfiStartedCall, driver: Driver) {
        self.driver = driver
        call = started.call
        pausedAt = started.firstStep
    }

    deinit {
        expiry?.cancel()
        connection.close()
        // The application's own code may have met the cancellation, and so dropped this.
        if pausedAt?.isOutput == true, Task.isCancelled { _ = driver.cancel(call, maybeSent: true) }
    }

    /// Runs an HTTP request as far as its response.
    func response() async throws -> SealedResponse {
        guard case .response(let response, let authentication) = try await resume() else {
            throw BridgeMismatch()
        }
        let deadline = ContinuousClock.now + .seconds(call.remaining())
        expiry = Task { [connection] in
            try await sleepInSlices(until: deadline)
            connection.close()
        }
        return SealedResponse(response, authentication, of: self)
    }

    /// Reads from the connection only if it has no item left.
    func next() async throws -> Output {
        expiry?.cancel()
        while true {
            if pausedAt?.isOutput == true, Task.isCancelled {
                pausedAt = nil
                throw driver.cancel(call, maybeSent: true)
            }
            if let item = items.popFirst() { return .item(item) }
            if case .done(.sealed(let reply)) = try await resume() {
                return .end(SealedAccepted(reply))
            }
        }
    }

    private func resume() async throws -> CallStep {
        guard var step = pausedAt else { throw BridgeMismatch() }
        pausedAt = nil
        if step.isOutput { step = try bridged { try call.advance(answer: .taken) } }
        step = try await driver.proceed(call, from: step, on: connection)
        if step.isOutput { pausedAt = step }
        if case .items(let output) = step { items = output[...] }
        return step
    }
}

extension CallStep {
    /// Whether the call waits here for the application.
    fileprivate var isOutput: Bool {
        switch self {
        case .response, .items: true
        default: false
        }
    }
}
