import ca2a.response.ChannelKey
import ca2a.response.Peer
import ca2a.response.PendingResponse
import java.io.File
import kotlin.time.Duration
import kotlin.time.Duration.Companion.seconds
import kotlin.time.DurationUnit
import kotlin.time.TimeSource
import kotlin.time.measureTime

/** A whole exchange, bytes in and out: `ExchangeKt FIXTURE_DIRECTORY`. */
fun main(args: Array<String>) {
    val folder = File(args.single())
    val key = ChannelKey.generate()
    val peer = Peer.unattested(key.publicKey)

    val medians =
        listOf("typical", "medium", "large").map { size ->
            val message = folder.resolve("$size.message.json").readBytes()
            val body = folder.resolve("$size.body.json").readBytes()
            val exchange: () -> Unit = {
                val pending = PendingResponse(peer, message)
                val reply = key.receive(pending.requestBytes).accept(body)
                check(pending.verify(reply.status, reply.bytes).bodyBytes.isNotEmpty())
            }
            // The JIT compiler needs thousands of rounds, which the first size gives it.
            repeat(if (size == "typical") 40_000 else 100) { exchange() }
            "\"$size\": ${median(2.seconds, exchange).toDouble(DurationUnit.SECONDS)}"
        }
    folder.resolve("results/kotlin.json").writeText(medians.joinToString(prefix = "{", postfix = "}"))
}

private fun median(
    span: Duration,
    work: () -> Unit,
): Duration {
    val end = TimeSource.Monotonic.markNow() + span
    val samples = buildList { while (end.hasNotPassedNow()) add(measureTime(work)) }
    return samples.sorted()[samples.size / 2]
}
