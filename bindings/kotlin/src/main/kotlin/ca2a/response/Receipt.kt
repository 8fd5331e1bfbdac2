package ca2a.response

import ca2a.response.ffi.ReceiptFields
import ca2a.response.ffi.ffiReadReceipt
import java.io.Serializable
import ca2a.response.ffi.ContentName as FfiContentName

/** What a receipt commits to. Each has a salt of its own. */
public enum class ContentName {
    /** The task's payload, or an HTTP request's body. */
    PAYLOAD,

    /** An HTTP request's method, target and headers: [Receipt.requestRecord]. */
    REQUEST,

    /** The reply's items, joined, or an HTTP response's body. */
    OUTPUT,

    /** An HTTP response's status and headers: [Receipt.responseRecord]. */
    RESPONSE,

    /** The `bodyBytes` of the acceptance or the denial. */
    BODY,
    ;

    /** The stable name, the same in every language. */
    override fun toString(): String = name.lowercase()
}

internal fun ContentName.toFfi(): FfiContentName = FfiContentName.valueOf(name)

internal fun FfiContentName.toPublic(): ContentName = ContentName.valueOf(name)

/**
 * What the caller signed that it asked, and what the agent signed that it answered. Holding one proves
 * nothing until [verifyReceipt][ca2a.response.receipts.verifyReceipt] has passed it.
 * It is serializable, because [Denied] is an exception. That drops the two records, which may hold secret headers.
 */
public class Receipt internal constructor(
    fields: ReceiptFields,
) : Serializable {
    private val json: String = fields.json

    /** The digest of the request that it is about, in hex. It makes a good name for its file. */
    public val requestSha256: String = fields.requestSha256

    /** The contents whose salts it has. */
    public val salts: List<ContentName> = fields.salts.map { it.toPublic() }

    /** The bytes of [ContentName.REQUEST]. Only the receipt of your own HTTP request has them, and its file does not. */
    @Transient
    public val requestRecord: ByteArray? = fields.requestRecord

    /** The bytes of [ContentName.RESPONSE], likewise. */
    @Transient
    public val responseRecord: ByteArray? = fields.responseRecord

    /** The contents of a receipt's file. **Whoever has a salt in it can test guesses of that content.** */
    public fun toJson(): String = json

    /** The same receipt, from which nobody can check or guess these [contents], or any if none is named. */
    public fun withoutSalts(vararg contents: ContentName): Receipt {
        val fields = read(json.toByteArray(), withoutSalts = contents.toList().ifEmpty { ContentName.entries })
        return Receipt(fields.copy(requestRecord = requestRecord, responseRecord = responseRecord))
    }

    override fun toString(): String = "Receipt(requestSha256=$requestSha256)"

    public companion object {
        /**
         * Reads the contents of a receipt's file. That verifies nothing.
         *
         * @throws InvalidInput if it is no such file.
         */
        public fun fromJson(json: ByteArray): Receipt = Receipt(read(json, withoutSalts = emptyList()))

        /** Reads the text of a receipt's file. */
        public fun fromJson(json: String): Receipt = fromJson(json.requireUnicode("the receipt").toByteArray())

        private fun read(
            file: ByteArray,
            withoutSalts: List<ContentName>,
        ): ReceiptFields = file.withNativeCopy { ffiReadReceipt(it, withoutSalts.map(ContentName::toFfi)) }
    }
}
