package ca2a.response

import ca2a.response.danger.vouchForPeer
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.async
import kotlinx.coroutines.awaitAll
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withTimeout
import kotlinx.serialization.json.JsonElement
import java.io.IOException
import java.util.concurrent.Semaphore
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertNull
import kotlin.test.assertSame
import kotlin.time.Duration.Companion.seconds

class ClientTest {
    private val http = OkHttpTransport()

    private fun client(
        signer: Signer = Testbed.key,
        trust: Trust = Testbed.trust,
        transport: Transport = http,
    ) = Client(Testbed.url, Identity(Testbed.chain, signer), trust, transport = transport)

    private fun posting(post: suspend (TransportRequest) -> TransportReply) =
        client(transport = { if (it.method == "GET") http.send(it) else post(it) })

    /** The reference's key and challenge, attested by synthetic hardware. */
    private fun attestedBy(platform: String) =
        Transport { request ->
            val reply = http.send(request)
            if (request.method == "POST") return@Transport reply
            val real = json(reply.body.decodeToString())
            val ask = jsonOf("platform" to platform, "key" to Testbed.channelKey, "nonce" to real.field("attestation").text("nonce"))
            val offer = synthetic(ask).field("offer")
            val attested =
                jsonOf(
                    "channel_public_key" to Testbed.channelKey,
                    "attestation" to offer.field("attestation"),
                    "challenge" to real.field("challenge"),
                )
            TransportReply(200, attested.toString().toByteArray())
        }

    @Test
    fun `many calls share one client`(): Unit =
        runBlocking {
            val client = client()
            assertEquals(Assurance.PINNED, client.connect().assurance)
            val replies = List(4) { async { client.sendTask("read", recordId = "r-$it") } }.awaitAll()
            assertEquals(List(4) { "r-$it" }, replies.map { it.body.field("record").text("record_id") })
            assertEquals(setOf(Testbed.channelKey), replies.map { it.peerKey }.toSet())
        }

    @Test
    fun `a task carries its parent and its message fields`(): Unit =
        runBlocking {
            var sent = ""
            val client = posting { request -> http.send(request).also { sent = request.body!!.decodeToString() } }
            val parent = "ab".repeat(32)
            val reply = client.sendTask("read", parentRecordHash = parent, messageFields = jsonOf("note" to "é😀"))
            assertEquals(parent, reply.body.field("record").text("parent_record_hash"))
            assertEquals("é😀", json(sent).field("request").text("note"))
        }

    @Test
    fun `a signer's signature is used if it is right`(): Unit =
        runBlocking {
            assertEquals("accepted", client(signerThat(Testbed.key::sign)).sendTask("read").outcome)
            assertNotSent("signer_failed") { client(signerThat { ByteArray(64) }).sendTask("read") }
            assertNotSent("signer_failed") { client(signerThat { ByteArray(0) }).sendTask("read") }
        }

    @Test
    fun `an identity function is asked at each call`(): Unit =
        runBlocking {
            val error = IOException("locked")
            val signers = ArrayDeque(listOf(Testbed.key, signerThat(Testbed.key::sign), signerThat { ByteArray(64) }))
            val client = Client(Testbed.url, { Identity(Testbed.chain, signers.removeFirstOrNull() ?: throw error) }, Testbed.trust)
            client.connect()
            repeat(2) { assertEquals("accepted", client.sendTask("read").outcome) }
            assertNotSent("signer_failed") { client.sendTask("read") }
            assertSame(error, assertNotSent("identity_failed") { client.sendTask("read") }.cause)
        }

    @Test
    fun `the application's own error is the cause`(): Unit =
        runBlocking {
            val error = IOException("locked")
            assertSame(error, assertNotSent("signer_failed") { client(signerThat { throw error }).sendTask("read") }.cause)
            assertSame(error, assertNotSent("attester_failed") { client().sendTask("read", attester = { throw error }) }.cause)
            assertSame(
                error,
                assertInvalidInput("signer_failed") { Chain.issue(signerThat { throw error }, Testbed.key.publicKey, listOf("a")) }.cause,
            )
            val refusing = client(trust = Trust.verifier { throw error }, transport = attestedBy("sev-snp"))
            assertSame(error, assertNotSent("appraisal_failed") { refusing.connect() }.cause)
        }

