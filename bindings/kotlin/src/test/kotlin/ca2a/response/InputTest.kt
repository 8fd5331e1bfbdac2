package ca2a.response

import ca2a.response.danger.vouchForPeer
import ca2a.response.evidence.verifySevSnp
import ca2a.response.evidence.verifyTdx
import kotlinx.coroutines.runBlocking
import kotlinx.serialization.json.JsonObject
import java.io.ByteArrayOutputStream
import java.io.ObjectInputStream
import java.io.ObjectOutputStream
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertContentEquals
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.time.Duration
import kotlin.time.Duration.Companion.seconds

class InputTest {
    private val agent = ChannelKey.generate()
    private val peer = Peer.unattested(agent.publicKey)
    private val key = Testbed.key
    private val client = Client(Testbed.url, Testbed.identity, Testbed.trust)

    @Test
    fun `a lone surrogate is refused wherever text is taken`(): Unit =
        runBlocking {
            for (bad in listOf("\ud800", "a\udc00", "\udc00\ud800", "😀\ude00")) {
                assertNotSent("invalid_input") { client.sendTask(bad) }
                assertNotSent("invalid_input") { client.sendTask("read", recordId = bad) }
                assertNotSent("invalid_input") { client.sendTask("read", parentRecordHash = bad) }
                assertNotSent("invalid_json") { client.sendTask("read", messageFields = jsonOf(bad to 1)) }
                assertInvalidInput("invalid_url") { Client(Testbed.url + "/$bad", Testbed.identity, Testbed.trust) }
                assertInvalidInput("invalid_input") { Client(Testbed.url, Testbed.identity, Testbed.trust, mapOf("a" to bad)) }
                assertInvalidInput("invalid_input") { Chain.issue(key, key.publicKey, listOf(bad)) }
                assertInvalidInput("invalid_input") { Chain.issue(key, key.publicKey, listOf("a"), bad) }
                assertInvalidInput("invalid_key") { Chain.issue(key, bad, listOf("a")) }
                assertInvalidInput("invalid_chain") { Chain.fromJson(Testbed.chain.toJson().replace("leaf", bad)) }
                assertInvalidInput("invalid_key") { Peer.unattested(bad) }
                assertInvalidInput("invalid_key") { Trust.pinnedKey(bad) }
                assertInvalidInput("invalid_policy") { Trust.tdx(listOf(bad), bad) }
                assertInvalidInput("invalid_input") { Evidence(bad, "m") }
                assertInvalidInput("invalid_input") { vouchForPeer(agent.publicKey, bad) }
                assertNotSent("invalid_json") { PendingResponse(peer, jsonOf("a" to bad)) }
            }
        }

    @Test
    fun `a JSON object is accepted or refused as its text would be`() {
        val deep = (1..100_000).fold(JsonObject(emptyMap())) { inner, _ -> JsonObject(mapOf("a" to inner)) }
        for (message in listOf(deep, jsonOf("a" to 1.0), jsonOf("a" to Double.NaN), jsonOf("a" to Long.MAX_VALUE))) {
            assertNotSent("invalid_json") { PendingResponse(peer, message) }
        }
        val message = (1..62).fold(jsonOf("\ufeffé" to "\u0000😀\\")) { inner, _ -> jsonOf("a" to inner) }
        assertEquals(message, agent.receive(PendingResponse(peer, message).requestBytes).unverifiedMessage)
        assertContains(assertFailsWith<InvalidJson> { canonicalize("""{"here":1.5}""".toByteArray()) }.path, "here")
    }

    @Test
    fun `numbers out of range are refused, never wrapped`(): Unit =
        runBlocking {
            for (timeout in listOf(Duration.ZERO, (-1).seconds, 301.seconds, Duration.INFINITE)) {
                assertNotSent("invalid_input") { client.sendTask("read", timeout = timeout) }
                assertNotSent("invalid_input") { PendingResponse(peer, jsonOf(), timeout) }
            }
            assertInvalidInput("invalid_input") { Chain.issue(key, key.publicKey, listOf("a"), notAfter = -1) }
            assertInvalidInput("invalid_input") { Chain.issue(key, key.publicKey, listOf("a"), notAfter = System.currentTimeMillis()) }
            assertInvalidInput("invalid_input") { verifyTdx(ByteArray(0), ByteArray(0), at = -1) }
            assertFailsWith<InvalidEvidence> { verifySevSnp(ByteArray(0), ByteArray(0), at = Long.MAX_VALUE) }

            val pending = PendingResponse(peer, jsonOf())
            val responder = agent.receive(pending.requestBytes)
            assertEquals("bad_status", assertFailsWith<InvalidReply> { responder.deny(65_536 + 403, jsonOf()) }.reason)
            val reply = responder.accept(jsonOf("accepted" to true))
            assertEquals("bad_status", assertFailsWith<UnauthenticatedReply> { pending.verify(65_536 + 200, reply.bytes) }.reason)
        }

    @Test
    fun `settings that cannot work are refused at once`() {
        assertInvalidInput("key_mismatch") { Identity(Testbed.chain, SigningKey.generate()) }
        assertInvalidInput("invalid_key") { SigningKey.fromBytes(ByteArray(0)) }
        assertInvalidInput("invalid_policy") { Trust.pinnedKey() }
        assertInvalidInput("invalid_policy") { Trust.fromPolicy("""{"version":1,"trust":"verifier"}""".toByteArray()) }
        assertInvalidInput("invalid_policy") { Trust.fromPolicy("""{"version":1,"trust":"unattested"}""".toByteArray()) { "m" } }
        assertInvalidInput("invalid_input") { OkHttpTransport(caRoots = "roots.pem".toByteArray()) }
        assertNotSent("too_large") { PendingResponse(peer, ByteArray(100 shl 20)) }
    }

    @Test
    fun `keys read back from their files, and print no secret`() {
        val windowsFile = "\ufeff${key.toPem().replace("\n", "\r\n")}".toByteArray()
        assertEquals(key.publicKey, SigningKey.parse(windowsFile).publicKey)
        assertContentEquals(key.toBytes(), SigningKey.parse(key.toPem().toByteArray()).toBytes())
        assertContentEquals(agent.toBytes(), ChannelKey.parse(agent.toPem().toByteArray()).toBytes())
        assertFalse(key.toBytes().toHexString() in "$key ${Testbed.identity}" || agent.toBytes().toHexString() in "$agent")
    }

    @Test
    fun `abandoning uses a pending response up`() {
        val pending = PendingResponse(peer, jsonOf())
        assertEquals("lost", pending.abandon().outcome)
        assertEquals("unauthenticated", pending.abandon().outcome, "it is already used")
        assertEquals("not_sent", PendingResponse(peer, jsonOf()).abandon(nothingSent = true).outcome)
    }

    @Test
    fun `a denial prints the peer's text quoted, and can be serialized`() {
        val pending = PendingResponse(peer, jsonOf())
        val reply = agent.receive(pending.requestBytes).deny(403, jsonOf("message" to "a\nb", "detail" to 7))
        val denied = assertFailsWith<Denied> { pending.verify(reply.status, reply.bytes) }
        assertEquals("a\nb", denied.message)
        assertContains(denied.toString(), """"a\nb"""")

        val stored = ByteArrayOutputStream().apply { ObjectOutputStream(this).use { it.writeObject(denied) } }
        assertEquals(denied.body, (ObjectInputStream(stored.toByteArray().inputStream()).readObject() as Denied).body)
    }
}
