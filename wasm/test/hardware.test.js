// Building hardware policies. The scenarios and the evidence vectors cover the verdicts.

import assert from "node:assert/strict";
import { after, it } from "node:test";
import * as base from "ca2a-response";
import { invalidInput, notSent, utf8 } from "./support/fixtures.js";
import { launchPeer } from "./support/peer.js";

const peer = await launchPeer();
after(peer.close);

// Made before the hardware entry point is imported, to show that it still works afterwards.
const identity = new base.Identity(peer.chain, base.SigningKey.parse(peer.holder_pem));
const earlier = new base.Client(peer.reference_url, identity, { trust: base.Trust.unattested() });
await earlier.connect();
const hardware = await import("ca2a-response/hardware");
const { Client, Trust } = hardware;

async function syntheticAgent(scenario) {
  const url = `${peer.control_url}/scenarios/node-hardware/${scenario}`;
  const { client } = await (await fetch(url, { method: "POST" })).json();
  const holder = new base.Identity(client.chain, base.SigningKey.parse(peer.holder_pem));
  const call = (trust) => new Client(client.url, holder, { trust }).sendTask("read");
  return { policy: client.trust, call };
}

it("is a superset that shares its classes with the base entry point", async () => {
  for (const [name, value] of Object.entries(base)) {
    if (name !== "Trust") assert.equal(hardware[name], value, name);
  }
  assert.ok(base.Trust.unattested() instanceof Trust && Trust.unattested() instanceof base.Trust);
  assert.ok(
    (await earlier.sendTask("read", { attester: base.Evidence.softwareOnly })).body.accepted,
  );
});

it("calls a SEV-SNP agent", async () => {
  const { policy, call } = await syntheticAgent("sev-snp-accepted");
  const { measurements, roots } = policy;
  const terms = { measurements, roots, certificates: utf8(policy.certificates), crl: undefined };
  const reply = await call(Trust.sevSnp(terms));
  assert.deepEqual([reply.assurance, reply.measurement], ["hardware", measurements[0]]);
  const stricter = Trust.sevSnp({ ...terms, minGuestSvn: 1_000_000 });
  await notSent(() => call(stricter), "appraisal_failed", /guest_svn/);

  await invalidInput(() => Trust.sevSnp({ ...terms, measurements: [] }), "invalid_policy");
  await invalidInput(() => Trust.sevSnp({ ...terms, trust: "unattested" }), "invalid_policy");
  await invalidInput(
    () => Trust.sevSnp({ ...terms, crl: Uint8Array.of(0x30, 0x82) }),
    "invalid_policy",
    /DER/,
  );
});

it("calls a TDX agent", async () => {
  const { policy, call } = await syntheticAgent("tdx-accepted");
  const { measurements, roots, collateral } = policy;
  const reply = await call(Trust.tdx({ measurements, roots, collateral }));
  assert.deepEqual([reply.assurance, reply.measurement], ["hardware", measurements[0]]);
  const stricter = Trust.tdx({ measurements, roots, collateral, tcbStatuses: ["OutOfDate"] });
  await notSent(() => call(stricter), "appraisal_failed", /tcb/);
});

it("passes on each term for a fleet, by its name", async () => {
  const sevSnp = (await syntheticAgent("vlek-appraised")).policy;
  const tdx = (await syntheticAgent("tdx-fleet-appraised")).policy;
  const onAmd = (terms) =>
    Trust.sevSnp({
      measurements: sevSnp.measurements,
      anyHost: true,
      minTcb: sevSnp.min_tcb,
      ...terms,
    });
  const onIntel = (terms) =>
    Trust.tdx({
      measurements: tdx.measurements,
      anyHost: true,
      minTcbEvaluationDataNumber: 17,
      ...terms,
    });
  for (const [build, terms] of [
    [onAmd, "host_data family_id image_id id_key_digest author_key_digest chip_id csp_id"],
    [onIntel, "mr_config_id mr_owner mr_owner_config td_attributes xfam ppid"],
  ]) {
    for (const term of terms.split(" ")) {
      const name = term.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
      await invalidInput(() => build({ [name]: [] }), "invalid_policy", RegExp(`\`${term}\``));
    }
  }
  await invalidInput(
    () => onAmd({ requiredMitigations: {} }),
    "invalid_policy",
    /required_mitigations/,
  );
});

it("calls an Azure VM", async () => {
  const { policy, call } = await syntheticAgent("azure-appraised");
  const terms = { hardware: Trust.fromPolicy(policy.hardware), pcrs: policy.pcrs };
  const trust = Trust.azure({ ...terms, vmId: ["0a-1"], secureBoot: true, consoleEnabled: false });
  assert.equal((await call(trust)).assurance, "hardware");
  await notSent(
    () => call(Trust.azure({ ...terms, vmId: ["other"] })),
    "appraisal_failed",
    /vm_id/,
  );
  await invalidInput(() => Trust.azure({ ...terms, hardware: policy.hardware }), "invalid_policy");
});

it("calls an agent with a TPM", async () => {
  const { policy, call } = await syntheticAgent("tpm-appraised");
  const { measurements, roots } = policy;
  assert.equal((await call(Trust.tpm({ measurements, roots }))).measurement, measurements[0]);
  const stricter = Trust.tpm({ measurements, roots, pcrSelection: [7] });
  await notSent(() => call(stricter), "appraisal_failed", /pcr/);
  await invalidInput(
    () => Trust.tpm({ measurements, attestationKeys: "" }),
    "invalid_policy",
    /attestation_keys/,
  );
});
