package ca2a.response

import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.flow.collect
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.flow.retry
import kotlinx.coroutines.flow.toList
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withContext
import kotlinx.coroutines.yield
import kotlinx.serialization.SerializationException
import kotlinx.serialization.json.double
import kotlinx.serialization.json.jsonPrimitive
import org.junit.jupiter.api.Timeout
import java.io.IOException
import java.security.MessageDigest
import kotlin.random.Random
import kotlin.test.Test
import kotlin.test.assertContentEquals
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertNull
import kotlin.test.assertSame
import kotlin.time.Duration
import kotlin.time.Duration.Companion.hours
import kotlin.time.Duration.Companion.minutes

@Timeout(600)
class SealedTest {
    private fun test(block: suspend CoroutineScope.() -> Unit) = runBlocking(block = block)

    @Test
    fun `50 MB go in, and a result with floats comes back`() =
        test {
            val document = Random(1).nextBytes(50_000_000)
            val reply = SealedAgent.client().sendSealedTask("echo", document, timeout = 10.minutes)
            assertEquals(MessageDigest.getInstance("SHA-256").digest(document).toHexString(), reply.json().text("sha256"))
            assertEquals(listOf(0.25, -1.5, 1e-9), reply.json().list("scores").map { it.jsonPrimitive.double })
            assertEquals("accepted" to Assurance.PINNED, reply.outcome to reply.assurance)
            assertEquals(SealedAgent.channelKey, reply.peerKey)
            assertFalse("scores" in "$reply ${reply.body}")
        }

    @Test
    fun `a plain call keeps the items apart, and joins them`() =
        test {
            val reply = SealedAgent.client().sendSealedTask("pause", "0")
            assertEquals(listOf("before", "after"), reply.items.map { it.decodeToString() })
            assertEquals("beforeafter", reply.text())
        }

    @Test
    fun `output that is not JSON or text is refused, and not quoted`() =
        test {
            val bareWord = SealedAgent.client().sendSealedTask("pause", "0")
            assertFalse("beforeafter" in assertFailsWith<SerializationException> { bareWord.json() }.stackTraceToString())
            val binary = SealedAgent.client().sendSealedTask("stream", """{"bytes": 256, "item_bytes": 1}""")
            assertContentEquals(ByteArray(256, Int::toByte), binary.output)
            assertFailsWith<CharacterCodingException> { binary.text() }
            assertNull(assertFailsWith<SerializationException> { binary.json() }.cause)
        }

    @Test
    fun `a stream is accepted only after its last item`() =
        test {
            val stream = SealedAgent.client().streamSealedTask("stream", """{"bytes": 6000000, "item_bytes": 100000}""")
            var count = 0
            stream.collect { item ->
                assertNull(stream.accepted)
                assertContentEquals(ByteArray(100_000) { count.toByte() }, item)
                count++
            }
            assertEquals(60 to Assurance.PINNED, count to stream.accepted?.assurance)
        }

    @Test
    fun `a stream sends the payload that it was given, whatever becomes of the array`() =
        test {
            val payload = """{"bytes": 3, "item_bytes": 1}""".toByteArray()
            val stream = SealedAgent.client().streamSealedTask("stream", payload)
            payload.fill(0)
            assertEquals(3, stream.toList().size)
        }

    @Test
    fun `a stream sends its task when it is first collected, and never again`() =
        test {
            val peer = SealedVector()
            val stream = peer.stream()
            assertEquals(0, peer.posts.size)
            assertEquals("result", stream.toList().single().decodeToString())
            assertFailsWith<IllegalStateException> { stream.collect() }
            assertEquals(1, peer.posts.size)
        }

    @Test
    fun `retry cannot send a lost task again`() =
        test {
            val peer = SealedVector()
            assertFailsWith<IllegalStateException> { peer.stream(peer.withReads { null }).retry(3).collect() }
            assertEquals(1, peer.posts.size)
        }

