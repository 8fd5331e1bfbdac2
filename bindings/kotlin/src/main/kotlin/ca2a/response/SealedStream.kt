package ca2a.response

import ca2a.response.ffi.CallCompletion
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.FlowCollector
import kotlinx.coroutines.flow.flow
import java.util.concurrent.atomic.AtomicReference

/** Makes the call, or the rest of it, and emits its items. */
internal typealias StreamingCall = suspend (FlowCollector<ByteArray>) -> CallCompletion

/**
 * The output of a sealed task, or the body of a [SealedResponse], item by item. A task is sent when
 * its stream is collected. A second collection throws [IllegalStateException] and sends nothing.
 *
 * Each item is the peer's own, but **the output is whole only if the collection runs to its end**.
 * Any outcome but `accepted` is thrown from it as a [CallError]. Leaving early closes the connection.
 */
public class SealedStream private constructor(
    call: StreamingCall,
) : Flow<ByteArray> {
    private val unmade = AtomicReference<StreamingCall?>(call)

    @Volatile
    private var end: SealedAccepted? = null

    /** The peer's acceptance. It is null until the whole reply has been authenticated and collected. */
    public val accepted: Accepted? get() = end?.accepted

    /** The receipt, if the call asked for one. It comes with [accepted]. A denial's is in the [Denied]. */
    public val receipt: Receipt? get() = end?.receipt

    override suspend fun collect(collector: FlowCollector<ByteArray>) {
        val call =
            checkNotNull(unmade.getAndSet(null)) {
                "a sealed stream can be collected only once, and a response's body only inside its block; the task may have run"
            }
        flow { end = SealedAccepted((call(this) as CallCompletion.Sealed).reply) }.collect(collector)
    }

    /** Forbids a later collection. False if one has begun. */
    @JvmSynthetic
    internal fun discard(): Boolean = unmade.getAndSet(null) != null

    override fun toString(): String = "SealedStream(accepted=$accepted)"

    internal companion object {
        @JvmSynthetic
        internal operator fun invoke(call: StreamingCall): SealedStream = SealedStream(call)
    }
}