    @Test
    fun `a signer's own timeout does not cancel the caller`(): Unit =
        runBlocking {
            assertNotSent("signer_failed") { client(signerThat { withTimeout(1) { awaitCancellation() } }).sendTask("read") }
        }

    @Test
    fun `the deadline does not wait for a signer that blocks`(): Unit =
        runBlocking {
            val gate = Semaphore(0)
            val signer = signerThat { Testbed.key.sign(it).also { gate.acquireUninterruptibly() } }
            assertNotSent("timeout") { client(signer).sendTask("read", timeout = 2.seconds) }
            gate.release()
        }

    @Test
    fun `cancellation says whether the task could have left`(): Unit =
        runBlocking {
            for (outcome in listOf("not_sent", "lost")) {
                val reached = CompletableDeferred<Unit>()
                val stall: suspend (Any) -> Nothing = { reached.complete(Unit).let { awaitCancellation() } }
                val client = if (outcome == "lost") posting(stall) else client(signerThat(stall))
                val seen = mutableListOf<CallError>()
                val job = launch { client.sendTask("read", onCancel = { seen += it }) }
                reached.await()
                job.cancelAndJoin()
                assertEquals(listOf(outcome to "cancelled"), seen.map { it.outcome to it.reasonOrNull })
            }
        }

    @Test
    fun `a transport's error is hidden, and the reply is lost unless nothing was sent`(): Unit =
        runBlocking {
            val lost = assertFailsWith<LostReply> { posting { error("peer bytes") }.sendTask("read") }
            assertNull(lost.cause)
            assertFalse("peer bytes" in lost.stackTraceToString())
            assertFailsWith<LostReply> { posting { throw TransportFailure(nothingSent = false) }.sendTask("read") }
            assertNotSent("connection_failed") { posting { throw TransportFailure(nothingSent = true) }.sendTask("read") }
        }

    @Test
    fun `a verifier approves with a measurement and nothing else`(): Unit =
        runBlocking {
            val offers = mutableListOf<Offer>()

            fun verifying(answer: String) =
                client(trust = Trust.verifier { answer.also { _ -> offers += it } }, transport = attestedBy("sev-snp"))

            val reply = verifying("m").sendTask("read")
            assertEquals(Assurance.HARDWARE to "m", reply.assurance to reply.measurement)
            with(offers.single()) {
                assertEquals("callee" to Testbed.channelKey, binding.role to binding.publicKey)
                assertContains(evidence.rawEvidence!!.toHexString(), binding.digest(evidence.platform).toHexString())
                assertInvalidInput("invalid_input") { binding.digest("abacus") }
            }
            assertNotSent("appraisal_failed") { verifying("").connect() }
            assertNotSent("appraisal_failed") { verifying("\ud800").connect() }
        }

    @Test
    fun `each SEV-SNP term reaches the policy`(): Unit =
        runBlocking {
            val policy = synthetic(jsonOf("platform" to "sev-snp")).field("policy")
            val (allowed, pem, roots) = Triple(policy.texts("measurements"), policy.text("certificates"), policy.text("roots"))
            val peer = client(trust = Trust.sevSnp(allowed, pem, roots = roots), transport = attestedBy("sev-snp")).connect()
            assertEquals(allowed, listOf(peer.measurement))
            assertRefusals(
                "sev-snp",
                "chain" to Trust.sevSnp(allowed, pem),
                "measurement" to Trust.sevSnp(OTHER, pem, roots = roots),
                "guest_svn" to Trust.sevSnp(allowed, pem, minGuestSvn = 1_000_000, roots = roots),
                "tcb" to Trust.sevSnp(allowed, pem, minTcb = mapOf("milan" to mapOf("snp" to 255)), roots = roots),
                "platform_flags" to Trust.sevSnp(allowed, pem, requiredPlatformFlags = listOf("tio_enabled"), roots = roots),
                "validity" to Trust.sevSnp(allowed, pem, roots = roots, at = 1),
            )
            assertContains(assertInvalidInput("invalid_policy") { Trust.sevSnp(allowed, pem, crl = "") }.message!!, "`crl`")
            val unknownFlag = assertInvalidInput("invalid_policy") { Trust.sevSnp(allowed, pem, forbiddenPlatformFlags = listOf("x")) }
            assertContains(unknownFlag.message!!, "smt_enabled")
        }

