package ca2a.response

import ca2a.response.ffi.CallAnswer
import ca2a.response.ffi.RequestFields
import java.io.Closeable

/** One call's use of its transport. It keeps a reply open from one step to the next. */
internal class Connection(
    private val transport: Transport?,
) : Closeable {
    private var reply: StreamingReply? = null
    private var closed = false

    suspend fun send(
        fields: RequestFields,
        gate: SendGate,
    ): CallAnswer {
        val request = TransportRequest(fields)
        if (transport is OkHttpTransport) return transport.open(request, gate).let { keep(it, it.codings) }
        // Any other transport may send as soon as it has the request.
        gate.pass()
        if (transport is StreamingTransport && fields.isStreamed) return keep(transport.open(request), codings = null)
        val whole = checkNotNull(transport).send(request)
        return CallAnswer.Reply(whole.status.toLong(), whole.body)
    }

    suspend fun read(): CallAnswer {
        val opened = checkNotNull(synchronized(this) { reply })
        return opened.read()?.let(CallAnswer::Bytes) ?: CallAnswer.End
    }

    override fun close() {
        synchronized(this) { closed = true }
        replace(null)
    }

    private fun keep(
        opened: StreamingReply,
        codings: String?,
    ): CallAnswer {
        replace(opened)
        return CallAnswer.Head(opened.status.toLong(), opened.contentType?.withoutLoneSurrogates(), codings)
    }

    /** A step that was left behind can get here after the call has ended, and its reply is closed at once. */
    private fun replace(next: StreamingReply?) {
        val spent = synchronized(this) { if (closed && next != null) next else reply.also { reply = next } }
        // A transport's error may quote the peer.
        runCatching { spent?.close() }
    }
}

/** The bridge would throw on one. */
private fun String.withoutLoneSurrogates(): String = toByteArray().decodeToString()
