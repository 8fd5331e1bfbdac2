// The base entry point's policies, and attestation by the application's own code.

import assert from "node:assert/strict";
import { it } from "node:test";
import {
  type Attester,
  type Binding,
  ChannelKey,
  Evidence,
  type Offer,
  Trust,
  type Verifier,
} from "ca2a-response";
import { type Bytes, client, env, notSent, same, seen, untyped, utf8 } from "./support.js";
import * as known from "./unions.js";

const callSevSnp = (trust: Trust) => client({ trust }, env("SEV_SNP_URL")).sendTask("read");

it("pins keys", async () => {
  const other = ChannelKey.generate().publicKey;
  const either = Trust.pinnedKey(other, env("AGENT_KEY"));
  same((await client({ trust: either }).sendTask("read")).assurance, "pinned");
  await notSent("untrusted_peer", () => client({ trust: Trust.pinnedKey(other) }).sendTask("read"));
  await notSent("invalid_policy", () => Trust.pinnedKey());
  await notSent("invalid_key", () => Trust.pinnedKey("00"));
});

it("reads a policy in each of its forms", async () => {
  const policy = { version: 1, trust: "pinned_key", keys: [env("AGENT_KEY")] };
  for (const form of [policy, JSON.stringify(policy), utf8(JSON.stringify(policy))]) {
    same((await client({ trust: Trust.fromPolicy(form) }).connect()).assurance, "pinned");
  }
  const [asking, verifier] = [{ version: 1, trust: "verifier" }, () => "measured"];
  same((await callSevSnp(Trust.fromPolicy(asking, { verifier }))).measurement, "measured");
  await notSent("invalid_policy", () => Trust.fromPolicy(asking));
  await notSent("invalid_policy", () => Trust.fromPolicy(policy, { verifier }));
  await notSent("invalid_policy", () => Trust.fromPolicy("{}"));
  await notSent("invalid_input", () => Trust.fromPolicy(asking, { verifier: untyped("yes") }));
});

it("shows a verifier the offer", async () => {
  const offers: Offer[] = [];
  const verifier: Verifier = async (offer, { signal }) => {
    signal.throwIfAborted();
    offers.push(offer);
    return offer.evidence.claimedMeasurement;
  };
  const reply = await callSevSnp(Trust.verifier(verifier));
  same([known.assurance(reply.assurance), reply.measurement], ["hardware", env("MEASUREMENT")]);

  const { binding, evidence } = offers[0] ?? assert.fail("the verifier was not asked");
  same(known.role(binding.role), "callee");
  same<string[]>([binding.publicKey, evidence.platform], [env("AGENT_KEY"), "sev-snp"]);
  assert.match(binding.nonce, /./);
  const reportData = evidence.rawEvidence?.slice(0x50, 0x70);
  same<Uint8Array | undefined>(reportData, binding.digest("sev-snp"));
  const { quoteSignature, attestationKeyPem, attestationKeyChainPem } = evidence;
  same<(Uint8Array | undefined)[]>(
    [quoteSignature, attestationKeyPem, attestationKeyChainPem],
    [undefined, undefined, undefined],
  );
  const digests: Bytes[] = [binding.digest("tdx"), binding.digest("tpm")];
  same(
    digests.map(({ length }) => length),
    [32, 32],
  );
  await notSent("invalid_input", () => binding.digest(untyped("sgx")));
});

it("takes anything but a measurement as a refusal", async () => {
  const cause = new Error("forged");
  const refusing = Trust.verifier(() => Promise.reject(cause));
  same((await notSent("appraisal_failed", () => callSevSnp(refusing))).cause, cause);
  for (const result of ["", true, undefined]) {
    await notSent("appraisal_failed", () => callSevSnp(Trust.verifier(() => untyped(result))));
  }
  await notSent("untrusted_peer", () => client({ trust: refusing }).sendTask("read"));
  await notSent("invalid_input", () => Trust.verifier(untyped("yes")));
});

it("attests the caller", async () => {
  const send = (attester: Attester) => client().sendTask("read", { attester });
  const evidence: Evidence = {
    platform: "tpm",
    claimedMeasurement: "mine",
    rawEvidence: utf8("quote"),
    quoteSignature: utf8("signature"),
    attestationKeyPem: utf8("key"),
    attestationKeyChainPem: utf8("certificates"),
  };
  const reply = await send(async (binding: Binding, { signal }) => {
    same([known.role(binding.role), signal.aborted], ["caller", false]);
    return evidence;
  });
  same(seen(reply).caller_measurement, "mine");
  same<string>(Evidence.softwareOnly().platform, "software-only");
  same(seen(await send(Evidence.softwareOnly)).caller_measurement, null);

  const cause = new Error("no device");
  same((await notSent("attester_failed", () => send(() => Promise.reject(cause)))).cause, cause);
  for (const result of [undefined, "evidence", { ...evidence, rawEvidence: "quote" }]) {
    await notSent("attester_failed", () => send(() => untyped(result)));
  }
});
