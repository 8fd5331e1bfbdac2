/** Everything in the base entry point, and the appraisal of SEV-SNP and TDX agents. */

export * from "./base.js";
export { InvalidEvidence } from "./errors.js";
export * as evidence from "./evidence.js";
export { type SevSnpTerms, type TdxTerms, Trust } from "./hardware-trust.js";
