package ca2a.response

import ca2a.response.ffi.CallCompletion
import ca2a.response.ffi.CallKind
import ca2a.response.ffi.ClientFields
import ca2a.response.ffi.FfiCaller
import ca2a.response.ffi.FfiStartedCall
import ca2a.response.ffi.SealedSecretsFields
import ca2a.response.ffi.SettingNames
import kotlinx.serialization.json.JsonObject
import kotlin.time.Duration

/**
 * Calls one agent under one trust policy. Share it freely; there is nothing to close.
 *
 * During a call, a signer, verifier, attester or transport runs on an I/O thread and may block. At the deadline it is
 * cancelled, and the call does not wait for it to stop. The library's own cryptography, hardware appraisal included,
 * runs on the calling thread.
 *
 * A string with a lone surrogate is bad input, and so is a JSON number with a fraction.
 */
public class Client private constructor(
    private val caller: FfiCaller,
    private val signer: Signer?,
    private val identify: (suspend () -> Identity)?,
    private val trust: Trust,
    private val transport: Transport,
    private val fixedSecrets: SealedSecretsFields?,
) {
    /**
     * @param url the agent's base URL, HTTP or HTTPS.
     * @param identity who calls, unless a call gives its own. With null, each call must.
     * @param headers sent with every request, such as `Authorization`.
     * @param peerMaxAge how long an appraisal is reused. By default that is 5 minutes for sealed calls, and 30
     *   seconds for base calls after [connect].
     * @throws InvalidInput if an argument cannot be used.
     */
    public constructor(
        url: String,
        identity: Identity?,
        trust: Trust,
        headers: Map<String, String> = emptyMap(),
        transport: Transport = OkHttpTransport.shared,
        peerMaxAge: Duration? = null,
    ) : this(
        caller = bridged { FfiCaller(clientFields(url, headers, peerMaxAge), identity?.handle, trust.handle) },
        signer = identity?.signer,
        identify = null,
        trust = trust,
        transport = transport,
        fixedSecrets = null,
    )

    /** The same, for a chain that is renewed: [identity] is asked for the current one at each call. */
    public constructor(
        url: String,
        identity: suspend () -> Identity,
        trust: Trust,
        headers: Map<String, String> = emptyMap(),
        transport: Transport = OkHttpTransport.shared,
        peerMaxAge: Duration? = null,
    ) : this(
        caller = bridged { FfiCaller(clientFields(url, headers, peerMaxAge), identity = null, trust.handle) },
        signer = null,
        identify = identity,
        trust = trust,
        transport = transport,
        fixedSecrets = null,
    )

    /**
     * Appraises the agent now. From then on base calls reuse an appraisal, as sealed calls always do.
     *
     * @throws NotSent unless the agent passes the trust policy in time.
     */
    public suspend fun connect(timeout: Duration = DEFAULT_TIMEOUT): Peer {
        val done = Driver(transport, trust.verifier).drive { caller.connect(timeout.toSeconds()) }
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
     * @param headers for this call's HTTP requests. Each replaces the client's of the same name.
     * @param identity who sends this task, in place of the client's own.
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
        headers: Map<String, String> = emptyMap(),
        identity: Identity? = null,
        onCancel: ((CallError) -> Unit)? = null,
    ): Accepted {
        val task =
            Task(capability, payload, recordId, parentRecordHash, attester, timeout, headers, identity, messageFields = messageFields)
        return Accepted((send(CallKind.BASE, task, onCancel) as CallCompletion.Accepted).accepted)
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
        headers: Map<String, String> = emptyMap(),
        identity: Identity? = null,
        onCancel: ((CallError) -> Unit)? = null,
    ): LegacyReply {
        val task =
            Task(capability, payload, recordId, parentRecordHash, attester, timeout, headers, identity, messageFields = messageFields)
        val (reply) = send(CallKind.LEGACY, task, onCancel) as CallCompletion.Legacy
        return LegacyReply(unverifiedStatus = reply.unverifiedStatus.toInt(), unverifiedBodyBytes = reply.unverifiedBody)
    }

    /**
     * Sends a task, at most once, in the sealed profile: only the appraised key can read any of it,
     * and only this call can read the output. Nothing is released until the whole reply is authenticated.
     * The parameters not named here are those of [sendTask].
     *
     * @param timeout bounds the whole call: 30 seconds by default, and 24 hours at most.
     * @param idleTimeout bounds each wait for more of the reply, from its headers on: 60 seconds by default.
     * @param maxOutputBytes bounds the whole output, where each item counts 64 more: 64 MiB by default.
     * @param headers for this call's HTTP requests, outside the seal. Each replaces the client's of the same name.
     * @param grant the capabilities with which the agent may call others for this user. **A grant holds at every
     *   agent** that trusts the same root and serves one of them.
     * @param grantLifetime how long that grant holds: until this call's deadline by default.
     * @param receipt asks for a [Receipt], which comes with an acceptance and with a handler's denial.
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
        headers: Map<String, String> = emptyMap(),
        identity: Identity? = null,
        grant: Collection<String>? = null,
        grantLifetime: Duration? = null,
        receipt: Boolean = false,
        onCancel: ((CallError) -> Unit)? = null,
    ): SealedAccepted {
        val sealed = SealedOptions(idleTimeout, maxOutputBytes, grant, grantLifetime, receipt)
        val task = Task(capability, payload, recordId, parentRecordHash, attester, timeout, headers, identity, sealed)
        return SealedAccepted((send(CallKind.SEALED, task, onCancel) as CallCompletion.Sealed).reply)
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
        headers: Map<String, String> = emptyMap(),
        identity: Identity? = null,
        grant: Collection<String>? = null,
        grantLifetime: Duration? = null,
        receipt: Boolean = false,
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
            headers = headers,
            identity = identity,
            grant = grant,
            grantLifetime = grantLifetime,
            receipt = receipt,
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
        headers: Map<String, String> = emptyMap(),
        identity: Identity? = null,
        grant: Collection<String>? = null,
        grantLifetime: Duration? = null,
        receipt: Boolean = false,
        onCancel: ((CallError) -> Unit)? = null,
    ): SealedStream {
        val sealed = SealedOptions(idleTimeout, maxOutputBytes, grant, grantLifetime, receipt)
        // The call starts only when the stream is collected, and by then the array may hold something else.
        val task = Task(capability, payload?.copyOf(), recordId, parentRecordHash, attester, timeout, headers, identity, sealed)
        val start = starter(CallKind.STREAM, task)
        return SealedStream { output -> driver(task, onCancel).drive(output, start) }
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
        headers: Map<String, String> = emptyMap(),
        identity: Identity? = null,
        grant: Collection<String>? = null,
        grantLifetime: Duration? = null,
        receipt: Boolean = false,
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
            headers = headers,
            identity = identity,
            grant = grant,
            grantLifetime = grantLifetime,
            receipt = receipt,
            onCancel = onCancel,
        )

    /**
     * Carries [request] to the app behind a gateway in a sealed call, at most once, and gives [block]
     * the response as soon as its headers are authenticated. Every status is a response, and no redirect
     * is followed. If [block] ends before it has read the whole body, the connection is closed.
     *
     * The other parameters are those of [streamSealedTask].
     *
     * @return what [block] returns.
     * @throws CallError if no response comes. It is [NotSent] for a URL that is not at or below the client's.
     */
    public suspend fun <T> sendSealedRequest(
        capability: String,
        request: SealedRequest,
        recordId: String? = null,
        parentRecordHash: String? = null,
        attester: Attester? = null,
        timeout: Duration? = null,
        idleTimeout: Duration? = null,
        maxOutputBytes: Int? = null,
        headers: Map<String, String> = emptyMap(),
        identity: Identity? = null,
        grant: Collection<String>? = null,
        grantLifetime: Duration? = null,
        receipt: Boolean = false,
        onCancel: ((CallError) -> Unit)? = null,
        block: suspend (SealedResponse) -> T,
    ): T {
        val sealed = SealedOptions(idleTimeout, maxOutputBytes, grant, grantLifetime, receipt)
        val task = Task(capability, request.body, recordId, parentRecordHash, attester, timeout, headers, identity, sealed, request)
        return driver(task, onCancel).driveRequest(block, starter(CallKind.STREAM, task))
    }

    @JvmSynthetic
    internal fun copyWith(fixedSecrets: SealedSecretsFields): Client = Client(caller, signer, identify, trust, transport, fixedSecrets)

    private suspend fun send(
        kind: CallKind,
        task: Task,
        onCancel: ((CallError) -> Unit)?,
    ): CallCompletion = driver(task, onCancel).drive(start = starter(kind, task))

    /** Reads the arguments now. The call and its deadline begin when the result is invoked. */
    private fun starter(
        kind: CallKind,
        task: Task,
    ): () -> FfiStartedCall {
        if (kind == CallKind.STREAM && transport !is StreamingTransport) {
            throw NotSent(reason = "invalid_input", sentence = "a stream needs a StreamingTransport")
        }
        val fields = task.toFields().copy(fixedSecrets = fixedSecrets)
        return { caller.send(kind, fields) }
    }

    private fun driver(
        task: Task,
        onCancel: ((CallError) -> Unit)?,
    ): Driver = Driver(transport, trust.verifier, task.attester, task.identity?.signer ?: signer, identify, onCancel)
}

private fun clientFields(
    url: String,
    headers: Map<String, String>,
    peerMaxAge: Duration?,
): ClientFields =
    ClientFields(
        url = url.requireUnicode("the URL", HostReason.INVALID_URL),
        headers = headers.toList().toHeaderFields(),
        peerMaxAge = peerMaxAge?.toSeconds(),
        settingNames = SettingNames(caRoots = "caRoots", proxy = "the proxy argument"),
    )

private fun String.encodePayload(): ByteArray = startingCall { requireUnicode("the payload").toByteArray() }
