package ca2a.response.evidence

import ca2a.response.bridged
import ca2a.response.decodeJsonObject
import ca2a.response.ffi.FfiClaims
import ca2a.response.ffi.ffiVerifyAzure
import ca2a.response.ffi.ffiVerifySevSnp
import ca2a.response.ffi.ffiVerifyTdx
import ca2a.response.ffi.ffiVerifyTpm
import kotlinx.serialization.json.JsonObject

/** What genuine evidence says. It may be old, or someone else's: only an appraised offer ties it to a key. */
public class Claims internal constructor(
    claims: FfiClaims,
) {
    /** The measurement, as a policy takes it. */
    public val measurement: String = claims.measurement

    /** Every claim, under the name that `ca2a-response inspect` prints. */
    public val fields: JsonObject = claims.json.decodeJsonObject()

    override fun toString(): String = "Claims($fields)"
}

/**
 * Verifies a SEV-SNP [report] against AMD's roots at the Unix second [at]. [certificates] joins the
 * VCEK or VLEK, the ASK and the ARK, as PEM or DER. Any measurement passes.
 *
 * @throws ca2a.response.InvalidEvidence if a check fails.
 */
public fun verifySevSnp(
    report: ByteArray,
    certificates: ByteArray,
    at: Long = unixNow(),
): Claims = Claims(bridged { ffiVerifySevSnp(report = report, certificates = certificates, at = at) })

/**
 * Verifies a TDX [quote] against Intel's root at the Unix second [at]. [collateral] is JSON in the
 * format of dcap-qvl. Any measurement passes.
 *
 * @throws ca2a.response.InvalidEvidence if a check fails.
 */
public fun verifyTdx(
    quote: ByteArray,
    collateral: ByteArray,
    at: Long = unixNow(),
): Claims = Claims(bridged { ffiVerifyTdx(quote = quote, collateral = collateral, at = at) })

/**
 * Verifies an Azure VM's [evidence], which is JSON, at the Unix second [at]. [endorsements] are as for
 * [verifySevSnp] or [verifyTdx]. The claims mean nothing unless you trust the measured paravisor.
 *
 * @throws ca2a.response.InvalidEvidence if a check fails.
 */
public fun verifyAzure(
    evidence: ByteArray,
    endorsements: ByteArray,
    at: Long = unixNow(),
): Claims = Claims(bridged { ffiVerifyAzure(evidence = evidence, endorsements = endorsements, at = at) })

/**
 * Verifies a TPM [quote] under [attestationKey], a public key in PEM. Any measurement passes.
 *
 * @throws ca2a.response.InvalidEvidence if a check fails.
 */
public fun verifyTpm(
    quote: ByteArray,
    signature: ByteArray,
    attestationKey: ByteArray,
): Claims = Claims(bridged { ffiVerifyTpm(quote = quote, signature = signature, key = attestationKey) })

private fun unixNow(): Long = System.currentTimeMillis() / 1000
