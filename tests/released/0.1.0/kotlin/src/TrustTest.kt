package released

import ca2a.response.Attester
import ca2a.response.Binding
import ca2a.response.ChannelKey
import ca2a.response.Client
import ca2a.response.Evidence
import ca2a.response.InvalidEvidence
import ca2a.response.Offer
import ca2a.response.Trust
import ca2a.response.Verifier
import ca2a.response.evidence.Claims
import ca2a.response.evidence.verifySevSnp
import ca2a.response.evidence.verifyTdx
import kotlinx.serialization.json.JsonObject
import kotlin.test.Test
import kotlin.test.assertContentEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertSame

private class Believer : Verifier {
    lateinit var offer: Offer

    override suspend fun verify(offer: Offer): String {
        this.offer = offer
        return offer.evidence.claimedMeasurement
    }
}

private class Device(
    private val evidence: Evidence,
) : Attester {
    override suspend fun attest(binding: Binding): Evidence = evidence.also { same("caller", binding.role) }
}

class TrustTest {
    private val measurements = listOf(env("MEASUREMENT"))
    private val now = System.currentTimeMillis() / 1000

    private fun digest(byte: String) = listOf("sha384:" + byte.repeat(48))

    private suspend fun call(
        agent: String,
        trust: Trust,
    ) = Client(env("${agent}_URL"), identity, trust).sendTask("read")

    private suspend fun offerOf(agent: String): Offer = Believer().also { call(agent, Trust.verifier(verifier = it)) }.offer

    @Test
    fun `pins keys`() =
        suspending {
            val other = ChannelKey.generate().publicKey
            same("pinned", call("AGENT", Trust.pinnedKey(keys = arrayOf(other, env("AGENT_KEY")))).assurance.wireName())
            notSent("untrusted_peer") { call("AGENT", Trust.pinnedKey(other)) }
            notSent("invalid_policy") { Trust.pinnedKey() }
            notSent("invalid_key") { Trust.pinnedKey("00") }
            notSent("invalid_key") { Trust.pinnedKey("\ud800") }
        }

    @Test
    fun `reads a policy file`() =
        suspending {
            val unattested = """{"version": 1, "trust": "unattested"}""".toByteArray()
            val asking = """{"version": 1, "trust": "verifier"}""".toByteArray()
            same("none", call("AGENT", Trust.fromPolicy(unattested)).assurance.wireName())
            same("measured", call("TDX", Trust.fromPolicy(json = asking, verifier = { "measured" })).measurement)
            notSent("invalid_policy") { Trust.fromPolicy(asking) }
            notSent("invalid_policy") { Trust.fromPolicy(unattested) { "measured" } }
            notSent("invalid_policy") { Trust.fromPolicy("{}".toByteArray()) }
        }

    @Test
    fun `shows a verifier the offer`() =
        suspending {
            val (binding: Binding, evidence: Evidence) = offerOf("SEV_SNP").let { it.binding to it.evidence }
            same<List<String>>(listOf("callee", env("AGENT_KEY")), listOf(binding.role, binding.publicKey))
            same(true, binding.nonce.isNotEmpty())
            same<List<String>>(listOf("sev-snp", env("MEASUREMENT")), listOf(evidence.platform, evidence.claimedMeasurement))
            assertContentEquals(evidence.rawEvidence?.copyOfRange(0x50, 0x70), binding.digest(platform = "sev-snp"))
            same(listOf(32, 32), listOf("tdx", "tpm").map { binding.digest(it).size })
            notSent("invalid_input") { binding.digest("sgx") }
        }

    @Test
    fun `takes anything but a measurement as a refusal`() =
        suspending {
            val cause = SecurityException("forged")
            assertSame(cause, notSent("appraisal_failed") { call("TDX", Trust.verifier { throw cause }) }.cause)
            notSent("appraisal_failed") { call("TDX", Trust.verifier { "" }) }
            notSent("appraisal_failed") { call("TDX", Trust.verifier { "\ud800" }) }
            notSent("untrusted_peer") { call("AGENT", Trust.verifier { "measured" }) }
        }

    @Test
    fun `attests the caller`() =
        suspending {
            val evidence =
                Evidence(
                    platform = "tpm",
                    claimedMeasurement = "mine",
                    rawEvidence = byteArrayOf(1),
                    quoteSignature = byteArrayOf(2),
                    attestationKeyPem = byteArrayOf(3),
                    attestationKeyChainPem = byteArrayOf(4),
                )
            val parts = with(evidence) { listOf(rawEvidence, quoteSignature, attestationKeyPem, attestationKeyChainPem) }
            same(listOf(1, 2, 3, 4), parts.map { it?.single()?.toInt() })
            same("mine", client.sendTask("read", attester = Device(evidence)).seen("caller_measurement"))
            same("software-only", Evidence.softwareOnly().platform)
            same(null, client.sendTask("read", attester = { Evidence.softwareOnly() }).seen("caller_measurement"))

            val cause = IllegalStateException("no device")
            assertSame(cause, notSent("attester_failed") { client.sendTask("read", attester = { throw cause }) }.cause)
            notSent("invalid_input") { Evidence("\ud800", "mine") }
        }