    @Test
    fun `each TDX term reaches the policy`(): Unit =
        runBlocking {
            val policy = synthetic(jsonOf("platform" to "tdx")).field("policy")
            val (allowed, collateral, roots) = Triple(policy.texts("measurements"), "${policy.field("collateral")}", policy.text("roots"))
            val peer = client(trust = Trust.tdx(allowed, collateral, roots = roots), transport = attestedBy("tdx")).connect()
            assertEquals(allowed, listOf(peer.measurement))
            assertRefusals(
                "tdx",
                "rtmr" to Trust.tdx(allowed, collateral, rtmr0 = OTHER, roots = roots),
                "rtmr" to Trust.tdx(allowed, collateral, rtmr1 = OTHER, roots = roots),
                "rtmr" to Trust.tdx(allowed, collateral, rtmr2 = OTHER, roots = roots),
                "rtmr" to Trust.tdx(allowed, collateral, rtmr3 = OTHER, roots = roots),
                "tcb" to Trust.tdx(allowed, collateral, tcbStatuses = listOf("OutOfDate"), roots = roots),
                "validity" to Trust.tdx(allowed, collateral, roots = roots, at = 1),
            )
        }

    @Test
    fun `a whole call can be made without the client`(): Unit =
        runBlocking {
            val handshake = Handshake(Testbed.trust)
            val (status, offer) = fetch(Testbed.url + handshake.path)
            val peer = handshake.finish(status, offer)
            assertEquals("already_used", assertFailsWith<NotSent> { handshake.finish(status, offer) }.reason)

            val vouched = vouchForPeer(peer.publicKey, "m", json(offer.decodeToString()).text("challenge"))
            for (each in listOf(peer, vouched)) {
                val message = Identity(Testbed.chain, signerThat(Testbed.key::sign)).buildMessage(each, "read", byteArrayOf(1))
                val pending = PendingResponse(each, message)
                val (code, reply) = fetch("${Testbed.url}/ca2a/task/authenticated", pending.requestBytes)
                assertEquals(each.assurance, pending.verify(code, reply).assurance)
            }
        }

    @Test
    fun `the reference admits a chain that was made here`(): Unit =
        runBlocking {
            val root = SigningKey.fromBytes(Testbed.details.text("root_seed").hexToByteArray())
            val holder = SigningKey.generate()
            val first = Chain.issue(root, Testbed.key.publicKey, setOf("read", "write"), "first", notBefore = 1)
            val chain = first.extend(signerThat(Testbed.key::sign), holder.publicKey, setOf("read"), notAfter = 4_000_000_000)
            assertEquals(1L, chain.credentials.first().notBefore)
            assertEquals(1L, chain.leaf.depth)
            assertEquals("first", chain.leaf.parentId)
            assertEquals(4_000_000_000, chain.leaf.notAfter)
            assertEquals(listOf("read"), chain.leaf.scope)
            val identity = Identity(Chain.fromJson(chain.toJson()), holder)
            assertEquals("accepted", Client(Testbed.url, identity, Testbed.trust).sendTask("read").outcome)
        }

