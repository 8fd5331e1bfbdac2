package ca2a.response

import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.async
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.supervisorScope
import kotlinx.coroutines.withContext
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive
import org.junit.jupiter.api.DynamicTest.dynamicTest
import org.junit.jupiter.api.TestFactory
import java.util.concurrent.ConcurrentLinkedQueue
import java.util.logging.Handler
import java.util.logging.LogRecord
import java.util.logging.Logger
import java.util.logging.SimpleFormatter
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.time.Duration.Companion.milliseconds

class ScenariosTest {
    private val scenarios = "${Testbed.details.text("control_url")}/scenarios/kotlin"

    @TestFactory
    fun scenarios() =
        ask(scenarios).jsonArray.map { it.jsonPrimitive.content }.map { id ->
            dynamicTest(id) {
                var turn = ask("$scenarios/$id", jsonOf())
                val (client, reportUrl) = client(turn.field("client")) to turn.text("report_url")
                while (true) {
                    val call = turn.optional("call") ?: break
                    turn = ask(reportUrl, report(runBlocking { observe(client, call) }))
                }
                assertEquals(emptyList(), turn.texts("failures"), id)
            }
        }
}

/** OkHttp logs through java.util.logging. */
private object Logs : Handler() {
    private val lines = ConcurrentLinkedQueue<String>()

    init {
        Logger.getLogger("").addHandler(this)
    }

    fun drain() = generateSequence(lines::poll).joinToString()

    override fun publish(record: LogRecord) {
        lines += SimpleFormatter().format(record)
    }

    override fun flush() = Unit

    override fun close() = Unit
}

private fun ask(
    url: String,
    body: JsonObject? = null,
) = json(fetch(url, body?.toString()?.toByteArray()).second.decodeToString())

private fun client(settings: JsonElement) =
    Client(
        settings.text("url"),
        Identity(Chain.fromJson(settings.field("chain").toString()), SigningKey.fromBytes(settings.text("holder_seed").hexToByteArray())),
        Trust.fromPolicy(settings.field("trust").toString().toByteArray()),
        settings.field("headers").jsonObject.mapValues { it.value.jsonPrimitive.content },
        OkHttpTransport(caRoots = settings.optionalText("ca_pem")?.toByteArray()),
    )

private suspend fun observe(
    client: Client,
    call: JsonElement,
): Any =
    supervisorScope {
        var cancelled: CallError? = null
        val running = async { send(client, call) { cancelled = it } }
        val cancelUrl = call.optionalText("cancel_url")
        if (cancelUrl == null) {
            runCatching { running.await() }.getOrElse { it }
        } else {
            withContext(Dispatchers.IO) { fetch(cancelUrl) }
            running.cancel()
            assertFailsWith<CancellationException> { running.await() }
            running.join()
            checkNotNull(cancelled)
        }
    }

private suspend fun send(
    client: Client,
    call: JsonElement,
    onCancel: (CallError) -> Unit,
): Any {
    val timeout = call.number("timeout_ms").milliseconds
    val (capability, recordId) = call.text("capability") to call.optionalText("record_id")
    val payload = call.optionalText("payload")?.toByteArray()
    val attester = Attester { Evidence.softwareOnly() }.takeIf { call.flag("attest_caller") }
    if (call.flag("connect")) client.connect(timeout)
    return if (call.flag("legacy")) {
        client.sendLegacyTask(capability, payload, recordId, attester = attester, timeout = timeout, onCancel = onCancel)
    } else {
        client.sendTask(capability, payload, recordId, attester = attester, timeout = timeout, onCancel = onCancel)
    }
}

private fun report(result: Any): JsonObject {
    val fields =
        when (result) {
            is Accepted -> {
                jsonOf(
                    "outcome" to result.outcome,
                    "assurance" to result.assurance,
                    "request_sha256" to result.requestSha256,
                    "body" to result.body.toString(),
                )
            }

            is LegacyReply -> {
                jsonOf("outcome" to "legacy", "body" to result.unverifiedBody.toString())
            }

            is CallError -> {
                val denied = result as? Denied
                jsonOf(
                    "outcome" to result.outcome,
                    "reason" to result.reasonOrNull,
                    "execution" to result.execution,
                    "assurance" to denied?.assurance,
                    "request_sha256" to denied?.requestSha256,
                    "status" to denied?.status,
                    "code" to denied?.code,
                    "stage" to denied?.stage,
                )
            }

            else -> {
                throw result as Throwable
            }
        }
    val trace = (result as? Throwable)?.run { "$message ${stackTraceToString()}" }
    return JsonObject(fields + jsonOf("text" to "$result $trace ${Logs.drain()}"))
}
