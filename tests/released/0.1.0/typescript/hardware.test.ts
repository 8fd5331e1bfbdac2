// The hardware entry point, on synthetic evidence.

import assert from "node:assert/strict";
import { it } from "node:test";
import {
  Client,
  evidence,
  InvalidEvidence,
  type SevSnpTerms,
  type TdxTerms,
  Trust,
} from "ca2a-response/hardware";
import { env, identity, notSent, same, thrown, untyped, utf8 } from "./support.js";
import * as known from "./unions.js";

const measurements = [env("MEASUREMENT")];
const now = Math.floor(Date.now() / 1000);
const digest = (byte: string) => [`sha384:${byte.repeat(48)}`];
const call = (url: string, trust: Trust) => new Client(url, identity, { trust }).sendTask("read");

async function evidenceOf(url: string): Promise<Uint8Array> {
  let raw: Uint8Array | undefined;
  await call(
    url,
    Trust.verifier((offer) => {
      raw = offer.evidence.rawEvidence;
      return "any";
    }),
  );
  return raw ?? assert.fail("the agent offered no evidence");
}

it("applies each SEV-SNP term", async () => {
  const terms: SevSnpTerms = {
    measurements,
    certificates: env("SEV_SNP_CERTIFICATES"),
    minGuestSvn: 2,
    minTcb: {
      milan: { bootloader: 2, tee: 3, snp: 4, microcode: 200 },
      genoa: { snp: 1 },
      turin: { fmc: 1 },
    },
    requiredPlatformFlags: undefined,
    forbiddenPlatformFlags: ["smt_enabled"],
    crl: utf8(env("SEV_SNP_CRL")),
    roots: utf8(env("SEV_SNP_ROOTS")),
    at: now,
  };
  const under = (changes: Partial<SevSnpTerms>) =>
    call(env("SEV_SNP_URL"), Trust.sevSnp({ ...terms, ...changes }));
  const reply = await under({});
  same([reply.assurance, reply.measurement], ["hardware", env("MEASUREMENT")]);
  const unmet: Partial<SevSnpTerms>[] = [
    { measurements: digest("00") },
    { minGuestSvn: 3 },
    { minTcb: { milan: { snp: 5 } } },
    { requiredPlatformFlags: ["ecc_enabled"] },
    { at: 1 },
  ];
  for (const changes of unmet) await notSent("appraisal_failed", () => under(changes));
  for (const changes of [{ measurements: [] }, { crl: "not PEM" }, { minSvn: 1 }]) {
    await notSent("invalid_policy", () => under(untyped(changes)));
  }
  await notSent("untrusted_peer", () => call(env("AGENT_URL"), Trust.sevSnp(terms)));
});

it("applies each TDX term", async () => {
  const text = env("TDX_COLLATERAL");
  const terms: TdxTerms = {
    measurements,
    collateral: text,
    rtmr0: digest("a0"),
    rtmr1: digest("a1"),
    rtmr2: digest("a2"),
    rtmr3: digest("a3"),
    tcbStatuses: ["UpToDate"],
    roots: env("TDX_ROOTS"),
    at: now,
  };
  const under = (changes: Partial<TdxTerms>) =>
    call(env("TDX_URL"), Trust.tdx({ ...terms, ...changes }));
  for (const collateral of [text, utf8(text), JSON.parse(text), [JSON.parse(text)]]) {
    same((await under({ collateral })).measurement, env("MEASUREMENT"));
  }
  for (const name of ["measurements", "rtmr0", "rtmr1", "rtmr2", "rtmr3"]) {
    await notSent("appraisal_failed", () => under({ [name]: digest("00") }));
  }
  await notSent("appraisal_failed", () => under({ tcbStatuses: ["OutOfDate"] }));
  await notSent("appraisal_failed", () => under({ at: 1 }));
  await notSent("invalid_policy", () => under({ collateral: "{}" }));
});

// Only the vendors can make bare evidence that passes, so claims are held to their types alone.
it("refuses bare evidence that is not the vendor's", async () => {
  const summary = (claims: evidence.Claims): string[] => [
    known.platform(claims.platform),
    claims.measurement,
    claims.report_data,
    `${claims.any_other_claim}`,
  ];
  const check = async (verify: () => evidence.Claims): Promise<string> =>
    (await thrown(InvalidEvidence, () => summary(verify()))).check;
  const [report, quote] = [await evidenceOf(env("SEV_SNP_URL")), await evidenceOf(env("TDX_URL"))];
  const certificates = env("SEV_SNP_CERTIFICATES") + env("SEV_SNP_ROOTS");
  const collateral = env("TDX_COLLATERAL");
  const options: evidence.VerifyOptions = { at: now };

  same(await check(() => evidence.verifySevSnp(report, certificates)), "chain");
  same(await check(() => evidence.verifySevSnp(quote, utf8(certificates), options)), "format");
  same(await check(() => evidence.verifyTdx(quote, collateral)), "chain");
  same(await check(() => evidence.verifyTdx(report, JSON.parse(collateral), options)), "format");
  assert.throws(() => evidence.verifyTdx(quote, utf8("{}")), InvalidEvidence);
  await notSent("invalid_input", () => evidence.verifySevSnp(untyped("report"), certificates));
  await notSent("invalid_input", () => evidence.verifyTdx(quote, collateral, { at: -1 }));
});
