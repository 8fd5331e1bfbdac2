import ca2a.response.ChannelKey
import ca2a.response.Peer
import ca2a.response.PendingResponse
import java.io.File
import kotlin.time.Duration.Companion.seconds
import kotlin.time.DurationUnit
import kotlin.time.TimeSource
import kotlin.time.measureTime

/** A whole exchange, bytes in and out, as a contender for `make bench`. */
fun main(args: Array<String>) {
    val folder = File(args.single())
    val key = ChannelKey.generate()
    val peer = Peer.unattested(key.publicKey)

    fun exchangeOf(size: String): () -> Unit {
        val message = folder.resolve("$size.message.json").readBytes()
        val body = folder.resolve("$size.body.json").readBytes()
        return {
            val pending = PendingResponse(peer, message)
            val reply = key.receive(pending.requestBytes).accept(body)
            check(pending.verify(reply.status, reply.bytes).bodyBytes.isNotEmpty())
        }
    }

    // The JIT compiler needs more rounds than the common warm-up gives it.
    exchangeOf("typical").let { exchange -> repeat(40_000) { exchange() } }

    println("kotlin")
    for (turn in generateSequence(::readlnOrNull)) {
        val (_, size, span) = turn.split(' ')
        val exchange = exchangeOf(size)
        val end = TimeSource.Monotonic.markNow() + span.toDouble().seconds
        val times = buildList { while (isEmpty() || end.hasNotPassedNow()) add(measureTime(exchange)) }
        println(times.joinToString(" ") { it.toDouble(DurationUnit.SECONDS).toString() })
    }
}
