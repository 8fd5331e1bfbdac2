package released

import ca2a.response.Accepted
import ca2a.response.Assurance
import ca2a.response.CallError
import ca2a.response.Chain
import ca2a.response.Client
import ca2a.response.Denied
import ca2a.response.Execution
import ca2a.response.Identity
import ca2a.response.LostReply
import ca2a.response.NotSent
import ca2a.response.SigningKey
import ca2a.response.Stage
import ca2a.response.Trust
import ca2a.response.UnauthenticatedReply
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.runBlocking
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.contentOrNull
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive
import okhttp3.OkHttpClient
import okhttp3.Request
import okhttp3.RequestBody.Companion.toRequestBody
import java.net.Proxy
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith

fun env(name: String): String = checkNotNull(System.getenv(name)) { "$name is not set" }

val root = SigningKey.parse(env("ROOT_KEY").toByteArray())
val holder = SigningKey.generate()
val chain = runBlocking { Chain.issue(root, holder.publicKey, listOf("read", "refuse", "write")) }
val identity = Identity(chain, holder)
val pinned = Trust.pinnedKey(env("AGENT_KEY"))
val client = Client(env("AGENT_URL"), identity, pinned)
val parentHash = "ab".repeat(32)

/** Returns Unit whatever [body] ends with: JUnit passes over a test that returns a value. */
fun suspending(body: suspend CoroutineScope.() -> Unit): Unit = runBlocking(block = body)

/** With [T] spelt out, the compiler holds [actual] to its released type too. */
fun <T> same(
    expected: T,
    actual: T,
) = assertEquals(expected, actual)

fun json(text: String): JsonObject = Json.parseToJsonElement(text).jsonObject

/** What the agent's handler was given. */
fun JsonObject.seen(): Map<String, String?> = getValue("readable_data").jsonObject.mapValues { it.value.jsonPrimitive.contentOrNull }

fun Accepted.seen(name: String): String? = body.seen().getValue(name)

fun http(
    url: String,
    body: ByteArray? = null,
): Pair<Int, ByteArray> {
    val request = Request.Builder().url(url).header("Connection", "close")
    if (body != null) request.post(body.toRequestBody())
    val http = OkHttpClient.Builder().proxy(Proxy.NO_PROXY).build()
    return http.newCall(request.build()).execute().use { it.code to it.body.bytes() }
}

// None of these has an `else`, so each stops compiling when its type gains or loses a case.

fun CallError.summary(): String =
    when (this) {
        is Denied -> "$outcome ${stage?.wireName()} ${execution.wireName()}"
        is UnauthenticatedReply -> "$outcome $reason ${execution.wireName()}"
        is LostReply -> "$outcome $reason ${execution.wireName()}"
        is NotSent -> "$outcome $reason ${execution.wireName()}"
    }

fun Assurance.wireName(): String =
    when (this) {
        Assurance.NONE -> "none"
        Assurance.PINNED -> "pinned"
        Assurance.HARDWARE -> "hardware"
    }

fun Execution.wireName(): String =
    when (this) {
        Execution.NOT_STARTED -> "not_started"
        Execution.UNKNOWN -> "unknown"
    }

fun Stage.wireName(): String =
    when (this) {
        Stage.AUTHENTICATION -> "authentication"
        Stage.ADMISSION -> "admission"
        Stage.DUPLICATE -> "duplicate"
        Stage.HANDLER -> "handler"
    }

inline fun <reified E : CallError> ends(
    summary: String,
    work: () -> Unit,
): E = assertFailsWith<E>(block = work).also { assertEquals(summary, it.summary()) }

inline fun notSent(
    reason: String,
    work: () -> Unit,
) = ends<NotSent>("not_sent $reason not_started", work)

inline fun lost(
    reason: String,
    work: () -> Unit,
) = ends<LostReply>("lost $reason unknown", work)

inline fun unauthenticated(
    reason: String,
    work: () -> Unit,
) = ends<UnauthenticatedReply>("unauthenticated $reason unknown", work)
