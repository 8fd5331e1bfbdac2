/** Attestation by the host's own code, in both directions. */

import type { Call } from "./generated/base.js";
import { bytes, invalid, optional, text } from "./input.js";
import type * as Records from "./records.js";
import { native } from "./runtime.js";

/** What hardware evidence must vouch for: this key, in this role, after this nonce was chosen. */
export interface Binding {
  readonly role: "callee" | "caller";
  /** The offered channel key, in hex. */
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
  softwareOnly: (): Evidence => native.softwareOnly(),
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

function bindingFrom({ role, publicKey, nonce }: Records.Binding): Binding {
  const digest = (platform: string): Records.Bytes => {
    const found = native.bindingDigest(text("the platform", platform), role, publicKey, nonce);
    if (!found) throw invalid("the platform must be sev-snp, tdx or tpm");
    return found;
  };
  return { role, publicKey, nonce, digest };
}

/** Runs a verifier, and throws unless it returns a string. */
export async function appraise(
  verifier: Verifier,
  { binding, evidence }: Records.Offer,
  signal: AbortSignal,
): Promise<string> {
  const offer = { binding: bindingFrom(binding), evidence };
  return text("the verifier's measurement", await verifier(offer, { signal }));
}

/** Runs an attester, and returns its evidence as the bridge takes it. @internal */
export async function attest(
  attester: Attester,
  binding: Records.Binding,
  signal: AbortSignal,
): Promise<Parameters<Call["evidence"]>> {
  const evidence = await attester(bindingFrom(binding), { signal });
  return [
    text("the evidence's platform", evidence?.platform),
    text("claimedMeasurement", evidence.claimedMeasurement),
    optional(bytes, "rawEvidence", evidence.rawEvidence),
    optional(bytes, "quoteSignature", evidence.quoteSignature),
    optional(bytes, "attestationKeyPem", evidence.attestationKeyPem),
    optional(bytes, "attestationKeyChainPem", evidence.attestationKeyChainPem),
  ];
}
