package ca2a.response

import ca2a.response.receipts.Content
import ca2a.response.receipts.InvalidReceipt
import ca2a.response.receipts.Parent
import ca2a.response.receipts.lineage
import ca2a.response.receipts.verifyReceipt
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.flow.toList
import kotlinx.coroutines.runBlocking
import org.junit.jupiter.api.Timeout
import java.io.ByteArrayOutputStream
import java.io.ObjectInputStream
import java.io.ObjectOutputStream
import java.util.concurrent.CopyOnWriteArrayList
import java.util.concurrent.atomic.AtomicInteger
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertContentEquals
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertNotNull
import kotlin.test.assertNull
import kotlin.time.Duration.Companion.hours
import kotlin.time.Duration.Companion.seconds

/** Grants, receipts and identities for one call, against our Python callee. */
@Timeout(600)
class ReceiptsTest {
    private val trust = Trust.pinnedKey(Gateway.channelKey, signers = listOf(Gateway.signer))
    private val roots = listOf(Gateway.rootKey)
    private val user = Identity(Gateway.chain, Testbed.key)
    private val client = Client(Gateway.tasksUrl, user, trust)
    private val scope = listOf("agent")

    private fun test(block: suspend CoroutineScope.() -> Unit) = runBlocking(block = block)

    private inline fun assertFailsCheck(
        check: String,
        block: () -> Unit,
    ) = assertFailsWith<InvalidReceipt>(block = block).also { assertEquals(check, it.check, it.message) }

    @Test
    fun `the agent calls onward under a grant, and the two receipts make a lineage`() =
        test {
            val reply = client.sendSealedTask("agent", "onward", grant = scope, receipt = true)
            val first = verifyReceipt(assertNotNull(reply.receipt), trust, roots, Content("onward"), output = Content(reply.output))
            val second = verifyReceipt(reply.text(), trust, roots, output = Content(Testbed.key.publicKey))
            assertEquals(scope to reply.requestSha256, first.grantedScope to first.requestSha256)
            assertEquals(listOf(ContentName.PAYLOAD, ContentName.OUTPUT), first.checked)
            assertEquals(Testbed.key.publicKey to Gateway.signer, second.user to second.subject)
            assertEquals(listOf(Parent.Proven(1), Parent.None), lineage(listOf(second, first)))
            assertEquals(listOf(Parent.Unproven), lineage(listOf(second)))
        }

    @Test
    fun `a grant lasts as long as it is told to, and a bad one is not sent`() =
        test {
            val reply = client.sendSealedTask("agent", "lifetime", grant = scope, grantLifetime = 10.hours)
            assertContains(9 * 3600L..10 * 3600L + 1, reply.text().toLong() - System.currentTimeMillis() / 1000)
            assertNull(reply.receipt)
            assertFailsWith<NotSent> { client.sendSealedTask("agent", grant = listOf("agent", "more")) }
            assertNotSent("invalid_input") { client.sendSealedTask("agent", grant = listOf("\uD800")) }
            assertNotSent("invalid_input") { client.sendSealedTask("agent", grant = scope, grantLifetime = (-1).seconds) }
        }

    @Test
    fun `a denial has a receipt, which survives serialization`() =
        test {
            val denied = assertFailsWith<Denied> { client.sendSealedTask("agent", "fail", receipt = true) }
            val stored = ByteArrayOutputStream().apply { ObjectOutputStream(this).use { it.writeObject(denied) } }
            val receipt = assertNotNull((ObjectInputStream(stored.toByteArray().inputStream()).readObject() as Denied).receipt)
            val facts = verifyReceipt(receipt, trust, roots, output = Content(""), body = Content(denied.bodyBytes))
            assertEquals(Triple("denied", 500, "HANDLER_FAILED"), Triple(facts.outcome, facts.status, facts.code))
            assertEquals(listOf(ContentName.OUTPUT, ContentName.BODY), facts.checked)
        }

    @Test
    fun `a stream has its receipt at its end`() =
        test {
            val stream = client.streamSealedTask("agent", "stream", grant = scope, receipt = true)
            stream.collect { assertNull(stream.receipt) }
            val receipt = assertNotNull(stream.receipt)
            assertEquals(scope, verifyReceipt(receipt, trust, roots, output = Content("onetwo")).grantedScope)
            for (other in listOf("one", "")) assertFailsCheck("content") { verifyReceipt(receipt, trust, roots, output = Content(other)) }
        }

    @Test
    fun `an HTTP request's receipt covers both records and a large body`() =
        test {
            val (body, receipt) =
                Gateway.client().sendSealedRequest("agent", SealedRequest("GET", "/large"), grant = scope, receipt = true) {
                    assertNull(it.receipt)
                    it.readBody(maxBytes = 6_000_000) to assertNotNull(it.receipt)
                }
            val (request, response) = listOf(receipt.requestRecord, receipt.responseRecord).map { Content(assertNotNull(it)) }
            val facts = verifyReceipt(receipt, trust, roots, request = request, output = Content(body.inputStream()), response = response)
            assertEquals(200 to scope, facts.httpStatus to facts.grantedScope)
            assertEquals(listOf(ContentName.REQUEST, ContentName.OUTPUT, ContentName.RESPONSE), facts.checked)
            assertContentEquals(receipt.requestRecord, receipt.withoutSalts().requestRecord)
            assertContentEquals(receipt.responseRecord, receipt.withoutSalts().responseRecord)
            assertNull(Receipt.fromJson(receipt.toJson()).requestRecord)
        }

