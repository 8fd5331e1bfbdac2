package ca2a.response

import kotlinx.coroutines.runBlocking
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNull
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonPrimitive
import kotlinx.serialization.json.boolean
import kotlinx.serialization.json.int
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive
import java.io.ByteArrayOutputStream
import java.io.File
import java.net.HttpURLConnection
import java.net.Proxy
import java.net.URI
import java.util.concurrent.CopyOnWriteArrayList
import kotlin.concurrent.thread
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith

val repository: File = File(System.getProperty("repository.root")).canonicalFile

fun json(text: String) = Json.parseToJsonElement(text)

fun jsonOf(vararg fields: Pair<String, Any?>) =
    JsonObject(
        fields.toMap().mapValues { (_, value) ->
            when (value) {
                null -> JsonNull
                is JsonElement -> value
                is Number -> JsonPrimitive(value)
                is Boolean -> JsonPrimitive(value)
                else -> JsonPrimitive(value.toString())
            }
        },
    )

fun JsonElement.optional(name: String) = jsonObject[name].takeUnless { it is JsonNull }

fun JsonElement.field(name: String) = jsonObject.getValue(name)

fun JsonElement.optionalText(name: String) = optional(name)?.jsonPrimitive?.content

fun JsonElement.text(name: String) = field(name).jsonPrimitive.content

fun JsonElement.number(name: String) = field(name).jsonPrimitive.int

fun JsonElement.flag(name: String) = field(name).jsonPrimitive.boolean

fun JsonElement.list(name: String): JsonArray = field(name).jsonArray

fun JsonElement.texts(name: String) = list(name).map { it.jsonPrimitive.content }

fun JsonElement.bytes(name: String) = field(name).joined()

/** A vector's list of parts, joined. */
fun JsonElement.joined(): ByteArray {
    val joined = ByteArrayOutputStream()
    for (part in jsonArray) {
        val bytes = part.optionalText("text")?.toByteArray() ?: part.text("hex").hexToByteArray()
        repeat(part.optionalText("times")?.toInt() ?: 1) { joined.write(bytes) }
    }
    return joined.toByteArray()
}

val CallError.reasonOrNull
    get() =
        when (this) {
            is Denied -> null
            is UnauthenticatedReply -> reason
            is LostReply -> reason
            is NotSent -> reason
        }

inline fun assertNotSent(
    reason: String,
    block: () -> Unit,
) = assertFailsWith<NotSent>(block = block).also { assertEquals(reason, it.reason, it.message) }

inline fun assertInvalidInput(
    reason: String,
    block: () -> Unit,
) = assertFailsWith<InvalidInput>(block = block).also { assertEquals(reason, it.reason, it.message) }

/** A request that does not go through the code under test. */
fun fetch(
    url: String,
    body: ByteArray? = null,
): Pair<Int, ByteArray> {
    val connection = URI(url).toURL().openConnection(Proxy.NO_PROXY) as HttpURLConnection
    connection.setRequestProperty("Connection", "close")
    if (body != null) {
        connection.doOutput = true
        connection.setRequestProperty("Content-Type", "application/json")
        connection.outputStream.use { it.write(body) }
    }
    return connection.responseCode to (connection.errorStream ?: connection.inputStream).use { it.readBytes() }
}

fun python(vararg arguments: String): Process =
    ProcessBuilder("$repository/build/venv/bin/python", *arguments)
        .directory(repository.resolve("tests"))
        .redirectError(ProcessBuilder.Redirect.INHERIT)
        .start()

/** The reference and the fault server. They end with this JVM, when their input closes. */
object Testbed {
    private val process = python("peer/launch.py")
    val details = json(process.inputStream.bufferedReader().readLine())
    val url = details.text("reference_url")
    val channelKey = details.text("channel_key")
    val chain = Chain.fromJson(details.field("chain").toString())
    val key = SigningKey.fromBytes(details.text("holder_seed").hexToByteArray())
    val identity = Identity(chain, key)
    val trust = Trust.pinnedKey(channelKey)
}

/** Our own callee, which takes sealed calls alone. It ends with this JVM. */
open class Agent(
    program: String,
    vararg scope: String,
) {
    private val root = SigningKey.generate()
    private val process = python(program, root.publicKey)

    init {
        Runtime.getRuntime().addShutdownHook(thread(start = false) { process.destroyForcibly() })
    }

    protected val details = json(process.inputStream.bufferedReader().readLine())
    val url = details.text("url")
    val channelKey = details.text("channel_key")
    val chain = runBlocking { Chain.issue(root, Testbed.key.publicKey, scope.toList()) }

    fun client(
        transport: Transport = OkHttpTransport(),
        url: String = this.url,
    ) = Client(url, Identity(chain, Testbed.key), Trust.pinnedKey(channelKey), transport = transport)
}

object SealedAgent : Agent("callee/sealed_agent.py", "echo", "stream", "pause")

object Gateway : Agent("../bindings/tests/gateway.py", "agent") {
    val signer = details.text("signer")
    val rootKey = chain.credentials.first().issuer
    val tasksUrl = "$url/tasks"
}

/** Leaves which vectors passed for the conformance table. */
fun record(
    results: Map<String, Boolean>,
    file: String,
) {
    val folder = repository.resolve("build/conformance").apply { mkdirs() }
    folder.resolve(file).writeText(JsonObject(results.mapValues { JsonPrimitive(it.value) }).toString())
}

/** Real HTTP, with a record of what was sent and what is still open. */
class RecordingTransport : StreamingTransport {
    private val http = OkHttpTransport()
    private val unclosed = CopyOnWriteArrayList<StreamingReply>()
    val requests: MutableList<TransportRequest> = CopyOnWriteArrayList()
    val openReplies get() = unclosed.size

    override suspend fun open(request: TransportRequest): StreamingReply {
        requests += request
        val reply = http.open(request).also(unclosed::add)
        return object : StreamingReply by reply {
            override fun close() {
                unclosed -= reply
                reply.close()
            }
        }
    }
}

/** [Testbed]'s public key, with any way of signing. */
fun signerThat(signs: suspend (ByteArray) -> ByteArray) =
    object : Signer {
        override val publicKey = Testbed.key.publicKey

        override suspend fun sign(message: ByteArray) = signs(message)
    }
