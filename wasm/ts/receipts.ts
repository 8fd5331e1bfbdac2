/** Verifying receipts offline, and everything in the hardware entry point. */

export { Facts, lineage, type Parent } from "./audit/facts.js";
export { type Content, type VerifyReceiptOptions, verifyReceipt } from "./audit/verify.js";
export { InvalidReceipt } from "./errors.js";
export * from "./hardware.js";
export * as revocation from "./revocation.js";
