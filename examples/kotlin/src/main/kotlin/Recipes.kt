import ca2a.response.*
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.buildJsonObject
import kotlinx.serialization.json.put
import okhttp3.OkHttpClient
import java.io.File
import java.security.KeyFactory
import java.security.PrivateKey
import java.security.Signature
import java.security.spec.PKCS8EncodedKeySpec
import java.util.Base64

suspend fun Client.describe(capability: String): String =
    try {
        sendTask(capability, onCancel = { println("cancelled: ${it.execution}") }).outcome
    } catch (error: CallError) {
        when (error) {
            is Denied -> "denied: ${error.status}"
            is NotSent -> error.outcome
            is LostReply, is UnauthenticatedReply -> "the task may have run"
        }
    }

class KeystoreSigner(
    private val key: PrivateKey,
    override val publicKey: String,
) : Signer {
    override suspend fun sign(message: ByteArray): ByteArray =
        Signature.getInstance("Ed25519").run {
            initSign(key)
            update(message)
            sign()
        }
}

fun echo(): JsonObject {
    val agent = ChannelKey.generate()
    val pending = PendingResponse(Peer.unattested(agent.publicKey), buildJsonObject { put("ask", 1) })

    val responder = agent.receive(pending.requestBytes)
    val reply =
        responder.accept(
            buildJsonObject {
                put("accepted", true)
                put("echo", responder.unverifiedMessage.getValue("ask"))
            },
        )

    return pending.verify(reply.status, reply.bytes).body
}

/** Runs each recipe, with a key from a PKCS#8 file where an app would ask its keystore. */
suspend fun main(args: Array<String>) {
    val (url, agentKey) = args
    val chain = Chain.fromJson(File("chain.json").readBytes())
    val der = Base64.getDecoder().decode(File("caller.pem").readLines().filterNot { it.startsWith("-") }.joinToString(""))
    val key = KeyFactory.getInstance("Ed25519").generatePrivate(PKCS8EncodedKeySpec(der))
    val identity = Identity(chain, KeystoreSigner(key, chain.leaf.subject))
    val client = Client(url, identity, Trust.pinnedKey(agentKey), transport = OkHttpTransport(OkHttpClient()))

    for (capability in listOf("read", "write", "")) println(client.describe(capability))
    println(client.connect().assurance)
    println(echo())
}
