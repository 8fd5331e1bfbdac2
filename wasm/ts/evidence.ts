/**
 * Bare evidence under the default policy. Its claims are what a policy is written from, and keep
 * that file's field names. They may be old, or someone else's: only a handshake shows otherwise.
 */

import { bridged } from "./errors.js";
import type * as Hardware from "./generated/hardware.js";
import { type BytesLike, bytes, checkOptions, contents, jsonFile, natural } from "./input.js";
import type { JsonObject } from "./json.js";
import { native } from "./runtime.js";

export interface Claims extends JsonObject {
  platform: "sev-snp" | "tdx";
  measurement: string;
  report_data: string;
}

export interface VerifyOptions {
  /** The time of appraisal in Unix seconds; now by default. */
  at?: number | undefined;
}

/** `certificates` holds the VCEK, ASK and ARK, as PEM or DER. Throws `InvalidEvidence`. */
export function verifySevSnp(
  report: BytesLike,
  certificates: string | BytesLike,
  options: VerifyOptions = {},
): Claims {
  const given = [bytes("the report", report), contents("the certificates", certificates)] as const;
  const at = time(options);
  return JSON.parse(bridged(() => (native as typeof Hardware).verifySevSnp(...given, at)));
}

/** `collateral` is parsed, or JSON text or bytes. Throws `InvalidEvidence`. */
export function verifyTdx(
  quote: BytesLike,
  collateral: object | string | BytesLike,
  options: VerifyOptions = {},
): Claims {
  const given = [bytes("the quote", quote), jsonFile("the collateral", collateral)] as const;
  const at = time(options);
  return JSON.parse(bridged(() => (native as typeof Hardware).verifyTdx(...given, at)));
}

function time(options: VerifyOptions): number {
  checkOptions(options, ["at"]);
  return natural("`at`", options.at ?? Math.floor(Date.now() / 1000));
}
