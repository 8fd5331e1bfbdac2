package ca2a.response

import ca2a.response.ffi.FfiCompletion
import ca2a.response.ffi.FfiIdentity
import ca2a.response.ffi.FfiTask
import ca2a.response.ffi.ffiBuildMessage
import kotlinx.serialization.json.JsonObject

/**
 * Who is calling: a delegation chain, and the key of its leaf's subject.
 *
 * @throws NotSent if [signer] is not that key.
 */
public class Identity(
    public val chain: Chain,
    internal val signer: Signer,
) {
    internal val handle: FfiIdentity =
        bridged {
            if (signer is SigningKey) {
                FfiIdentity.withKey(chain.handle, signer.handle)
            } else {
                FfiIdentity.withHostSigner(chain.handle, signer.publicKey.wellFormedKey())
            }
        }

    /**
     * A task's message for a [PendingResponse], as canonical JSON. The arguments are those of
     * [Client.sendTask], and [peer] comes from a [Handshake].
     */
    public suspend fun buildMessage(
        peer: Peer,
        capability: String,
        payload: ByteArray? = null,
        recordId: String? = null,
        parentRecordHash: String? = null,
        messageFields: JsonObject? = null,
        attester: Attester? = null,
    ): ByteArray {
        val task = task(capability, payload, recordId, parentRecordHash, messageFields, attester)
        val done = Host(signer = signer, attester = attester).call { ffiBuildMessage(handle, peer.handle, task) }
        return (done as FfiCompletion.Message).bytes
    }

    override fun toString(): String = "Identity(subject=${chain.leaf.subject})"
}

internal fun task(
    capability: String,
    payload: ByteArray?,
    recordId: String?,
    parentRecordHash: String?,
    messageFields: JsonObject?,
    attester: Attester?,
): FfiTask =
    FfiTask(
        capability.wellFormed("the capability"),
        payload,
        recordId?.wellFormed("the record ID"),
        parentRecordHash?.wellFormed("the parent record hash"),
        messageFields?.encodeJson(),
        attestCaller = attester != null,
    )
