package ca2a.response.receipts

import ca2a.response.ContentName
import ca2a.response.Receipt
import ca2a.response.Trust
import ca2a.response.ffi.BridgeException
import ca2a.response.ffi.FfiVerification
import ca2a.response.ffi.ReceiptCheckFields
import ca2a.response.measure
import ca2a.response.requireUnicode
import ca2a.response.requireUnicodeKey
import ca2a.response.revocation.Snapshot
import ca2a.response.toFfi
import ca2a.response.toPublic
import ca2a.response.unsigned
import ca2a.response.withNativeCopy
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive
import kotlinx.coroutines.withContext

/** A receipt was refused. The cause is the error of the application's own verifier, if that failed. */
public class InvalidReceipt internal constructor(
    /** The first check that failed: `format`, `signer`, `signature`, `chain`, `proof` or `content`. */
    public val check: String,
    sentence: String,
    cause: Throwable?,
) : Exception(sentence, cause)

/**
 * Verifies the contents of a receipt's file, offline, with each [Content] that is given. A verifier and
 * a content's stream run on an I/O thread, and may block.
 *
 * @param trust pins keys and their signers, or appraises hardware.
 * @param trustedIssuers the hex keys that may be the root of a chain.
 * @param revocations what has been revoked. Without it, revocation is not checked.
 * @param at the Unix second at which hardware evidence is judged: now by default.
 * @param maxDepth the greatest depth that a credential may have: 8 by default.
 * @throws InvalidReceipt for the first check that fails.
 * @throws ca2a.response.InvalidInput if an argument cannot be used, such as [Trust.unattested].
 */
public suspend fun verifyReceipt(
    receipt: ByteArray,
    trust: Trust,
    trustedIssuers: Collection<String>,
    payload: Content? = null,
    request: Content? = null,
    output: Content? = null,
    response: Content? = null,
    body: Content? = null,
    revocations: Snapshot? = null,
    at: Long? = null,
    maxDepth: Int? = null,
): Facts {
    val options =
        ReceiptCheckFields(
            trustedIssuers = trustedIssuers.map { it.requireUnicodeKey() },
            at = at?.unsigned("`at`"),
            maxDepth = maxDepth?.unsigned("`maxDepth`"),
        )
    val contents =
        mapOf(
            ContentName.PAYLOAD to payload,
            ContentName.REQUEST to request,
            ContentName.OUTPUT to output,
            ContentName.RESPONSE to response,
            ContentName.BODY to body,
        )
    return withContext(Dispatchers.IO) {
        receipt.withNativeCopy { FfiVerification(it, trust.handle, options, revocations?.handle) }.use { it.complete(trust, contents) }
    }
}

/** The same, for the text of a receipt's file. */
public suspend fun verifyReceipt(
    receipt: String,
    trust: Trust,
    trustedIssuers: Collection<String>,
    payload: Content? = null,
    request: Content? = null,
    output: Content? = null,
    response: Content? = null,
    body: Content? = null,
    revocations: Snapshot? = null,
    at: Long? = null,
    maxDepth: Int? = null,
): Facts {
    val file = receipt.requireUnicode("the receipt").toByteArray()
    return verifyReceipt(file, trust, trustedIssuers, payload, request, output, response, body, revocations, at, maxDepth)
}

/** The same, for a receipt in memory. */
public suspend fun verifyReceipt(
    receipt: Receipt,
    trust: Trust,
    trustedIssuers: Collection<String>,
    payload: Content? = null,
    request: Content? = null,
    output: Content? = null,
    response: Content? = null,
    body: Content? = null,
    revocations: Snapshot? = null,
    at: Long? = null,
    maxDepth: Int? = null,
): Facts = verifyReceipt(receipt.toJson(), trust, trustedIssuers, payload, request, output, response, body, revocations, at, maxDepth)

private suspend fun FfiVerification.complete(
    trust: Trust,
    contents: Map<ContentName, Content?>,
): Facts {
    // A verifier that fails approves nothing, so `finish` refuses the signer.
    val appraisal = offerToAppraise()?.let { runCatching { approveSigner(checkNotNull(trust.verifier).measure(it)) } }
    currentCoroutineContext().ensureActive()
    for ((name, content) in contents) content?.forEachPiece { piece -> piece.withNativeCopy { addContent(name.toFfi(), it) } }
    try {
        return Facts(finish())
    } catch (error: BridgeException) {
        throw error.toPublic(cause = appraisal?.exceptionOrNull())
    }
}
