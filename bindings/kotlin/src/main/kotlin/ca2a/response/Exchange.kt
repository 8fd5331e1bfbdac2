package ca2a.response

import ca2a.response.ffi.FfiPending
import ca2a.response.ffi.FfiPendingHandle
import ca2a.response.ffi.FfiReply
import ca2a.response.ffi.FfiResponder
import ca2a.response.ffi.FfiResponderHandle
import ca2a.response.ffi.InterruptionFields
import ca2a.response.ffi.ffiPending
import kotlinx.serialization.json.JsonObject
import kotlin.time.Duration

/** One request, and the means to authenticate its reply. It is used once, from any thread. */
public class PendingResponse internal constructor(
    pending: FfiPending,
) {
    /** Wraps [message], a JSON object, for [peer]. The reply must be verified within [timeout]. */
    public constructor(peer: Peer, message: ByteArray, timeout: Duration = DEFAULT_TIMEOUT) :
        this(message.withNativeCopy { ffiPending(peer.handle, it, timeout.toSeconds()) })

    /** Wraps [message] for [peer]. The reply must be verified within [timeout]. */
    public constructor(peer: Peer, message: JsonObject, timeout: Duration = DEFAULT_TIMEOUT) :
        this(peer, message.encodeJson(), timeout)

    private val handle: FfiPendingHandle = pending.handle

    /** The body to `POST`, at most once. */
    public val requestBytes: ByteArray = pending.requestBytes

    /** The digest of the request, in hex. */
    public val requestSha256: String = pending.requestSha256

    /**
     * Authenticates a reply's HTTP status and body. The first attempt is the only one.
     *
     * @throws CallError for every outcome but `accepted`.
     */
    public fun verify(
        status: Int,
        raw: ByteArray,
    ): Accepted = Accepted(raw.withNativeCopy { handle.verify(status.toLong(), it) })

    /** Gives up on the reply. The outcome is [LostReply], or [NotSent] if you know that [nothingSent]. */
    public fun abandon(nothingSent: Boolean = false): CallError =
        handle.abandon(InterruptionFields(fault = null, maybeSent = !nothingSent)).toOutcome()

    override fun toString(): String = "PendingResponse(requestSha256=$requestSha256)"
}

/** The means to answer one request, once. A reply that is refused with [InvalidReply] does not count. */
public class Responder internal constructor(
    responder: FfiResponder,
) {
    private val handle: FfiResponderHandle = responder.handle

    /** The request's message, as canonical JSON. No chain, holder or replay check has run on it. */
    public val unverifiedMessageBytes: ByteArray = responder.unverifiedMessage

    /** [unverifiedMessageBytes], decoded on first read. */
    public val unverifiedMessage: JsonObject by lazy(unverifiedMessageBytes::decodeJsonObject)

    /** The digest of the request, in hex. */
    public val requestSha256: String = responder.requestSha256

    /** Answers with [body], a JSON object with `"accepted": true`. Anyone on the path can read it. */
    public fun accept(body: ByteArray): Reply = Reply(body.withNativeCopy(handle::accept))

    /** Answers with [body], which has `"accepted": true`. Anyone on the path can read it. */
    public fun accept(body: JsonObject): Reply = accept(body.encodeJson())

    /** Refuses with a [status] from 400 to 599, and [error], a JSON object. */
    public fun deny(
        status: Int,
        error: ByteArray,
    ): Reply = Reply(error.withNativeCopy { handle.deny(status.toLong(), it) })

    /** Refuses with a [status] from 400 to 599, and [error]. */
    public fun deny(
        status: Int,
        error: JsonObject,
    ): Reply = deny(status, error.encodeJson())

    override fun toString(): String = "Responder(requestSha256=$requestSha256)"
}

/** What to send back to the caller. */
public class Reply internal constructor(
    reply: FfiReply,
) {
    /** The HTTP status. */
    public val status: Int = reply.status.toInt()

    /** The HTTP body. */
    public val bytes: ByteArray = reply.bytes
}
