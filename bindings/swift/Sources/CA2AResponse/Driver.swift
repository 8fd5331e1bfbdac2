internal import CA2AResponseBridge
import Foundation

/// Carries out the steps that the core asks for. The core decides every outcome.
struct Driver: Sendable {
    var transport: (any Transport)?
    var verifier: Verifier?
    var signer: (any Signer)?
    var attester: Attester?
    var onCancel: CancelHandler?

    /// Why a step gave no answer. The defaults claim nothing.
    private struct StepFailure: Error {
        var interruption = InterruptionFields(fault: nil, maybeSent: true)
        var cause: (any Error)?
    }

    private typealias StepResult = Result<CallAnswer, StepFailure>

    func run(_ call: FfiCall, from first: CallStep) async throws -> CallCompletion {
        var step = first
        while true {
            if case .done(let completion) = step { return completion }
            switch await perform(step, within: .seconds(call.remaining())) {
            case .success(let answer):
                step = try bridged { try call.advance(answer: answer) }
            case .failure(let failure):
                throw abandon(call, after: failure)
            }
        }
    }

    private func abandon(_ call: FfiCall, after failure: StepFailure) -> any Error {
        guard Task.isCancelled else {
            return call.abandon(interruption: failure.interruption).outcome(cause: failure.cause)
        }
        // Whatever a cancelled step failed with, the cancellation is the reason.
        let cancellation = InterruptionFields(
            fault: .cancelled, maybeSent: failure.interruption.maybeSent)
        let outcome = call.abandon(interruption: cancellation).outcome()
        onCancel?(outcome)
        return CancellationError()
    }

    /// The tasks are unstructured because a task group would wait for a step that ignores
    /// cancellation.
    private func perform(_ step: CallStep, within time: Duration) async -> StepResult {
        guard !Task.isCancelled else {
            return .failure(StepFailure(interruption: .init(fault: .cancelled, maybeSent: false)))
        }
        let (results, result) = AsyncStream.makeStream(of: StepResult.self)
        let work = Task {
            do {
                result.yield(.success(try await perform(step)))
            } catch {
                result.yield(.failure(error as? StepFailure ?? StepFailure(cause: error)))
            }
        }
        let timer = Task {
            try await Task.sleep(for: time)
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

    private func perform(_ step: CallStep) async throws -> CallAnswer {
        switch step {
        case .http(let request):
            let reply = try await send(request)
            return .reply(status: Int64(reply.status), body: reply.body.cappedForBridge)
        case .appraise(let offer):
            guard let verifier else { throw StepFailure() }
            let measurement = try await verifier(
                Offer(binding: Offer.Binding(offer.binding), evidence: Evidence(offer.evidence)))
            try checkFitsBridge([measurement])
            return .measurement(measurement: measurement)
        case .attest(let binding):
            guard let attester else { throw StepFailure() }
            return try await .evidence(evidence: EvidenceFields(attester(Offer.Binding(binding))))
        case .sign(let bytes):
            guard let signer else { throw StepFailure() }
            return try await .signature(signature: signer.sign(bytes).cappedForBridge)
        case .done:
            throw BridgeMismatch()
        }
    }

    private func send(_ request: RequestFields) async throws -> TransportReply {
        guard let transport else { throw StepFailure() }
        do {
            return try await transport.send(
                TransportRequest(
                    method: request.method, url: request.url,
                    headers: request.headers.map { (name: $0.name, value: $0.value) },
                    body: request.body, readLimit: Int(clamping: request.readLimit)))
        } catch let interruption as Interruption {
            throw StepFailure(interruption: InterruptionFields(interruption))
        } catch {
            // A transport's error is never the cause, because it may quote the peer.
            throw StepFailure()
        }
    }
}
