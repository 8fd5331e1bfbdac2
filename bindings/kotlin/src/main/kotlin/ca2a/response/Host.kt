package ca2a.response

import ca2a.response.ffi.FfiCall
import ca2a.response.ffi.FfiCompletion
import ca2a.response.ffi.FfiFault
import ca2a.response.ffi.FfiStart
import ca2a.response.ffi.FfiStep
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

/** Carries out a call's steps. The core asks only for the helpers that the call was started with. */
internal class Host(
    private val transport: Transport? = null,
    private val verifier: Verifier? = null,
    private val attester: Attester? = null,
    private val signer: Signer? = null,
    private val onCancel: ((CallError) -> Unit)? = null,
) {
    suspend fun call(start: () -> FfiStart): FfiCompletion {
        val (call, step) = bridged(start)
        return call.use { drive(it, step) }
    }

    suspend fun drive(
        call: FfiCall,
        first: FfiStep,
    ): FfiCompletion {
        var step = first
        while (step !is FfiStep.Done) step = bridged { answer(call, step) }
        return step.completion
    }

    private suspend fun answer(
        call: FfiCall,
        step: FfiStep,
    ): FfiStep =
        when (step) {
            is FfiStep.Http -> {
                val departure = Departure()
                val reply = perform(call, departure) { send(TransportRequest(step.request), departure) }
                reply.body.lend { call.answerHttp(reply.status.toLong(), it) }
            }

            is FfiStep.Appraise -> {
                val offer = Offer(Binding(step.binding), step.evidence.toPublic())
                call.answerAppraise(perform(call) { checkNotNull(verifier).verify(offer).wellFormed("the measurement") })
            }

            is FfiStep.Attest -> {
                call.answerAttest(perform(call) { checkNotNull(attester).attest(Binding(step.binding)).fields })
            }

            is FfiStep.Sign -> {
                call.answerSign(perform(call) { checkNotNull(signer).sign(step.bytes) })
            }

            is FfiStep.Done -> {
                step
            }
        }

    private suspend fun send(
        request: TransportRequest,
        departure: Departure,
    ): TransportReply {
        if (transport is OkHttpTransport) return transport.send(request, departure)
        departure.begin()
        return checkNotNull(transport).send(request)
    }

    /** The result of [work], or the call's outcome thrown. Only a transport's work has a [departure]. */
    private suspend fun <T> perform(
        call: FfiCall,
        departure: Departure? = null,
        work: suspend () -> T,
    ): T {
        val result =
            try {
                detached(call.remaining().seconds, work)
            } catch (cancellation: CancellationException) {
                val outcome = call.abandon(FfiFault.CANCELLED, departure?.close() == true).toOutcome()
                onCancel?.invoke(outcome)
                throw cancellation
            }
        result?.onSuccess { return it }

        val error = result?.exceptionOrNull()
        val failure = error as? TransportFailure
        val fault = if (result == null) FfiFault.TIMEOUT else failure?.fault ?: FfiFault.OTHER
        val maybeSent = departure?.close() == true && failure?.nothingSent != true
        // A transport's error may quote the peer.
        throw call.abandon(fault, maybeSent).toOutcome(cause = error.takeIf { departure == null })
    }
}

/** Null once [limit] has passed. Work that ignores cancellation is left behind, not waited for. */
private suspend fun <T> detached(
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
