package ca2a.response

import ca2a.response.ffi.CallCompletion
import ca2a.response.ffi.CallFields
import ca2a.response.ffi.CallGoal
import ca2a.response.ffi.ClientFields
import ca2a.response.ffi.FfiCaller
import ca2a.response.ffi.HeaderFields
import ca2a.response.ffi.SealedCallFields
import ca2a.response.ffi.SealedSecretsFields
import ca2a.response.ffi.SealedTaskFields
import kotlinx.coroutines.flow.FlowCollector
import kotlinx.serialization.json.JsonObject
import kotlin.time.Duration

/** One identity calling one agent under one trust policy. Share it freely; there is nothing to close. */
public class Client private constructor(
    private val caller: FfiCaller,
    private val identity: Identity,
    private val trust: Trust,
    private val transport: Transport,
    private val fixedSecrets: SealedSecretsFields?,
) {
    /**
     * @param url the agent's base URL, HTTP or HTTPS.
     * @param headers sent with every request, such as `Authorization`.
     * @param peerMaxAge how long an appraisal is reused after [connect].
     * @throws NotSent if an argument cannot be used.
     */
    public constructor(
        url: String,
        identity: Identity,
        trust: Trust,
        headers: Map<String, String> = emptyMap(),
        transport: Transport = OkHttpTransport.shared,
        peerMaxAge: Duration = DEFAULT_TIMEOUT,
    ) : this(
        caller = bridged { FfiCaller(clientFields(url, headers, peerMaxAge), identity.handle, trust.handle) },
        identity = identity,
        trust = trust,
        transport = transport,
        fixedSecrets = null,
    )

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

    /**
     * Sends a task, at most once, in the sealed profile: only the appraised key can read any of it,
     * and only this call can read the output. Nothing is released until the whole reply is authenticated.
     * The parameters not named here are those of [sendTask].
     *
     * @param timeout bounds the whole call: 30 seconds by default, and 24 hours at most.
     * @param idleTimeout bounds each wait for more of the reply, from its headers on: 60 seconds by default.
     * @param maxOutputBytes bounds the whole output, where each item counts 64 more: 64 MiB by default.
     * @throws CallError for every outcome but `accepted`.
     */
    public suspend fun sendSealedTask(
        capability: String,
        payload: ByteArray? = null,
        recordId: String? = null,
        parentRecordHash: String? = null,
        attester: Attester? = null,
        timeout: Duration? = null,
        idleTimeout: Duration? = null,
        maxOutputBytes: Int? = null,
        onCancel: ((CallError) -> Unit)? = null,
    ): SealedAccepted {
        val task = sealedTaskFields(capability, payload, recordId, parentRecordHash, attester)
        val goal = CallGoal.SendSealed(task, sealedCallFields(timeout, idleTimeout, maxOutputBytes))
        return SealedAccepted(runCall(goal, attester, onCancel) as CallCompletion.SealedAccepted)
    }

    /** The same, with text as the payload, in UTF-8. */
    public suspend fun sendSealedTask(
        capability: String,
        payload: String,
        recordId: String? = null,
        parentRecordHash: String? = null,
        attester: Attester? = null,
        timeout: Duration? = null,
        idleTimeout: Duration? = null,
        maxOutputBytes: Int? = null,
        onCancel: ((CallError) -> Unit)? = null,
    ): SealedAccepted =
        sendSealedTask(
            capability = capability,
            payload = payload.encodePayload(),
            recordId = recordId,
            parentRecordHash = parentRecordHash,
            attester = attester,
            timeout = timeout,
            idleTimeout = idleTimeout,
            maxOutputBytes = maxOutputBytes,
            onCancel = onCancel,
        )

    /**
     * As [sendSealedTask], but gives each item of output as it comes, at the collector's pace.
     * The call starts when the stream is collected.
     *
     * @param timeout bounds the whole call, the collector's time included: 10 minutes by default.
     * @param maxOutputBytes bounds each item.
     * @throws NotSent for a bad argument, here or from the collection, or without a [StreamingTransport].
     */
    public fun streamSealedTask(
        capability: String,
        payload: ByteArray? = null,
        recordId: String? = null,
        parentRecordHash: String? = null,
        attester: Attester? = null,
        timeout: Duration? = null,
        idleTimeout: Duration? = null,
        maxOutputBytes: Int? = null,
        onCancel: ((CallError) -> Unit)? = null,
    ): SealedStream {
        if (transport !is StreamingTransport) throw HostReason.INVALID_INPUT.notSent("a stream needs a StreamingTransport")
        val task = sealedTaskFields(capability, payload, recordId, parentRecordHash, attester)
        val goal = CallGoal.StreamSealed(task, sealedCallFields(timeout, idleTimeout, maxOutputBytes))
        return SealedStream { output ->
            Accepted((runCall(goal, attester, onCancel, output) as CallCompletion.SealedAccepted).accepted)
        }
    }

    /** The same, with text as the payload, in UTF-8. */
    public fun streamSealedTask(
        capability: String,
        payload: String,
        recordId: String? = null,
        parentRecordHash: String? = null,
        attester: Attester? = null,
        timeout: Duration? = null,
        idleTimeout: Duration? = null,
        maxOutputBytes: Int? = null,
        onCancel: ((CallError) -> Unit)? = null,
    ): SealedStream =
        streamSealedTask(
            capability = capability,
            payload = payload.encodePayload(),
            recordId = recordId,
            parentRecordHash = parentRecordHash,
            attester = attester,
            timeout = timeout,
            idleTimeout = idleTimeout,
            maxOutputBytes = maxOutputBytes,
            onCancel = onCancel,
        )

    @JvmSynthetic
    internal fun copyWith(fixedSecrets: SealedSecretsFields): Client = Client(caller, identity, trust, transport, fixedSecrets)

    private fun sealedTaskFields(
        capability: String,
        payload: ByteArray?,
        recordId: String?,
        parentRecordHash: String?,
        attester: Attester?,
    ): SealedTaskFields =
        SealedTaskFields(
            capability = capability.requireUnicode("the capability"),
            payload = payload,
            recordId = recordId?.requireUnicode("the record ID"),
            parentRecordHash = parentRecordHash?.requireUnicode("the parent record hash"),
            attestCaller = attester != null,
            fixedSecrets = fixedSecrets,
        )

    private suspend fun runCall(
        goal: CallGoal,
        attester: Attester? = null,
        onCancel: ((CallError) -> Unit)? = null,
        output: FlowCollector<ByteArray>? = null,
    ): CallCompletion = Driver(transport, trust.verifier, attester, identity.signer, onCancel, output).drive { caller.start(goal) }
}

private fun clientFields(
    url: String,
    headers: Map<String, String>,
    peerMaxAge: Duration,
): ClientFields =
    ClientFields(
        url = url.requireUnicode("the URL", HostReason.INVALID_URL),
        headers = headers.map { it.toHeaderFields() },
        peerMaxAge = peerMaxAge.toSeconds(),
    )

private fun callFields(timeout: Duration): CallFields = CallFields(timeout = timeout.toSeconds())

private fun sealedCallFields(
    timeout: Duration?,
    idleTimeout: Duration?,
    maxOutputBytes: Int?,
): SealedCallFields {
    if (maxOutputBytes != null && maxOutputBytes < 0) throw HostReason.INVALID_INPUT.notSent("the output limit is negative")
    return SealedCallFields(
        timeout = timeout?.toSeconds(),
        idleTimeout = idleTimeout?.toSeconds(),
        maxOutputBytes = maxOutputBytes?.toULong(),
    )
}

private fun String.encodePayload(): ByteArray = requireUnicode("the payload").toByteArray()

private fun Map.Entry<String, String>.toHeaderFields(): HeaderFields =
    HeaderFields(name = key.requireUnicode("a header"), value = value.requireUnicode("a header"))
