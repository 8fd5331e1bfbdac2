// Every vector and every scenario, through the packed package, in Node, Chromium and workerd.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { after, before, describe, it } from "node:test";
import { inRepository, launchPeer, readJson } from "./support/peer.js";
import { RUNTIMES } from "./support/runtimes.js";

const CAPTURES = inRepository("../shared/data/");
const peer = await launchPeer();
after(peer.close);

const needsHardware = new Set(
  readJson("tests/peer/scenarios.json")
    .scenarios.filter(({ trust }) => trust === "hardware")
    .map(({ id }) => id),
);

function evidenceCases() {
  const part = (path) => ({ hex: readFileSync(CAPTURES + path, "hex") });
  return readJson("tests/vectors/evidence.json").cases.map((vector) => ({
    ...vector,
    evidence: [part(vector.evidence)],
    endorsements: vector.endorsements.map(part),
    signature: vector.signature && [part(vector.signature)],
  }));
}

async function runVectors(runtime) {
  const results = {};
  for (const file of ["canonical", "caller", "responder"]) {
    const { cases } = readJson(`tests/vectors/${file}.json`);
    const faults = await runtime.run("vectors", { file, cases });
    for (const [index, { id }] of cases.entries()) results[id] = faults[index];
  }
  return results;
}

function record(file, results) {
  const passed = Object.entries(results).map(([id, fault]) => [id, fault === null]);
  mkdirSync(inRepository("build/conformance"), { recursive: true });
  const path = inRepository(`build/conformance/${file}.json`);
  writeFileSync(path, JSON.stringify(Object.fromEntries(passed)));
}

const faultsOf = (results) => Object.values(results).filter((fault) => fault !== null);

for (const [name, start] of Object.entries(RUNTIMES)) {
  const scenariosUrl = `${peer.control_url}/scenarios/${name}`;
  const scenarios = await (await fetch(scenariosUrl)).json();
  const sealedUrl = `${peer.control_url}/sealed-scenarios/${name}`;
  const sealedScenarios = await (await fetch(sealedUrl)).json();

  describe(name, () => {
    let base, hardware;
    before(async () => {
      base = await start("base", peer);
      hardware = await start("hardware", peer);
    });
    after(() => Promise.all([base?.close(), hardware?.close()]));

    it("passes the vectors", async () => {
      const results = await runVectors(base);
      record(`${name}.vectors`, results);
      assert.deepEqual(faultsOf(results), []);
    });

    it("reads or names every key file", async () => {
      const { cases } = readJson("tests/vectors/keys.json");
      assert.deepEqual(faultsOf(await base.run("vectors", { file: "keys", cases })), []);
    });

    it("passes the sealed vectors", async () => {
      const results = await base.run("sealedVectors", readJson("tests/vectors/sealed.json"));
      record(`${name}.sealed-vectors`, results);
      assert.deepEqual(faultsOf(results), []);
    });

    for (const [kind, file, entry] of [
      ["revocation", "revocation", "callee"],
      ["receipt", "receipts", "receipts"],
    ]) {
      it(`passes the ${kind} vectors`, async (t) => {
        const runtime = await start(entry, peer);
        t.after(() => runtime.close());
        const results = await runtime.run(`${kind}Vectors`, readJson(`tests/vectors/${file}.json`));
        record(`${name}.${kind}-vectors`, results);
        assert.deepEqual(faultsOf(results), []);
      });
    }

    it("passes the vectors with the hardware entry point", async () => {
      assert.deepEqual(faultsOf(await runVectors(hardware)), []);
    });

    const skip = !existsSync(CAPTURES) && "needs the test data in ../shared/data";
    it("judges the captured evidence", { skip }, async () => {
      const cases = evidenceCases();
      const faults = await hardware.run("vectors", { file: "evidence", cases });
      assert.deepEqual(faults, Array(cases.length).fill(null));
    });

    it("calls the reference with a WebCrypto key that cannot be exported", async () => {
      const call = (capability) =>
        base.run("webCryptoCall", { ...peer, close: null, url: base.referenceUrl, capability });
      const accepted = await call("read");
      assert.equal(accepted.outcome, "accepted", accepted.text);
      assert.equal(JSON.parse(accepted.body).record.subject, accepted.subject);
      assert.equal((await call("write")).code, "SCOPE_NOT_PERMITTED");
    });

    describe("scenarios", { concurrency: 3 }, () => {
      for (const id of scenarios) {
        it(id, async () => {
          const runtime = needsHardware.has(id) ? hardware : base;
          const url = `${scenariosUrl}/${id}`;
          assert.deepEqual(await runtime.run("scenario", { url, runtime: name }), []);
        });
      }
    });

    describe("sealed scenarios", { concurrency: 3 }, () => {
      for (const id of sealedScenarios) {
        it(`sealed ${id}`, async () => {
          const input = { url: `${sealedUrl}/${id}`, runtime: name, sealed: true };
          assert.deepEqual(await base.run("scenario", input), []);
        });
      }
    });
  });
}
