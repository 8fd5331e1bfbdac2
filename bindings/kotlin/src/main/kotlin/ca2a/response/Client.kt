package ca2a.response

import ca2a.response.ffi.FfiCaller
import ca2a.response.ffi.FfiCompletion
import ca2a.response.ffi.FfiHeader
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
            FfiCaller(
                url.wellFormed("the URL", "invalid_url"),
                identity.handle,
                trust.handle,
                headers.map { (name, value) -> FfiHeader(name.wellFormed("a header"), value.wellFormed("a header")) },
                peerMaxAge.toSeconds(),
            )
        }

    /**
     * Appraises the agent now. From then on, calls reuse an appraisal until it expires or a call
     * ends in anything but [Accepted].
     *
     * @throws NotSent unless the agent passes the trust policy in time.
     */
    public suspend fun connect(timeout: Duration = DEFAULT_TIMEOUT): Peer {
        val done = host(attester = null, onCancel = null).call { caller.connect(timeout.toSeconds()) }
        return Peer((done as FfiCompletion.Peer).peer)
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
        val task = task(capability, payload, recordId, parentRecordHash, messageFields, attester)
        val done = host(attester, onCancel).call { caller.sendTask(task, timeout.toSeconds()) }
        return Accepted((done as FfiCompletion.Accepted).accepted)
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
        val task = task(capability, payload, recordId, parentRecordHash, messageFields, attester)
        val done = host(attester, onCancel).call { caller.sendLegacyTask(task, timeout.toSeconds()) }
        val (status, body) = done as FfiCompletion.Legacy
        return LegacyReply(status.toInt(), body)
    }

    private fun host(
        attester: Attester?,
        onCancel: ((CallError) -> Unit)?,
    ): Host = Host(transport, trust.verifier, attester, identity.signer, onCancel)
}
