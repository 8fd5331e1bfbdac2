// Receipts of live calls, and verifying them. The shared vectors cover each check.

import assert from "node:assert/strict";
import { createReadStream } from "node:fs";
import { after, describe, it } from "node:test";
import { inspect } from "node:util";
import { ChannelKey, InvalidConfiguration, ReadableDenial, Sealed } from "ca2a-response/callee";
import { Client, InvalidReceipt, MAX_MESSAGE_BYTES, Receipt, Trust } from "ca2a-response/receipts";
import { importJWK, jwtVerify } from "jose";
import {
  chain,
  failure,
  holder,
  identity,
  invalidInput,
  notSent,
  utf8,
} from "./support/fixtures.js";
import { endlessBody } from "./support/gateway.js";
import { launchPeer } from "./support/peer.js";
import { agentFor, audit, gatewayFor, launchPythonAgents } from "./support/receipts.js";
import { RUNTIMES } from "./support/runtimes.js";
import { collect, text, transportTo } from "./support/sealed.js";

const [python, peer] = await Promise.all([launchPythonAgents(), launchPeer()]);
after(python.close);
after(peer.close);

const PAYING = { payload: "pay 5", receipt: true };
const MADE = { fetch: () => new Response("made", { status: 201 }) };

function handler({ payload }) {
  if (text(payload) === "too much")
    throw new ReadableDenial(402, "NO_FUNDS", "there is not enough");
  return new Sealed(["did ", payload]);
}

function inPython(name) {
  const { url, policy } = python.plans[name];
  const trust = Trust.fromPolicy(policy);
  return { trust, client: new Client(url, identity, { trust }) };
}

const fails = (verifying, check) =>
  assert.rejects(verifying, (error) => {
    assert.ok(error instanceof InvalidReceipt, error.stack);
    assert.equal(error.check, check);
    return true;
  });

const AGENTS = {
  JavaScript: [agentFor(handler), gatewayFor(MADE)],
  Python: [inPython("callee"), inPython("gateway")],
};

for (const [language, [{ client, trust }, site]] of Object.entries(AGENTS)) {
  describe(`from a callee in ${language}`, () => {
    it("gets a plain call's receipt, which holds each content to the byte", async () => {
      const { receipt, requestSha256, output, bodyBytes } = await client.sendSealedTask(
        "read",
        PAYING,
      );
      const contents = { payload: "pay 5", output, body: bodyBytes };
      const facts = await audit(receipt, trust, contents);
      assert.deepEqual(
        [facts.user, facts.capability, facts.outcome, facts.requestSha256, facts.checked],
        [holder.publicKey, "read", "accepted", requestSha256, ["payload", "output", "body"]],
      );
      for (const name of Object.keys(contents)) {
        await fails(audit(receipt, trust, { ...contents, [name]: "pay 5000000" }), "content");
      }
      assert.equal((await client.sendSealedTask("read", { payload: "" })).receipt, null);
    });

    it("gets a stream's receipt at its end, and none for one that is left", async () => {
      const stream = client.streamSealedTask("read", PAYING);
      const { items } = await collect(stream);
      assert.deepEqual((await audit(stream.receipt, trust, { output: items })).checked, ["output"]);
      const left = client.streamSealedTask("read", PAYING);
      for await (const _ of left) break;
      assert.equal(left.receipt, null);
    });

    it("gets the receipt of a handler's denial, and none for a denial before it", async () => {
      const denied = await failure(() =>
        client.sendSealedTask("read", { ...PAYING, payload: "too much" }),
      );
      const facts = await audit(denied.receipt, trust, { body: denied.bodyBytes, output: [] });
      assert.deepEqual(
        [facts.outcome, facts.status, facts.code, facts.checked],
        ["denied", 402, "NO_FUNDS", ["output", "body"]],
      );
      const early = await failure(() => client.sendSealedTask("admin", PAYING));
      assert.deepEqual([early.stage, early.receipt], ["admission", null]);
    });

    it("gets an HTTP request's receipt once its body has been read", async () => {
      const told = [];
      const send = site.client.sealedFetch("read", {
        receipt: true,
        onReceipt: (it) => told.push(it),
      });
      const response = await send("/orders?n=1", { method: "POST", body: "pay 5" });
      assert.equal(response.receipt, null);
      const output = await response.clone().text();
      assert.ok(told.length === 1 && told[0] === response.receipt);
      const { requestRecord: request, responseRecord } = response.receipt.withoutSalts();
      const contents = { payload: "pay 5", request, output, response: responseRecord };
      const facts = await audit(response.receipt, site.trust, contents);
      assert.deepEqual([facts.httpStatus, facts.checked], [201, Object.keys(contents)]);
      assert.equal(JSON.parse(text(request)).target, "/orders?n=1");
      assert.equal(Receipt.fromJson(response.receipt.toJson()).requestRecord, null);

      assert.ok((await send("/", { method: "HEAD", receipt: undefined })).receipt);
      assert.equal((await send("/", { method: "HEAD", receipt: false })).receipt, null);
    });

    it("has a JWS that jose verifies", async () => {
      const { receipt, requestSha256 } = await client.sendSealedTask("read", PAYING);
      const { signer } = await client.connect();
      const x = Buffer.from(signer, "hex").toString("base64url");
      const key = await importJWK({ kty: "OKP", crv: "Ed25519", x }, "EdDSA");
      const expected = { issuer: signer, typ: "ca2a-response-receipt+jwt", algorithms: ["EdDSA"] };
      const { payload } = await jwtVerify(JSON.parse(receipt.toJson()).jws, key, expected);
      assert.deepEqual([payload.request_sha256, payload.status], [requestSha256, 200]);
    });
  });
}

