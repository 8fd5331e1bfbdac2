package ca2a.response

import ca2a.response.ffi.CallAnswer
import ca2a.response.ffi.CallCompletion
import ca2a.response.ffi.CallStep
import ca2a.response.ffi.FaultName
import ca2a.response.ffi.FfiCall
import ca2a.response.ffi.FfiStartedCall
import ca2a.response.ffi.InterruptionFields
import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.CoroutineDispatcher
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.async
import kotlinx.coroutines.cancel
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive
import kotlinx.coroutines.withTimeoutOrNull
import kotlin.time.Duration
import kotlin.time.Duration.Companion.seconds

/** Outside the application's own limit on I/O threads, so that no deadline waits in a queue. */
internal val blockingThreads: CoroutineDispatcher = Dispatchers.IO.limitedParallelism(Int.MAX_VALUE)

/** Carries out a call's steps. The core asks only for the parts that the call was started with. */
internal class Driver(
    private val transport: Transport? = null,
    private val verifier: Verifier? = null,
    private val attester: Attester? = null,
    private val signer: Signer? = null,
    private val onCancel: ((CallError) -> Unit)? = null,
) {
    suspend fun drive(start: () -> FfiStartedCall): CallCompletion {
        val started = bridged(start)
        return started.call.use { driveFrom(started.firstStep, it) }
    }

    suspend fun driveFrom(
        first: CallStep,
        call: FfiCall,
    ): CallCompletion {
        var step = first
        while (step !is CallStep.Done) {
            val answer = answerOrAbandon(step, call)
            step = bridged { call.advance(answer) }
        }
        return step.completion
    }

    /** Throws the call's outcome if the step fails or runs out of time. */
    private suspend fun answerOrAbandon(
        step: CallStep,
        call: FfiCall,
    ): CallAnswer {
        val gate = SendGate()
        val result =
            try {
                runDetached(limit = call.remaining().seconds) { perform(step, gate) }
            } catch (cancellation: CancellationException) {
                val outcome = call.abandon(InterruptionFields(FaultName.CANCELLED, maybeSent = gate.closeAndCheckPassed())).toOutcome()
                onCancel?.invoke(outcome)
                throw cancellation
            }
        result?.onSuccess { return it }

        val error = result?.exceptionOrNull()
        val failure = error as? TransportFailure
        val interruption =
            InterruptionFields(
                fault = if (result == null) FaultName.TIMEOUT else failure?.fault,
                maybeSent = gate.closeAndCheckPassed() && failure?.nothingSent != true,
            )
        // A transport's error is never the cause, because it may quote the peer.
        throw call.abandon(interruption).toOutcome(cause = error.takeUnless { step is CallStep.Http })
    }

    private suspend fun perform(
        step: CallStep,
        gate: SendGate,
    ): CallAnswer =
        when (step) {
            is CallStep.Http -> {
                val reply = send(TransportRequest(step.request), gate)
                CallAnswer.Reply(reply.status.toLong(), reply.body)
            }

            is CallStep.Appraise -> {
                val offer = Offer(Binding(step.offer.binding), step.offer.evidence.toPublic())
                CallAnswer.Measurement(checkNotNull(verifier).verify(offer).requireUnicode("the measurement"))
            }

            is CallStep.Attest -> {
                CallAnswer.Evidence(checkNotNull(attester).attest(Binding(step.binding)).fields)
            }

            is CallStep.Sign -> {
                CallAnswer.Signature(checkNotNull(signer).sign(step.bytes))
            }

            is CallStep.Done -> {
                error("a finished call has no step to perform")
            }
        }

    private suspend fun send(
        request: TransportRequest,
        gate: SendGate,
    ): TransportReply {
        if (transport is OkHttpTransport) return transport.send(request, gate)
        // Any other transport may send as soon as it has the request.
        gate.pass()
        return checkNotNull(transport).send(request)
    }
}

/** Null once [limit] has passed. Work that ignores cancellation is left behind, not waited for. */
private suspend fun <T> runDetached(
    limit: Duration,
    work: suspend () -> T,
): Result<T>? {
    currentCoroutineContext().ensureActive()
    val scope = CoroutineScope(currentCoroutineContext() + Job() + blockingThreads)
    try {
        // The timer is in the scope too, so that a test dispatcher's virtual time cannot fire it.
        return scope.async { withTimeoutOrNull(limit) { scope.async { runCatching { work() } }.await() } }.await()
    } finally {
        scope.cancel()
    }
}
