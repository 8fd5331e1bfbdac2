package ca2a.response

import ca2a.response.ffi.FfiTrust
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonObjectBuilder
import kotlinx.serialization.json.JsonPrimitive
import kotlinx.serialization.json.buildJsonObject
import kotlinx.serialization.json.put
import kotlinx.serialization.json.putJsonObject

/** Which peers to accept, chosen before any is seen. Nothing that a peer sends or omits can lower it. */
public class Trust private constructor(
    internal val handle: FfiTrust,
    internal val verifier: Verifier? = null,
    private val policy: String? = null,
) {
    public companion object {
        /**
         * Accepts any software-only offer, with [Assurance.NONE]. **An active attacker can then
         * substitute its own key**, read the payload and answer as the peer.
         */
        public fun unattested(): Trust = Trust(FfiTrust.unattested())

        /**
         * Accepts these hex keys alone, with [Assurance.PINNED]. List several while a key is rotated.
         *
         * @param signers the hex keys that may sign those agents' receipts. Verifying a receipt needs them.
         */
        public fun pinnedKey(
            vararg keys: String,
            signers: Collection<String>? = null,
        ): Trust =
            fromTerms("pinned_key") {
                putList("keys", keys.map(String::requireUnicodeKey))
                putList("signers", signers?.map(String::requireUnicodeKey))
            }

        /** Refuses software-only offers, and gives [Assurance.HARDWARE] to what [verifier] approves. */
        public fun verifier(verifier: Verifier): Trust = Trust(FfiTrust.verifier(), verifier)

        /**
         * Accepts AMD SEV-SNP guests with one of [measurements]. [certificates], [crl] and [roots]
         * are PEM text. The arguments are the terms in `docs/hardware.md`.
         */
        public fun sevSnp(
            measurements: Collection<String>,
            certificates: String,
            minGuestSvn: Long? = null,
            minTcb: Map<String, Map<String, Int>>? = null,
            requiredPlatformFlags: Collection<String>? = null,
            forbiddenPlatformFlags: Collection<String>? = null,
            crl: String? = null,
            roots: String? = null,
            at: Long? = null,
        ): Trust =
            sevSnp(
                measurements,
                certificates,
                minGuestSvn,
                minTcb,
                requiredPlatformFlags,
                forbiddenPlatformFlags,
                crl,
                roots,
                at,
                anyHost = false,
            )

        /**
         * The same, with every term. [anyHost] and [minTcb], in place of [certificates], trust any
         * host whose offer carries its own, **an attacker's machine included**.
         */
        public fun sevSnp(
            measurements: Collection<String>,
            certificates: String? = null,
            minGuestSvn: Long? = null,
            minTcb: Map<String, Map<String, Int>>? = null,
            requiredPlatformFlags: Collection<String>? = null,
            forbiddenPlatformFlags: Collection<String>? = null,
            crl: String? = null,
            roots: String? = null,
            at: Long? = null,
            anyHost: Boolean = false,
            hostData: Collection<String>? = null,
            familyId: Collection<String>? = null,
            imageId: Collection<String>? = null,
            idKeyDigest: Collection<String>? = null,
            authorKeyDigest: Collection<String>? = null,
            chipId: Collection<String>? = null,
            cspId: Collection<String>? = null,
            requiredMitigations: Map<String, String>? = null,
        ): Trust =
            fromTerms("sev_snp") {
                put("any_host", anyHost)
                putList("host_data", hostData)
                putList("family_id", familyId)
                putList("image_id", imageId)
                putList("id_key_digest", idKeyDigest)
                putList("author_key_digest", authorKeyDigest)
                putList("chip_id", chipId)
                putList("csp_id", cspId)
                if (requiredMitigations != null) {
                    putJsonObject("required_mitigations") { requiredMitigations.forEach { put(it.key, it.value) } }
                }
                putList("measurements", measurements)
                put("certificates", certificates)
                put("min_guest_svn", minGuestSvn)
                if (minTcb != null) put("min_tcb", JsonObject(minTcb.mapValues { it.value.toJson() }))
                putList("required_platform_flags", requiredPlatformFlags)
                putList("forbidden_platform_flags", forbiddenPlatformFlags)
                put("crl", crl)
                put("roots", roots)
                put("at", at)
            }

        /**
         * Accepts Intel TDX guests with one of [measurements] (MRTDs). [collateral] is JSON text,
         * and [roots] is PEM text. The arguments are the terms in `docs/hardware.md`.
         */
        public fun tdx(
            measurements: Collection<String>,
            collateral: String,
            rtmr0: Collection<String>? = null,
            rtmr1: Collection<String>? = null,
            rtmr2: Collection<String>? = null,
            rtmr3: Collection<String>? = null,
            tcbStatuses: Collection<String>? = null,
            roots: String? = null,
            at: Long? = null,
        ): Trust =
            tdx(
                measurements,
                collateral,
                rtmr0,
                rtmr1,
                rtmr2,
                rtmr3,
                tcbStatuses,
                roots,
                at,
                anyHost = false,
            )

        /**
         * The same, with every term. [anyHost] and [minTcbEvaluationDataNumber], in place of
         * [collateral], trust any host whose offer carries its own, **an attacker's machine included**.
         */
        public fun tdx(
            measurements: Collection<String>,
            collateral: String? = null,
            rtmr0: Collection<String>? = null,
            rtmr1: Collection<String>? = null,
            rtmr2: Collection<String>? = null,
            rtmr3: Collection<String>? = null,
            tcbStatuses: Collection<String>? = null,
            roots: String? = null,
            at: Long? = null,
            anyHost: Boolean = false,
            minTcbEvaluationDataNumber: Long? = null,
            mrConfigId: Collection<String>? = null,
            mrOwner: Collection<String>? = null,
            mrOwnerConfig: Collection<String>? = null,
            tdAttributes: Collection<String>? = null,
            xfam: Collection<String>? = null,
            ppid: Collection<String>? = null,
        ): Trust =
            fromTerms("tdx") {
                put("any_host", anyHost)
                put("min_tcb_evaluation_data_number", minTcbEvaluationDataNumber)
                putList("mr_config_id", mrConfigId)
                putList("mr_owner", mrOwner)
                putList("mr_owner_config", mrOwnerConfig)
                putList("td_attributes", tdAttributes)
                putList("xfam", xfam)
                putList("ppid", ppid)
                putList("measurements", measurements)
                put("collateral", collateral)
                putList("rtmr0", rtmr0)
                putList("rtmr1", rtmr1)
                putList("rtmr2", rtmr2)
                putList("rtmr3", rtmr3)
                putList("tcb_statuses", tcbStatuses)
                put("roots", roots)
                put("at", at)
            }

        /**
         * Accepts Azure confidential VMs that booted to these [pcrs]. [hardware] is from [sevSnp] or
         * [tdx], and its measurements are the paravisor's.
         */
        public fun azure(
            hardware: Trust,
            pcrs: Map<Int, Collection<String>>,
            vmId: Collection<String>? = null,
            secureBoot: Boolean? = null,
            consoleEnabled: Boolean? = null,
        ): Trust =
            fromTerms("azure") {
                put("hardware", hardware.policy)
                putJsonObject("pcrs") { for ((pcr, values) in pcrs) putList(pcr.toString(), values) }
                putList("vm_id", vmId)
                put("secure_boot", secureBoot)
                put("console_enabled", consoleEnabled)
            }

        /**
         * Accepts TPM quotes with one of [measurements]. That shows a measured boot, and **no memory
         * encryption**. Give either [roots] or [attestationKeys], as PEM text.
         */
        public fun tpm(
            measurements: Collection<String>,
            roots: String? = null,
            attestationKeys: String? = null,
            pcrSelection: Collection<Int>? = null,
            at: Long? = null,
        ): Trust =
            fromTerms("tpm") {
                putList("measurements", measurements)
                put("roots", roots)
                put("attestation_keys", attestationKeys)
                if (pcrSelection != null) put("pcr_selection", JsonArray(pcrSelection.map(::JsonPrimitive)))
                put("at", at)
            }

        /** Reads the contents of a policy file. [verifier] goes with `"trust": "verifier"`, and no other. */
        public fun fromPolicy(
            json: ByteArray,
            verifier: Verifier? = null,
        ): Trust = Trust(json.withNativeCopy { FfiTrust.fromPolicy(it, hasVerifier = verifier != null) }, verifier, json.decodeToString())

        private fun fromTerms(
            kind: String,
            terms: JsonObjectBuilder.() -> Unit,
        ): Trust {
            val policy =
                buildJsonObject {
                    put("version", 1)
                    put("trust", kind)
                    terms()
                }
            return fromPolicy(policy.encodeJson())
        }
    }
}

private fun JsonObjectBuilder.putList(
    term: String,
    values: Collection<String>?,
) {
    if (values != null) put(term, JsonArray(values.map(::JsonPrimitive)))
}

private fun Map<String, Int>.toJson(): JsonObject = JsonObject(mapValues { JsonPrimitive(it.value) })
