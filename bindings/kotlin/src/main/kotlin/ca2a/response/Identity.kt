package ca2a.response

import ca2a.response.ffi.CallCompletion
import ca2a.response.ffi.IdentityHandle
import ca2a.response.ffi.ffiBuildMessage
import ca2a.response.ffi.ffiIdentityWithHostSigner
import ca2a.response.ffi.ffiIdentityWithKey
import kotlinx.serialization.json.JsonObject

/**
 * Who is calling: a delegation chain, and the key of its leaf's subject.
 *
 * @throws InvalidInput if [signer] is not that key.
 */
public class Identity(
    public val chain: Chain,
    internal val signer: Signer,
) {
    internal val handle: IdentityHandle =
        bridged {
            if (signer is SigningKey) {
                ffiIdentityWithKey(chain.handle, signer.handle)
            } else {
                ffiIdentityWithHostSigner(chain.handle, signer.publicKey.requireUnicodeKey())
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
        val task = Task(capability, payload, recordId, parentRecordHash, attester, messageFields = messageFields).toFields()
        val done = Driver(signer = signer, attester = attester).drive { ffiBuildMessage(handle, peer.handle, task) }
        return (done as CallCompletion.Message).message
    }

    override fun toString(): String = "Identity(subject=${chain.leaf.subject})"
}
