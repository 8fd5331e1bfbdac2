package ca2a.response.danger

import ca2a.response.Client
import ca2a.response.DEFAULT_TIMEOUT
import ca2a.response.Peer
import ca2a.response.PendingResponse
import ca2a.response.bridged
import ca2a.response.ffi.SealedSecretsFields
import ca2a.response.ffi.ffiPendingFromSecrets
import ca2a.response.ffi.ffiVouchForPeer
import ca2a.response.requireUnicode
import ca2a.response.requireUnicodeKey
import ca2a.response.toSeconds
import kotlin.time.Duration

/**
 * A peer with `hardware` assurance on your word alone. **Nothing is checked.** Building a task for
 * it needs the [challenge] of the handshake that you appraised.
 */
public fun vouchForPeer(
    publicKey: String,
    measurement: String,
    challenge: String? = null,
    maxAge: Duration = DEFAULT_TIMEOUT,
): Peer =
    bridged {
        Peer(
            ffiVouchForPeer(
                publicKey = publicKey.requireUnicodeKey(),
                measurement = measurement.requireUnicode("the measurement"),
                challenge = challenge?.requireUnicode("the challenge"),
                maxAge = maxAge.toSeconds(),
            ),
        )
    }

/**
 * A pending response from a test vector's fixed secrets. **Whoever knows [callerSecret] can forge
 * the reply**, so the assurance is always `none`.
 */
public fun pendingFromSecrets(
    peerKey: String,
    message: ByteArray,
    callerSecret: ByteArray,
    session: ByteArray,
    timeout: Duration = DEFAULT_TIMEOUT,
): PendingResponse =
    bridged {
        PendingResponse(
            ffiPendingFromSecrets(
                peerKey = peerKey.requireUnicodeKey(),
                message = message,
                callerSecret = callerSecret,
                session = session,
                timeout = timeout.toSeconds(),
            ),
        )
    }

/**
 * A copy of [client] whose sealed calls all use a test vector's fixed secrets, of 32 and 64 bytes.
 * **Whoever knows either can read the task and forge the reply**, and two calls reuse one key.
 */
public fun withFixedSecrets(
    client: Client,
    handshakeSecret: ByteArray,
    keySeed: ByteArray,
): Client = client.copyWith(SealedSecretsFields(handshakeSecret = handshakeSecret, keySeed = keySeed))
