package ca2a.response

import ca2a.response.ffi.SealedFields
import kotlinx.serialization.SerializationException
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import okio.Buffer

/** The appraised peer accepted a sealed task, and its whole output was authenticated. */
public class SealedAccepted private constructor(
    reply: SealedFields,
) : Authenticated by Authentication(reply.accepted.authentication) {
    /** All of this but the output and the receipt, for code that takes an [Accepted]. */
    public val accepted: Accepted = Accepted(reply.accepted)

    /** Each item of output, as the handler gave it. */
    public val items: List<ByteArray> = reply.items

    /** The receipt, if the call asked for one. */
    public val receipt: Receipt? = reply.receipt?.let(::Receipt)

    /** The items, joined. */
    public val output: ByteArray by lazy { items.singleOrNull() ?: items.fold(Buffer(), Buffer::write).readByteArray() }

    /** Always `accepted`. */
    public val outcome: String get() = accepted.outcome

    /** What the peer said besides its output, as canonical JSON. */
    public val bodyBytes: ByteArray get() = accepted.bodyBytes

    /** What the peer said besides its output, decoded on first read. */
    public val body: JsonObject get() = accepted.body

    /**
     * The output as text.
     *
     * @throws CharacterCodingException unless it is UTF-8.
     */
    public fun text(): String = output.decodeToString(throwOnInvalidSequence = true)

    /**
     * The output as ordinary JSON, which may hold fractions.
     *
     * @throws SerializationException if it is not JSON. The error does not quote it.
     */
    public fun json(): JsonElement = output.decodeOrdinaryJsonOrNull() ?: throw SerializationException("the output is not JSON")

    override fun toString(): String = "SealedAccepted(assurance=$assurance, requestSha256=$requestSha256)"

    internal companion object {
        @JvmSynthetic
        internal operator fun invoke(reply: SealedFields): SealedAccepted = SealedAccepted(reply)
    }
}