    @Test
    fun `applies each SEV-SNP term`() =
        suspending {
            val (certificates, roots) = env("SEV_SNP_CERTIFICATES") to env("SEV_SNP_ROOTS")
            val met =
                Trust.sevSnp(
                    measurements = measurements,
                    certificates = certificates,
                    minGuestSvn = 2,
                    minTcb = mapOf("milan" to mapOf("bootloader" to 2, "tee" to 3, "snp" to 4, "microcode" to 200)),
                    requiredPlatformFlags = null,
                    forbiddenPlatformFlags = setOf("smt_enabled"),
                    crl = env("SEV_SNP_CRL"),
                    roots = roots,
                    at = now,
                )
            val reply = call("SEV_SNP", met)
            same(listOf("hardware", env("MEASUREMENT")), listOf(reply.assurance.wireName(), reply.measurement))
            val unmet =
                listOf(
                    Trust.sevSnp(digest("00"), certificates, roots = roots),
                    Trust.sevSnp(measurements, certificates, minGuestSvn = 3, roots = roots),
                    Trust.sevSnp(measurements, certificates, minTcb = mapOf("milan" to mapOf("snp" to 5)), roots = roots),
                    Trust.sevSnp(measurements, certificates, requiredPlatformFlags = setOf("ecc_enabled"), roots = roots),
                    Trust.sevSnp(measurements, certificates, roots = roots, at = 1),
                )
            for (trust in unmet) notSent("appraisal_failed") { call("SEV_SNP", trust) }
            notSent("invalid_policy") { Trust.sevSnp(emptyList(), certificates, roots = roots) }
            notSent("invalid_policy") { Trust.sevSnp(measurements, certificates, crl = "not PEM", roots = roots) }
        }

    @Test
    fun `applies each TDX term`() =
        suspending {
            val (collateral, roots) = env("TDX_COLLATERAL") to env("TDX_ROOTS")
            val met =
                Trust.tdx(
                    measurements = measurements,
                    collateral = collateral,
                    rtmr0 = digest("a0"),
                    rtmr1 = digest("a1"),
                    rtmr2 = digest("a2"),
                    rtmr3 = digest("a3"),
                    tcbStatuses = setOf("UpToDate"),
                    roots = roots,
                    at = now,
                )
            same(env("MEASUREMENT"), call("TDX", met).measurement)
            val unmet =
                listOf(
                    Trust.tdx(measurements, collateral),
                    Trust.tdx(digest("00"), collateral, roots = roots),
                    Trust.tdx(measurements, collateral, rtmr0 = digest("00"), roots = roots),
                    Trust.tdx(measurements, collateral, rtmr1 = digest("00"), roots = roots),
                    Trust.tdx(measurements, collateral, rtmr2 = digest("00"), roots = roots),
                    Trust.tdx(measurements, collateral, rtmr3 = digest("00"), roots = roots),
                    Trust.tdx(measurements, collateral, tcbStatuses = setOf("OutOfDate"), roots = roots),
                    Trust.tdx(measurements, collateral, roots = roots, at = 1),
                )
            for (trust in unmet) notSent("appraisal_failed") { call("TDX", trust) }
            notSent("invalid_policy") { Trust.tdx(measurements, "{}") }
        }

    // Only the vendors can make bare evidence that passes, so claims are held to their types alone.
    private fun failedCheck(verify: () -> Claims): String =
        assertFailsWith<InvalidEvidence> { verify().run { Pair<String, JsonObject>(measurement, fields) } }.check

    @Test
    fun `refuses bare evidence that is not the vendor's`() =
        suspending {
            val (report, quote) = listOf("SEV_SNP", "TDX").map { checkNotNull(offerOf(it).evidence.rawEvidence) }
            val certificates = (env("SEV_SNP_CERTIFICATES") + env("SEV_SNP_ROOTS")).toByteArray()
            val collateral = env("TDX_COLLATERAL").toByteArray()
            same("chain", failedCheck { verifySevSnp(report, certificates) })
            same("format", failedCheck { verifySevSnp(report = quote, certificates = certificates, at = now) })
            same("chain", failedCheck { verifyTdx(quote, collateral) })
            same("format", failedCheck { verifyTdx(quote = report, collateral = collateral, at = now) })
        }
}
