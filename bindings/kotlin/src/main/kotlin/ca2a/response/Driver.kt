package ca2a.response

import ca2a.response.ffi.BridgeException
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
import kotlinx.coroutines.delay
import kotlinx.coroutines.ensureActive
import kotlinx.coroutines.flow.FlowCollector
import kotlinx.coroutines.isActive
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
    private var signer: Signer? = null,
    private val identify: (suspend () -> Identity)? = null,
    private val onCancel: ((CallError) -> Unit)? = null,
) {
    suspend fun drive(
        output: FlowCollector<ByteArray>? = null,
        start: () -> FfiStartedCall,
    ): CallCompletion {
        val started = bridged(start)
        return started.call.use { driveFrom(started.firstStep, it, output) }
    }

    suspend fun driveFrom(
        first: CallStep,
        call: FfiCall,
        output: FlowCollector<ByteArray>? = null,
    ): CallCompletion = Connection(transport).use { finish(first, call, it, output) }

    /** Runs an HTTP request as far as its response, and keeps the connection while [block] has that. */
    suspend fun <T> driveRequest(
        block: suspend (SealedResponse) -> T,
        start: () -> FfiStartedCall,
    ): T {
        val (call, first) = bridged(start)
        return call.use {
            Connection(transport).use { connection ->
                lend(proceed(first, call, connection) as CallStep.Response, call, connection, block)
            }
        }
    }

    private suspend fun <T> lend(
        head: CallStep.Response,
        call: FfiCall,
        connection: Connection,
        block: suspend (SealedResponse) -> T,
    ): T {
        val body = SealedStream { output -> connection.use { finish(handOver(emptyList(), output, call), call, it, output) } }
        try {
            return block(SealedResponse(head, body))
        } finally {
            // A collection reports its own cancellation.
            val isUnread = body.discard()
            if (isUnread && !currentCoroutineContext().isActive) reportCancellation(call, maybeSent = true)
        }
    }

    private suspend fun finish(
        first: CallStep,
        call: FfiCall,
        connection: Connection,
        output: FlowCollector<ByteArray>?,
    ): CallCompletion {
        var step = proceed(first, call, connection)
        while (step is CallStep.Items) step = proceed(handOver(step.items, checkNotNull(output), call), call, connection)
        return (step as CallStep.Done).completion
    }

    /** Runs until the call is done or has output for the application, and returns that step. */
    private suspend fun proceed(
        first: CallStep,
        call: FfiCall,
        connection: Connection,
    ): CallStep {
        var step = first
        while (step !is CallStep.Response && step !is CallStep.Items && step !is CallStep.Done) step = performInTime(step, call, connection)
        return step
    }

    /** With no timer, and in the application's own coroutine. Whatever its collector throws passes through. */
    private suspend fun handOver(
        items: List<ByteArray>,
        output: FlowCollector<ByteArray>,
        call: FfiCall,
    ): CallStep {
        try {
            for (item in items) output.emit(item)
            currentCoroutineContext().ensureActive()
        } catch (cancellation: CancellationException) {
            // `take` and `first` throw one too, but they only leave the stream.
            if (!currentCoroutineContext().isActive) reportCancellation(call, maybeSent = true)
            throw cancellation
        }
        return bridged { call.advance(CallAnswer.Taken) }
    }

    /** If the step fails or runs out of time, the core says whether that ends the call. */
    private suspend fun performInTime(
        step: CallStep,
        call: FfiCall,
        connection: Connection,
    ): CallStep {
        val gate = SendGate()
        val isSent = step is CallStep.Read
        val result =
            try {
                runDetached(limit = call.remaining().seconds) { perform(step, connection, gate) }
            } catch (cancellation: CancellationException) {
                reportCancellation(call, maybeSent = isSent || gate.closeAndCheckPassed())
                throw cancellation
            }
        result?.onSuccess { return bridged { call.advance(it) } }

        val error = result?.exceptionOrNull()
        val failure = error as? TransportFailure
        val interruption =
            InterruptionFields(
                fault = if (result == null) FaultName.TIMEOUT else failure?.fault,
                maybeSent = isSent || (gate.closeAndCheckPassed() && failure?.nothingSent != true),
            )
        try {
            return call.advance(CallAnswer.Interrupted(interruption))
        } catch (outcome: BridgeException) {
            // A transport's error is never the cause, because it may quote the peer.
            throw outcome.toOutcome(cause = error.takeUnless { step.usesTransport })
        }
    }

    private fun reportCancellation(
        call: FfiCall,
        maybeSent: Boolean,
    ) {
        val outcome = call.abandon(InterruptionFields(FaultName.CANCELLED, maybeSent)).toOutcome()
        onCancel?.invoke(outcome)
    }

    private suspend fun perform(
        step: CallStep,
        connection: Connection,
        gate: SendGate,
    ): CallAnswer =
        when (step) {
            is CallStep.Identify -> {
                val identity = checkNotNull(identify) { "the client has no identity" }.invoke()
                signer = identity.signer
                CallAnswer.Identity(identity.handle)
            }

            is CallStep.Sleep -> {
                delay(step.time.seconds)
                CallAnswer.Slept
            }

            is CallStep.Http -> {
                connection.send(step.request, gate)
            }

            is CallStep.Read -> {
                connection.read()
            }

            is CallStep.Appraise -> {
                CallAnswer.Measurement(checkNotNull(verifier).measure(step.offer))
            }

            is CallStep.Attest -> {
                CallAnswer.Evidence(checkNotNull(attester).attest(Binding(step.binding)).fields)
            }

            is CallStep.Sign -> {
                CallAnswer.Signature(checkNotNull(signer).sign(step.bytes))
            }

            is CallStep.Response, is CallStep.Items, is CallStep.Done -> {
                error("this step is not one to perform")
            }
        }
}

private val CallStep.usesTransport: Boolean get() = this is CallStep.Http || this is CallStep.Read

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
