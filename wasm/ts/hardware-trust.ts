/** Hardware policies, with the terms of a policy file in JavaScript's case. */

import { type BytesLike, checkOptions, contents, invalid, view } from "./input.js";
import { Trust as BaseTrust } from "./trust.js";

type Optional<Terms> = { [Name in keyof Terms]?: Terms[Name] | undefined };

interface HardwareTerms {
  /** The allowed launch measurements, each `sha384:` and 96 hex digits. */
  measurements: readonly string[];
  /** PEM roots to trust **instead of** the vendor's. Their owner can make up evidence. */
  roots?: string | BytesLike | undefined;
  /** The time of appraisal in Unix seconds, instead of the clock's. For tests and audits. */
  at?: number | undefined;
}

type TcbFloor = Partial<Record<"bootloader" | "tee" | "snp" | "microcode" | "fmc", number>>;

export interface SevSnpTerms extends HardwareTerms {
  /** PEM: each host's VCEK and each product's ASK and ARK, in any order. */
  certificates: string | BytesLike;
  minGuestSvn?: number | undefined;
  /** A floor for each product. A product left out is refused. */
  minTcb?: Partial<Record<"milan" | "genoa" | "turin", TcbFloor>> | undefined;
  requiredPlatformFlags?: readonly string[] | undefined;
  forbiddenPlatformFlags?: readonly string[] | undefined;
  /** PEM CRLs. Without them, revocation is not checked. */
  crl?: string | BytesLike | undefined;
}

export interface TdxTerms
  extends HardwareTerms,
    Optional<Record<`rtmr${0 | 1 | 2 | 3}`, readonly string[]>> {
  /** The collateral, or an array with one for each FMSPC: parsed, or as JSON text or bytes. */
  collateral: object | string | BytesLike;
  /** `["UpToDate"]` by default. */
  tcbStatuses?: readonly string[] | undefined;
}

export class Trust extends BaseTrust {
  /** Accepts an AMD SEV-SNP guest whose report meets these terms, with assurance `hardware`. */
  static sevSnp(terms: SevSnpTerms): Trust {
    const flags = ["requiredPlatformFlags", "forbiddenPlatformFlags"];
    return hardwareTrust("sev_snp", terms, [
      "certificates",
      "minGuestSvn",
      "minTcb",
      ...flags,
      "crl",
    ]);
  }

  /** Accepts an Intel TDX guest whose quote meets these terms, with assurance `hardware`. */
  static tdx(terms: TdxTerms): Trust {
    return hardwareTrust("tdx", terms, [
      "collateral",
      "rtmr0",
      "rtmr1",
      "rtmr2",
      "rtmr3",
      "tcbStatuses",
    ]);
  }

  /** A policy from either entry point is a `Trust` of both. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof BaseTrust;
  }
}

function hardwareTrust(trust: string, terms: HardwareTerms, names: string[]): Trust {
  checkOptions(terms, ["measurements", "roots", "at", ...names], "invalid_policy");
  const given = Object.entries(terms).filter(([, value]) => value !== undefined);
  const written = given.map(([name, value]) => [
    name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`),
    view(value) ? fileText(name, value) : value,
  ]);
  return Trust.fromPolicy({ version: 1, trust, ...Object.fromEntries(written) });
}

function fileText(name: string, file: unknown): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(contents(name, file));
  } catch {
    throw invalid(`${name} must be UTF-8 text; convert DER to PEM with openssl`, "invalid_policy");
  }
}