    @Test
    fun `salts are left out one by one or all at once, and are never printed`() =
        test {
            val reply = client.sendSealedTask("agent", "private", receipt = true)
            val receipt = assertNotNull(reply.receipt)
            val partial = receipt.withoutSalts(ContentName.PAYLOAD)
            assertEquals(listOf(ContentName.OUTPUT, ContentName.BODY), partial.salts)
            assertEquals(listOf(ContentName.PAYLOAD), verifyReceipt(receipt, trust, roots, Content("private")).checked)
            assertFailsCheck("content") { verifyReceipt(partial, trust, roots, Content("private")) }
            assertEquals(emptyList(), Receipt.fromJson(receipt.withoutSalts().toJson()).salts)
            assertEquals("Receipt(requestSha256=${reply.requestSha256})", receipt.toString())
            assertInvalidInput("invalid_input") { Receipt.fromJson("{}") }
        }

    @Test
    fun `a peer names its signer, and a pin holds calls to it`() =
        test {
            assertEquals(Gateway.signer, client.connect().signer)
            val other = Trust.pinnedKey(Gateway.channelKey, signers = listOf(ChannelKey.generate().signer))
            assertNotSent("untrusted_peer") { Client(Gateway.tasksUrl, user, other).sendSealedTask("agent", receipt = true) }
        }

    @Test
    fun `a verifier is asked about the signer, in a call and in an audit`() =
        test {
            val asked = CopyOnWriteArrayList<Pair<String, String>>()
            val hardware =
                Trust.verifier { offer ->
                    assertContentEquals(offer.binding.digest("sev-snp"), offer.evidence.rawEvidence)
                    asked += offer.binding.role to offer.binding.publicKey
                    "measured"
                }
            val receipt = assertNotNull(Client(Gateway.tasksUrl, user, hardware).sendSealedTask("agent", receipt = true).receipt)
            val facts = verifyReceipt(receipt, hardware, roots)
            assertEquals(Assurance.HARDWARE to "measured", facts.assurance to facts.measurement)
            assertEquals(listOf("callee" to Gateway.channelKey, "signer" to Gateway.signer, "signer" to Gateway.signer), asked)

            val refusing = Trust.verifier { if (it.binding.role == "signer") error("refused") else "measured" }
            assertNotSent("appraisal_failed") { Client(Gateway.tasksUrl, user, refusing).sendSealedTask("agent", receipt = true) }
            val refusal = assertFailsCheck("signer") { verifyReceipt(receipt, refusing, roots) }
            assertEquals("refused", refusal.cause?.message)
            assertFailsCheck("signer") { verifyReceipt(receipt, Trust.verifier { "" }, roots) }
        }

    @Test
    fun `each call's own identity signs it and its grant, and one handshake serves them all`() =
        test {
            val (key, signatures) = SigningKey.generate() to AtomicInteger()
            val keystore =
                object : Signer by key {
                    override suspend fun sign(message: ByteArray) = key.sign(message).also { signatures.incrementAndGet() }
                }
            val second = Identity(Gateway.chain.extend(Testbed.key, key.publicKey, scope), keystore)
            val transport = RecordingTransport()
            val shared = Client(Gateway.tasksUrl, Identity(Gateway.chain, signerThat(Testbed.key::sign)), trust, transport = transport)

            assertEquals(key.publicKey, shared.sendSealedTask("agent", "who", identity = second, grant = scope).text())
            assertEquals(2, signatures.get())
            assertEquals(listOf(key.publicKey), shared.streamSealedTask("agent", "who", identity = second).toList().map(::String))
            assertEquals(Testbed.key.publicKey, shared.sendSealedTask("agent").text())
            assertEquals(1, transport.requests.count { it.method == "GET" && "nonce=" in it.url })
        }

    @Test
    fun `a client with no identity sends only the calls that give one`() =
        test {
            val transport = RecordingTransport()
            val reference = Client(Testbed.url, identity = null, Testbed.trust, transport = transport)
            assertNotSent("identity_failed") { reference.sendTask("read") }
            assertEquals(emptyList(), transport.requests)
            assertEquals("accepted", reference.sendTask("read", identity = Testbed.identity).outcome)
            assertEquals(200, reference.sendLegacyTask("read", identity = Testbed.identity).unverifiedStatus)
            val app = Client(Gateway.url, identity = null, trust)
            assertEquals(200, app.sendSealedRequest("agent", SealedRequest("GET", "/echo"), identity = user) { it.status })
        }
}