    @Test
    fun `each term for a fleet reaches the policy`() {
        val floors = mapOf("milan" to mapOf("snp" to 1, "microcode" to 1))
        val none = emptyList<String>()
        mapOf(
            "host_data" to { Trust.sevSnp(OTHER, anyHost = true, minTcb = floors, hostData = none) },
            "family_id" to { Trust.sevSnp(OTHER, anyHost = true, minTcb = floors, familyId = none) },
            "image_id" to { Trust.sevSnp(OTHER, anyHost = true, minTcb = floors, imageId = none) },
            "id_key_digest" to { Trust.sevSnp(OTHER, anyHost = true, minTcb = floors, idKeyDigest = none) },
            "author_key_digest" to { Trust.sevSnp(OTHER, anyHost = true, minTcb = floors, authorKeyDigest = none) },
            "chip_id" to { Trust.sevSnp(OTHER, anyHost = true, minTcb = floors, chipId = none) },
            "csp_id" to { Trust.sevSnp(OTHER, anyHost = true, minTcb = floors, cspId = none) },
            "required_mitigations" to { Trust.sevSnp(OTHER, anyHost = true, minTcb = floors, requiredMitigations = mapOf("milan" to "")) },
            "mr_config_id" to { Trust.tdx(OTHER, anyHost = true, minTcbEvaluationDataNumber = 1, mrConfigId = none) },
            "mr_owner" to { Trust.tdx(OTHER, anyHost = true, minTcbEvaluationDataNumber = 1, mrOwner = none) },
            "mr_owner_config" to { Trust.tdx(OTHER, anyHost = true, minTcbEvaluationDataNumber = 1, mrOwnerConfig = none) },
            "td_attributes" to { Trust.tdx(OTHER, anyHost = true, minTcbEvaluationDataNumber = 1, tdAttributes = none) },
            "xfam" to { Trust.tdx(OTHER, anyHost = true, minTcbEvaluationDataNumber = 1, xfam = none) },
            "ppid" to { Trust.tdx(OTHER, anyHost = true, minTcbEvaluationDataNumber = 1, ppid = none) },
        ).forEach { (term, build) -> assertContains(assertInvalidInput("invalid_policy") { build() }.message!!, "`$term`") }
    }

    @Test
    fun `each Azure term reaches the policy`(): Unit =
        runBlocking {
            val policy = synthetic(jsonOf("platform" to "azure")).field("policy")
            val hardware = Trust.fromPolicy("${policy.field("hardware")}".toByteArray())
            val pcrs = mapOf(4 to policy.field("pcrs").texts("4"))
            val peer = client(trust = Trust.azure(hardware, pcrs), transport = attestedBy("azure")).connect()
            assertEquals(Assurance.HARDWARE, peer.assurance)
            assertRefusals(
                "azure",
                "pcr" to Trust.azure(hardware, mapOf(5 to pcrs.getValue(4))),
                "identity" to Trust.azure(hardware, pcrs, vmId = listOf("other")),
                "attributes" to Trust.azure(hardware, pcrs, secureBoot = false),
                "attributes" to Trust.azure(hardware, pcrs, consoleEnabled = true),
            )
        }

    @Test
    fun `each TPM term reaches the policy`(): Unit =
        runBlocking {
            val policy = synthetic(jsonOf("platform" to "tpm")).field("policy")
            val (allowed, roots) = policy.texts("measurements") to policy.text("roots")
            assertEquals(allowed, listOf(client(trust = Trust.tpm(allowed, roots), transport = attestedBy("tpm")).connect().measurement))
            assertRefusals(
                "tpm",
                "pcr" to Trust.tpm(allowed, roots, pcrSelection = listOf(7)),
                "validity" to Trust.tpm(allowed, roots, at = 1),
            )
            val noKeys = assertInvalidInput("invalid_policy") { Trust.tpm(allowed, attestationKeys = "") }
            assertContains(noKeys.message!!, "`attestation_keys`")
        }

    private suspend fun assertRefusals(
        platform: String,
        vararg refusals: Pair<String, Trust>,
    ) = refusals.forEach { (check, trust) ->
        val refusal = assertNotSent("appraisal_failed") { client(trust = trust, transport = attestedBy(platform)).connect() }
        assertContains(refusal.message!!, "the $check check")
    }
}

private val OTHER = listOf("sha384:" + "e7".repeat(48))
private val hardware by lazy { python("-m", "hardware") }

@Synchronized
private fun synthetic(request: JsonElement): JsonElement {
    hardware.outputWriter().apply { appendLine(request.toString()) }.flush()
    return json(hardware.inputReader().readLine())
}
