internal import CA2AResponseBridge
import Foundation

/// Carries out the steps that the core asks for. The core decides every outcome.
struct Driver: Sendable {
    var transport: (any Transport)?
    var verifier: Verifier?
    var identify: IdentitySource?
    var signer: (any Signer)?
    var attester: Attester?
    var onCancel: CancelHandler?

    /// Why a step gave no answer. The defaults claim nothing.
    private struct StepFailure: Error {
        var interruption = InterruptionFields(fault: nil, maybeSent: true)
        var cause: (any Error)?

        /// Ends the attempt, and takes in what is known of it.
        mutating func add(_ attempt: Attempt) {
            let known = interruption.fault == .timeout ? nil : attempt.cause
            interruption = InterruptionFields(
                fault: known ?? interruption.fault,
                maybeSent: attempt.giveUp() && interruption.maybeSent)
        }
    }

    private enum StepValue {
        case answer(CallAnswer)
        /// Its signer stays on this side.
        case identity(Identity)
    }

    private typealias StepResult = Result<StepValue, StepFailure>

    func run(_ call: FfiCall, from first: CallStep) async throws -> CallCompletion {
        let connection = Connection()
        defer { connection.close() }
        guard case .done(let completion) = try await proceed(call, from: first, on: connection)
        else { throw BridgeMismatch() }
        return completion
    }

    /// Runs until the call is done or has output for the application, and returns that step.
    func proceed(
        _ call: FfiCall, from first: CallStep, on connection: Connection
    ) async throws -> CallStep {
        var (driver, step, attempt) = (self, first, Attempt())
        while true {
            switch step {
            case .done, .response, .items: return step
            case .read: _ = attempt.maySend()
            default: attempt = Attempt()
            }
            let time = Duration.seconds(call.remaining())
            switch await driver.perform(step, as: attempt, on: connection, within: time) {
            case .success(.identity(let identity)):
                driver.signer = identity.signer
                step = try bridged {
                    try call.advance(answer: .identity(identity: identity.handle))
                }
            case .success(.answer(let answer)):
                step = try bridged { try call.advance(answer: answer) }
            case .failure(var failure):
                failure.add(attempt)
                step = try interrupt(call, with: failure)
            }
        }
    }

    /// Reports the outcome, and returns the error to throw.
    func cancel(_ call: FfiCall, maybeSent: Bool) -> CancellationError {
        let cancellation = InterruptionFields(fault: .cancelled, maybeSent: maybeSent)
        let outcome = call.abandon(interruption: cancellation).outcome()
        onCancel?(outcome)
        return CancellationError()
    }

    /// The core says whether this ends the call: a sealed reply's verdict can stand.
    private func interrupt(_ call: FfiCall, with failure: StepFailure) throws -> CallStep {
        // Whatever a cancelled step failed with, the cancellation is the reason.
        if Task.isCancelled { throw cancel(call, maybeSent: failure.interruption.maybeSent) }
        do {
            return try call.advance(answer: .interrupted(interruption: failure.interruption))
        } catch let error as BridgeError {
            throw error.outcome(cause: failure.cause)
        }
    }

    /// The tasks are unstructured because a task group would wait for a step that ignores
    /// cancellation.
    private func perform(
        _ step: CallStep, as attempt: Attempt, on connection: Connection, within time: Duration
    ) async -> StepResult {
        guard !Task.isCancelled else {
            return .failure(StepFailure(interruption: .init(fault: .cancelled, maybeSent: false)))
        }
        let (results, result) = AsyncStream.makeStream(of: StepResult.self)
        let work = Task {
            do {
                result.yield(.success(try await perform(step, as: attempt, on: connection)))
            } catch {
                result.yield(.failure(error as? StepFailure ?? StepFailure(cause: error)))
            }
        }
        let deadline = ContinuousClock.now + time
        let timer = Task {
            try await sleepInSlices(until: deadline)
            result.yield(
                .failure(StepFailure(interruption: .init(fault: .timeout, maybeSent: true))))
        }
        defer {
            work.cancel()
            timer.cancel()
        }
        // The stream ends early when the surrounding task is cancelled.
        for await first in results {
            return first
        }
        return .failure(StepFailure(interruption: .init(fault: .cancelled, maybeSent: true)))
    }

    private func perform(
        _ step: CallStep, as attempt: Attempt, on connection: Connection
    ) async throws -> StepValue {
        guard case .identify = step else {
            return try await .answer(answer(to: step, as: attempt, on: connection))
        }
        guard let identify else { throw StepFailure() }
        return try await .identity(identify())
    }

    private func answer(
        to step: CallStep, as attempt: Attempt, on connection: Connection
    ) async throws -> CallAnswer {
        switch step {
        case .sleep(let time):
            try await Task.sleep(for: .seconds(time))
            return .slept
        case .http(let request):
            return try await withTransport {
                try await connection.send(handOver(request, attempt), over: $0)
            }
        case .read:
            return try await withTransport { _ in try await connection.read() }
        case .appraise(let offer):
            guard let verifier else { throw StepFailure() }
            return try await .measurement(measurement: offer.measurement(by: verifier))
        case .attest(let binding):
            guard let attester else { throw StepFailure() }
            return try await .evidence(evidence: EvidenceFields(attester(Offer.Binding(binding))))
        case .sign(let bytes):
            guard let signer else { throw StepFailure() }
            return try await .signature(signature: signer.sign(bytes).cappedForBridge)
        case .identify, .response, .items, .done:
            throw BridgeMismatch()
        }
    }

    /// Only libcurl asks before it sends. Any other transport may send once it has the request.
    private func handOver(_ request: RequestFields, _ attempt: Attempt) throws -> TransportRequest {
        #if os(Linux)
            if transport is CurlTransport { return TransportRequest(request, attempt: attempt) }
        #endif
        guard attempt.maySend() else { throw Interruption.beforeSending(.cancelled) }
        return TransportRequest(request, attempt: attempt)
    }

    private func withTransport<Value>(
        _ work: (any Transport) async throws -> Value
    ) async throws -> Value {
        guard let transport else { throw StepFailure() }
        do {
            return try await work(transport)
        } catch let interruption as Interruption {
            throw StepFailure(interruption: InterruptionFields(interruption))
        } catch {
            // A transport's error is never the cause, because it may quote the peer.
            throw StepFailure()
        }
    }
}

/// A cancelled sleep holds its memory until it would have ended, and a stream starts one for each
/// read.
func sleepInSlices(until deadline: ContinuousClock.Instant) async throws {
    while .now < deadline {
        try await Task.sleep(until: min(deadline, .now + .seconds(1)), clock: .continuous)
    }
}
