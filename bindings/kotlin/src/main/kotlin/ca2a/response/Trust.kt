package ca2a.response

import ca2a.response.ffi.FfiTrust
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonObjectBuilder
import kotlinx.serialization.json.JsonPrimitive
import kotlinx.serialization.json.buildJsonObject
import kotlinx.serialization.json.put

/** Which peers to accept, chosen before any is seen. Nothing that a peer sends or omits can lower it. */
public class Trust private constructor(
    internal val handle: FfiTrust,
    internal val verifier: Verifier? = null,
) {
    public companion object {
        /**
         * Accepts any software-only offer, with [Assurance.NONE]. **An active attacker can then
         * substitute its own key**, read the payload and answer as the peer.
         */
        public fun unattested(): Trust = Trust(FfiTrust.unattested())

        /** Accepts these hex keys alone, with [Assurance.PINNED]. List several while a key is rotated. */
        public fun pinnedKey(vararg keys: String): Trust = fromTerms("pinned_key") { putList("keys", keys.map(String::requireUnicodeKey)) }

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
            fromTerms("sev_snp") {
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
            fromTerms("tdx") {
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

        /** Reads the contents of a policy file. [verifier] goes with `"trust": "verifier"`, and no other. */
        public fun fromPolicy(
            json: ByteArray,
            verifier: Verifier? = null,
        ): Trust = Trust(json.withNativeCopy { FfiTrust.fromPolicy(it, hasVerifier = verifier != null) }, verifier)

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