for (const [name, start] of Object.entries(RUNTIMES)) {
  it(`gets and verifies a receipt from each kind of host, in ${name}`, async (t) => {
    const runtime = await start("receipts", peer);
    t.after(() => runtime.close());
    const caller = { chain: chain.toJson(), key: holder.toPem() };
    for (const host of ["callee", "sev-snp", "tdx", "azure", "tpm"]) {
      const { file, facts } = await runtime.run("audit", { ...python.plans[host], ...caller });
      assert.deepEqual(
        [facts.assurance, facts.grantedScope, facts.checked],
        [host === "callee" ? "pinned" : "hardware", ["write"], ["payload", "output"]],
      );
      await fails(audit(file, inPython(host === "tdx" ? "tpm" : "tdx").trust), "signer");
    }
  });
}

const { client, trust, callee } = AGENTS.JavaScript[0];
const reply = await client.sendSealedTask("read", PAYING);

it("asks your verifier about the signer, live and afterwards", async () => {
  const attester = (binding) => ({
    platform: "tdx",
    claimedMeasurement: "claimed",
    rawEvidence: binding.digest("tdx"),
  });
  const agent = agentFor(handler, { attester }).callee;
  const asked = [];
  const trust = Trust.verifier(({ binding, evidence }) => {
    assert.deepEqual(evidence.rawEvidence, binding.digest("tdx"));
    asked.push([binding.role, binding.publicKey]);
    return "measured";
  });
  const client = new Client("http://agent.invalid", identity, {
    trust,
    transport: transportTo(agent),
  });
  const { receipt } = await client.sendSealedTask("read", PAYING);
  assert.equal((await audit(receipt, trust)).measurement, "measured");
  const signer = ["signer", agent.signer];
  assert.deepEqual(asked, [["callee", agent.publicKey], signer, signer]);

  const cause = new Error("not genuine");
  await assert.rejects(
    audit(
      receipt,
      Trust.verifier(() => Promise.reject(cause)),
    ),
    { check: "signer", cause },
  );
  for (const result of [undefined, "", true])
    await fails(
      audit(
        receipt,
        Trust.verifier(() => result),
      ),
      "signer",
    );
});

it("sends nothing to an agent that gives no receipts, or has another signer", async () => {
  const silent = agentFor(handler, { receipts: false }).client;
  await notSent(() => silent.sendSealedTask("read", PAYING), "profile_not_offered", /no receipts/);
  const trust = Trust.pinnedKey(callee.publicKey, { signers: [ChannelKey.generate().signer] });
  const strict = new Client("http://agent.invalid", identity, {
    trust,
    transport: transportTo(callee),
  });
  await notSent(() => strict.sendSealedTask("read", PAYING), "untrusted_peer");
  for (const options of [{ signers: [] }, { signers: callee.signer }, { signer: callee.signer }]) {
    await invalidInput(() => Trust.pinnedKey(callee.publicKey, options), "invalid_policy");
  }
});

it("gives the callee a copy with no salts, and survives an observer that fails", async () => {
  const [copies, errors, thrown] = [[], [], new Error("no disk")];
  const onReceipt = (receipt) => copies.push(receipt) && Promise.reject(thrown);
  const { client } = agentFor(handler, { onReceipt, onError: (error) => errors.push(error) });
  const { receipt } = await client.sendSealedTask("read", PAYING);
  await client.sendSealedTask("read", { payload: "" });
  assert.deepEqual(
    copies.map((copy) => copy.toJson()),
    [receipt.withoutSalts().toJson()],
  );
  assert.deepEqual(errors, [thrown]);
  for (const settings of [{ receipts: false, onReceipt }, { receipts: "yes" }, { sealed: "off" }]) {
    assert.throws(() => agentFor(handler, settings), InvalidConfiguration);
  }
});

