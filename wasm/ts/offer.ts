/** Attestation by the host's own code, in both directions. */

import type { BindingFields, Bytes, EvidenceFields, OfferFields } from "./generated/base.js";
import { bytes, invalid, optional, text } from "./input.js";
import { native } from "./native.js";

/** What hardware evidence must vouch for: this key, in this role, after this nonce was chosen. */
export interface Binding {
  readonly role: "callee" | "caller" | "signer";
  /** The offered key, in hex. For a `signer` it is the signing key, and the nonce the channel key. */
  readonly publicKey: string;
  readonly nonce: string;
  /** The 32 bytes that the hardware signs. SEV-SNP and TDX pad them with zeros to 64. */
  digest(platform: "sev-snp" | "tdx" | "tpm"): Uint8Array<ArrayBuffer>;
}

/** What a workload says about itself. Nothing in it is verified. */
export interface Evidence {
  /** `sev-snp`, `tdx`, `tpm`, `software-only` or another name. */
  readonly platform: string;
  readonly claimedMeasurement: string;
  /** The report or quote. */
  readonly rawEvidence?: Uint8Array | undefined;
  readonly quoteSignature?: Uint8Array | undefined;
  readonly attestationKeyPem?: Uint8Array | undefined;
  readonly attestationKeyChainPem?: Uint8Array | undefined;
}

export const Evidence = {
  /** What a workload offers when no hardware vouches for it. */
  softwareOnly: (): Evidence => evidenceFrom(native.softwareOnly()),
};

/** An offer that is well formed and answers our nonce. Its evidence is not appraised yet. */
export interface Offer {
  readonly binding: Binding;
  readonly evidence: Evidence;
}

/**
 * Checks that the evidence is genuine, acceptable and made for the binding, and returns the
 * measurement that it took from the evidence. Throwing refuses, as does any other result.
 */
export type Verifier = (offer: Offer, context: { signal: AbortSignal }) => string | Promise<string>;

/** Gets this workload's own evidence for a binding. */
export type Attester = (
  binding: Binding,
  context: { signal: AbortSignal },
) => Evidence | Promise<Evidence>;

function bindingFrom(fields: BindingFields): Binding {
  const digest = (platform: string): Bytes => {
    const found = native.bindingDigest(fields, text("the platform", platform));
    if (!found) throw invalid("the platform must be sev-snp, tdx or tpm");
    return found;
  };
  const role = fields.role as Binding["role"];
  return { role, publicKey: fields.public_key, nonce: fields.nonce, digest };
}

function evidenceFrom(fields: EvidenceFields): Evidence {
  return {
    platform: fields.platform,
    claimedMeasurement: fields.claimed_measurement,
    rawEvidence: fields.raw_evidence,
    quoteSignature: fields.quote_signature,
    attestationKeyPem: fields.attestation_key_pem,
    attestationKeyChainPem: fields.attestation_key_chain_pem,
  };
}

/** Runs a verifier, and throws unless it returns a string. @internal */
export async function appraise(
  verifier: Verifier,
  { binding, evidence }: OfferFields,
  signal: AbortSignal,
): Promise<string> {
  const offer = { binding: bindingFrom(binding), evidence: evidenceFrom(evidence) };
  return text("the verifier's measurement", await verifier(offer, { signal }));
}

/** Runs an attester, and returns its evidence as the bridge takes it. @internal */
export async function attest(
  attester: Attester,
  binding: BindingFields,
  signal: AbortSignal,
): Promise<EvidenceFields> {
  const evidence = await attester(bindingFrom(binding), { signal });
  return {
    platform: text("the evidence's platform", evidence?.platform),
    claimed_measurement: text("claimedMeasurement", evidence.claimedMeasurement),
    raw_evidence: optional(bytes, "rawEvidence", evidence.rawEvidence),
    quote_signature: optional(bytes, "quoteSignature", evidence.quoteSignature),
    attestation_key_pem: optional(bytes, "attestationKeyPem", evidence.attestationKeyPem),
    attestation_key_chain_pem: optional(
      bytes,
      "attestationKeyChainPem",
      evidence.attestationKeyChainPem,
    ),
  };
}
