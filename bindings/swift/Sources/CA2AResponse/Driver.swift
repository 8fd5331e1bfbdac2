internal import CA2AResponseBridge
import Foundation

/// Carries out the steps that the core asks for. The core decides every outcome.
struct Driver: Sendable {
    var transport: (any Transport)?
    var verifier: Verifier?
    var signer: (any Signer)?
    var attester: Attester?
    var onCancel: CancelHandler?

    /// Gives one step's result to the call, which returns the next step.
    private typealias Answer = @Sendable (FfiCall) throws -> FfiStep

    private struct NoAnswer: Error {
        var interruption = Interruption.maybeSent(.other)
        var cause: (any Error)?
    }

    private static let readLimit = Int(clamping: ffiMaxMessageBytes()) + 1

    func run(_ start: FfiStart) async throws -> FfiCompletion {
        let call = start.call
        var step = start.step
        while true {
            if case .done(let completion) = step { return completion }
            switch await attempt(step, within: .seconds(call.remaining())) {
            case .success(let answer):
                step = try bridged { try answer(call) }
            case .failure(let failure):
                throw abandon(call, after: failure)
            }
        }
    }

    private func abandon(_ call: FfiCall, after failure: NoAnswer) -> any Error {
        guard Task.isCancelled else {
            return failure.interruption.outcome(from: call.abandon, cause: failure.cause)
        }
        // Whatever a cancelled step failed with, the cancellation is the reason.
        let cancellation: Interruption =
            switch failure.interruption {
            case .beforeSending: .beforeSending(.cancelled)
            case .maybeSent: .maybeSent(.cancelled)
            }
        let outcome = cancellation.outcome(from: call.abandon)
        onCancel?(outcome)
        return CancellationError()
    }

    /// The tasks are unstructured because a task group would wait for a step that ignores
    /// cancellation.
    private func attempt(_ step: FfiStep, within time: Duration) async -> Result<Answer, NoAnswer> {
        guard !Task.isCancelled else {
            return .failure(NoAnswer(interruption: .beforeSending(.cancelled)))
        }
        let (results, result) = AsyncStream.makeStream(of: Result<Answer, NoAnswer>.self)
        let work = Task {
            do {
                result.yield(.success(try await perform(step)))
            } catch {
                result.yield(.failure(error as? NoAnswer ?? NoAnswer(cause: error)))
            }
        }
        let timer = Task {
            try await Task.sleep(for: time)
            result.yield(.failure(NoAnswer(interruption: .maybeSent(.timeout))))
        }
        defer {
            work.cancel()
            timer.cancel()
        }
        // The stream ends early when the surrounding task is cancelled.
        for await first in results {
            return first
        }
        return .failure(NoAnswer(interruption: .maybeSent(.cancelled)))
    }

    private func perform(_ step: FfiStep) async throws -> Answer {
        switch step {
        case .http(let request):
            let reply = try await send(request)
            return { try $0.answerHttp(status: Int64(reply.status), body: reply.body.bounded) }
        case .appraise(let binding, let evidence):
            guard let verifier else { throw NoAnswer() }
            let offer = try Offer(binding: Offer.Binding(binding), evidence: Evidence(evidence))
            let measurement = try await verifier(offer)
            try checkCanCross([measurement])
            return { try $0.answerAppraise(measurement: measurement) }
        case .attest(let binding):
            guard let attester else { throw NoAnswer() }
            let evidence = try await FfiEvidence(attester(Offer.Binding(binding)))
            return { try $0.answerAttest(evidence: evidence) }
        case .sign(let bytes):
            guard let signer else { throw NoAnswer() }
            let signature = try await signer.sign(bytes)
            return { try $0.answerSign(signature: signature.bounded) }
        case .done:
            return { _ in step }
        }
    }

    private func send(_ request: FfiRequest) async throws -> TransportReply {
        guard let transport else { throw NoAnswer() }
        do {
            return try await transport.send(
                TransportRequest(
                    method: request.method, url: request.url,
                    headers: request.headers.map { ($0.name, $0.value) }, body: request.body,
                    readLimit: Self.readLimit))
        } catch {
            // Never a cause: a transport's error may quote the peer.
            throw NoAnswer(interruption: error as? Interruption ?? .maybeSent(.other))
        }
    }
}