it("tells `onReceipt` of a denial, and lets it fail no request", async (t) => {
  const logged = t.mock.method(console, "error", () => {});
  const broken = { fetch: () => Promise.reject(new Error()) };
  const told = [];
  const onReceipt = (receipt) => {
    told.push(receipt);
    throw new RangeError(receipt.toJson());
  };
  const post = (app) =>
    gatewayFor(app, { onError() {} }).client.sealedFetch("read", { receipt: true, onReceipt })(
      "/",
      { method: "POST" },
    );
  const denied = await failure(() => post(broken));
  assert.deepEqual([denied.code, told], ["HANDLER_FAILED", [denied.receipt]]);
  assert.equal(await (await post(MADE)).text(), "made");
  const lines = logged.mock.calls.map((call) => call.arguments.join());
  assert.equal(lines.length, 2);
  for (const line of lines)
    assert.match(line, /onReceipt threw RangeError for request [0-9a-f]{64}$/);
  await invalidInput(
    () => client.sealedFetch("read", { onReceipt }),
    "invalid_input",
    /needs `receipt`/,
  );
});

it("tells `onReceipt` though the reader leaves at the last byte, and hangs up before that", async () => {
  const told = [];
  const readOnce = async (app) => {
    const send = gatewayFor(app).client.sealedFetch("read", {
      receipt: true,
      onReceipt: (it) => told.push(it),
    });
    for await (const _ of (await send("/")).body) break;
  };
  await readOnce(MADE);
  assert.equal(told.length, 1);
  const endless = endlessBody(utf8("more"));
  await readOnce({ fetch: () => new Response(endless.stream) });
  await endless.closed;
  assert.equal(told.length, 1);
});

it("leaves salts out one by one, and prints neither them nor the head", async () => {
  const { receipt } = reply;
  const fewer = Receipt.fromJson(receipt.withoutSalts("payload", "body").toJson());
  assert.deepEqual(
    [receipt.salts, fewer.salts, fewer.withoutSalts().salts],
    [["payload", "output", "body"], ["output"], []],
  );
  assert.deepEqual((await audit(fewer, trust, { output: reply.output })).checked, ["output"]);
  await fails(audit(fewer, trust, { payload: "pay 5" }), "content");
  await invalidInput(() => receipt.withoutSalts("paylaod"), "invalid_input");

  const { salts, proof } = JSON.parse(receipt.toJson());
  const shown = [reply, receipt]
    .map((it) => inspect(it, { showHidden: true, getters: true, depth: 9 }) + JSON.stringify(it))
    .join();
  assert.ok(shown.includes(receipt.requestSha256));
  for (const hidden of [...Object.values(salts), proof, "delegation_chain"])
    assert.ok(!shown.includes(hidden), hidden);
});

it("reads a file's text as it reads its bytes, up to the size limit", async () => {
  const json = reply.receipt.toJson();
  const saved = (length) => `\ufeff${json.padEnd(length - 3)}`;
  for (const form of [String, utf8]) {
    assert.equal((await audit(form(saved(MAX_MESSAGE_BYTES)), trust)).outcome, "accepted");
    for (const bad of [saved(MAX_MESSAGE_BYTES + 1), saved(8 << 20), ""]) {
      await fails(audit(form(bad), trust), "format");
      await invalidInput(() => Receipt.fromJson(form(bad)), "invalid_input");
    }
  }
  await fails(audit(json.replace("read", "\ud800"), trust), "format");
  await invalidInput(() => audit(JSON.parse(json), trust), "invalid_input", /text/);
  await invalidInput(() => audit(json, trust, { ouptut: "" }), "invalid_input", /"ouptut"/);
  await invalidInput(() => audit(json, trust, { output: { pay: 5 } }), "invalid_input", /output/);
});

it("passes on a stream's own error, and closes every stream however it ends", async () => {
  const [payload, output] = [createReadStream("no such file"), endlessBody(utf8("more"))];
  await assert.rejects(audit(reply.receipt, trust, { payload, output: output.stream }), {
    code: "ENOENT",
  });
  await output.closed;
  const unread = createReadStream(new URL(import.meta.url));
  await fails(audit("{}", trust, { payload: unread }), "format");
  assert.ok(unread.destroyed);
  const locked = new ReadableStream();
  locked.getReader();
  for (const flaw of [{ payload: locked }, { output: locked }, { misspelt: true }]) {
    const request = createReadStream(new URL(import.meta.url));
    await assert.rejects(audit(reply.receipt, trust, { request, ...flaw }));
    assert.ok(request.destroyed);
  }
});

it("ends a response only once an async `onReceipt` has the agent's copy", async () => {
  const copies = [];
  const onReceipt = async (receipt) => {
    await new Promise((resolve) => setTimeout(resolve, 50));
    copies.push(receipt.requestSha256);
  };
  const { client } = agentFor(handler, { onReceipt });
  assert.deepEqual([(await client.sendSealedTask("read", PAYING)).requestSha256], copies);
});