    @Test
    fun `a collector's error passes through, and closes the reply`() =
        test {
            val (peer, error) = SealedVector() to IOException()
            val stream = peer.stream()
            assertSame(error, assertFailsWith<IOException> { stream.collect { throw error } })
            assertEquals(1, peer.closes)
            assertNull(stream.accepted)
        }

    @Test
    fun `onCancel hears of a cancellation in the collector, but not of leaving`() =
        test {
            val outcomes = mutableListOf<CallError>()

            fun stream() = SealedAgent.client().streamSealedTask("pause", "600", onCancel = outcomes::add)
            assertEquals("before", stream().first().decodeToString())
            assertEquals(emptyList(), outcomes)

            val busy = CompletableDeferred<Unit>()
            val collector =
                launch {
                    stream().collect {
                        busy.complete(Unit)
                        awaitCancellation()
                    }
                }
            busy.await()
            collector.cancelAndJoin()
            assertEquals(listOf("lost" to "cancelled"), outcomes.map { it.outcome to it.reasonOrNull })
        }

    @Test
    fun `a reply that opens after the call has ended is closed`() =
        test {
            val peer = SealedVector()
            val (posted, ended) = List(2) { CompletableDeferred<Unit>() }
            val late =
                object : StreamingTransport {
                    override suspend fun open(request: TransportRequest): StreamingReply {
                        if (request.method == "POST" && posted.complete(Unit)) withContext(NonCancellable) { ended.await() }
                        return peer.open(request)
                    }
                }
            val call = launch { peer.send(late) }
            posted.await()
            call.cancelAndJoin()
            ended.complete(Unit)
            while (peer.closes == 0) yield()
            assertEquals(1, peer.closes)
        }

    @Test
    fun `a transport that cannot stream serves the plain call alone`() =
        test {
            val peer = SealedVector()
            val released = Transport { peer.send(it) }
            assertNotSent("invalid_input") { peer.stream(released).collect() }
            assertEquals(0, peer.posts.size)
            assertEquals("result", peer.send(released).text())
        }

    @Test
    fun `a failed read is lost, whatever the transport says of it`() =
        test {
            for (error in listOf(IOException("unverified"), TransportFailure(nothingSent = true))) {
                val peer = SealedVector()
                val lost = assertFailsWith<LostReply> { peer.send(peer.withReads { throw error }) }
                assertEquals("connection_lost" to null, lost.reason to lost.cause)
                assertEquals(1, peer.closes)
            }
        }

    @Test
    fun `a signer's error is the cause`() =
        test {
            val error = IOException()
            val identity = Identity(Testbed.chain, signerThat { throw error })
            val client = Client(SealedAgent.url, identity, Trust.unattested())
            assertSame(error, assertNotSent("signer_failed") { client.sendSealedTask("echo") }.cause)
        }

    @Test
    fun `bad arguments send nothing`() =
        test {
            val peer = SealedVector()
            val client = Client("http://agent.invalid", Testbed.identity, Trust.unattested(), transport = peer)
            assertNotSent("invalid_input") { client.sendSealedTask("read", "\uD800") }
            assertNotSent("invalid_input") { client.sendSealedTask("read", maxOutputBytes = -1) }
            assertNotSent("invalid_input") { client.streamSealedTask("").collect() }
            for (time in listOf(Duration.ZERO, -1.hours, 25.hours, Duration.INFINITE)) {
                assertNotSent("invalid_input") { client.sendSealedTask("read", timeout = time) }
                assertNotSent("invalid_input") { client.streamSealedTask("read", idleTimeout = time).collect() }
            }
            assertEquals(0, peer.posts.size)
        }
}

/** The same peer, with another way to read its sealed reply. */
private fun SealedVector.withReads(read: () -> ByteArray?) =
    object : StreamingTransport {
        override suspend fun open(request: TransportRequest): StreamingReply {
            val reply = this@withReads.open(request)
            if (request.method == "GET") return reply
            return object : StreamingReply by reply {
                override suspend fun read() = read.invoke()
            }
        }
    }
