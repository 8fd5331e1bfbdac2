package ca2a.response

import ca2a.response.ffi.CallCompletion
import ca2a.response.ffi.CallFields
import ca2a.response.ffi.CallGoal
import ca2a.response.ffi.ClientFields
import ca2a.response.ffi.FfiCaller
import ca2a.response.ffi.HeaderFields
import kotlinx.serialization.json.JsonObject
import kotlin.time.Duration

/**
 * One identity calling one agent under one trust policy. Share it freely; there is nothing to close.
 *
 * @param url the agent's base URL, HTTP or HTTPS.
 * @param headers sent with every request, such as `Authorization`.
 * @param peerMaxAge how long an appraisal is reused after [connect].
 * @throws NotSent if an argument cannot be used.
 */
public class Client(
    url: String,
    private val identity: Identity,
    private val trust: Trust,
    headers: Map<String, String> = emptyMap(),
    private val transport: Transport = OkHttpTransport.shared,
    peerMaxAge: Duration = DEFAULT_TIMEOUT,
) {
    private val caller: FfiCaller =
        bridged {
            val client =
                ClientFields(
                    url = url.requireUnicode("the URL", HostReason.INVALID_URL),
                    headers = headers.map { it.toHeaderFields() },
                    peerMaxAge = peerMaxAge.toSeconds(),
                )
            FfiCaller(client, identity.handle, trust.handle)
        }

    /**
     * Appraises the agent now. From then on, calls reuse an appraisal until it expires or a call
     * ends in anything but [Accepted].
     *
     * @throws NotSent unless the agent passes the trust policy in time.
     */
    public suspend fun connect(timeout: Duration = DEFAULT_TIMEOUT): Peer {
        val done = runCall(CallGoal.Connect(callFields(timeout)))
        return Peer((done as CallCompletion.Peer).peer)
    }

    /**
     * Sends a task, at most once, and authenticates the reply.
     *
     * @param payload bytes that only the appraised key can open.
     * @param recordId the name of the provenance record, fresh by default. It is not an idempotency key.
     * @param parentRecordHash the previous hop's `record_hash`.
     * @param messageFields more A2A message fields, such as `parts`. Anyone on the path can read
     *   them, and the holder proof does not cover them.
     * @param attester attests the caller too.
     * @param timeout bounds the whole call, handshake included. At most 300 seconds.
     * @param onCancel receives the [NotSent] or [LostReply] before a cancellation propagates.
     * @throws CallError for every outcome but `accepted`.
     */
    public suspend fun sendTask(
        capability: String,
        payload: ByteArray? = null,
        recordId: String? = null,
        parentRecordHash: String? = null,
        messageFields: JsonObject? = null,
        attester: Attester? = null,
        timeout: Duration = DEFAULT_TIMEOUT,
        onCancel: ((CallError) -> Unit)? = null,
    ): Accepted {
        val task =
            taskFields(
                capability = capability,
                payload = payload,
                recordId = recordId,
                parentRecordHash = parentRecordHash,
                messageFields = messageFields,
                attester = attester,
            )
        val done = runCall(CallGoal.Send(task, callFields(timeout)), attester, onCancel)
        return Accepted((done as CallCompletion.Accepted).accepted)
    }

    /** As [sendTask], but to the legacy endpoint, whose reply **anyone on the path can forge**. */
    public suspend fun sendLegacyTask(
        capability: String,
        payload: ByteArray? = null,
        recordId: String? = null,
        parentRecordHash: String? = null,
        messageFields: JsonObject? = null,
        attester: Attester? = null,
        timeout: Duration = DEFAULT_TIMEOUT,
        onCancel: ((CallError) -> Unit)? = null,
    ): LegacyReply {
        val task =
            taskFields(
                capability = capability,
                payload = payload,
                recordId = recordId,
                parentRecordHash = parentRecordHash,
                messageFields = messageFields,
                attester = attester,
            )
        val done = runCall(CallGoal.SendLegacy(task, callFields(timeout)), attester, onCancel) as CallCompletion.Legacy
        return LegacyReply(unverifiedStatus = done.status.toInt(), unverifiedBodyBytes = done.body)
    }

    private suspend fun runCall(
        goal: CallGoal,
        attester: Attester? = null,
        onCancel: ((CallError) -> Unit)? = null,
    ): CallCompletion = Driver(transport, trust.verifier, attester, identity.signer, onCancel).drive { caller.start(goal) }
}

private fun callFields(timeout: Duration): CallFields = CallFields(timeout = timeout.toSeconds())

private fun Map.Entry<String, String>.toHeaderFields(): HeaderFields =
    HeaderFields(name = key.requireUnicode("a header"), value = value.requireUnicode("a header"))
