// The client's options and the host's functions. The scenarios cover what a network can do.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { getEventListeners } from "node:events";
import { it } from "node:test";
import * as lib from "ca2a-response";
import {
  agentKey,
  chain,
  clientOver,
  failure,
  holder,
  identity,
  invalidInput,
  memoryAgent,
  notSent,
  offerFor,
  pinned,
  root,
} from "./support/fixtures.js";

const never = () => new Promise(() => {});
const signingWith = (sign) => new lib.Identity(chain, { publicKey: holder.publicKey, sign });
const TPM = { platform: "tpm", measurement: "claimed", raw_evidence: "AQID" };

it("refuses bad settings by name", async () => {
  const client = (url, options) => () =>
    new lib.Client(url, identity, { trust: pinned, ...options });
  await invalidInput(() => new lib.Client("http://a", identity), "invalid_input", /trust/);
  await invalidInput(() => new lib.Client("http://a", chain, { trust: pinned }), "invalid_input");
  await invalidInput(client("ftp://a"), "invalid_url");
  await invalidInput(client(undefined), "invalid_url");
  await invalidInput(
    client("http://a", { headers: { A: "b\r\nC: d" } }),
    "invalid_input",
    /header A/,
  );
  await invalidInput(client("http://a", { headers: { A: undefined } }), "invalid_input", /value/);
  await invalidInput(client("http://a", { peerMaxAgeMs: 300_001 }), "invalid_input", /age/);
  await invalidInput(client("http://a", { caRoots: "ca.pem" }), "invalid_input", /PEM/);
  await invalidInput(client("http://a", { proxy: "socks5://a" }), "invalid_url", /proxy/);
  await invalidInput(client("http://a", { proxy: "http://a", transport: never }), "invalid_input");
});

it("refuses a bad task before it touches the network", async () => {
  const agent = memoryAgent();
  const send = (options) => () => clientOver(agent).sendTask("read", options);
  for (const timeoutMs of [0, -1, Number.NaN, Infinity, 300_001, "1000", null]) {
    await notSent(send({ timeoutMs }), "invalid_input", /timeout/);
  }
  await notSent(send({ timeout: 5 }), "invalid_input", /"timeout" is not one of/);
  await notSent(send({ recordId: "\ud800" }), "invalid_input", /lone surrogate/);
  await notSent(send({ payload: "\ud800" }), "invalid_input", /lone surrogate/);
  await notSent(send({ payload: { a: 1 } }), "invalid_input", /payload/);
  await notSent(send({ payload: new Uint8Array(800_000) }), "too_large");
  await notSent(send({ messageFields: { parts: [undefined] } }), "invalid_json", /parts\[0\]/);
  await notSent(send({ signal: new AbortController() }), "invalid_input", /AbortSignal/);
  await notSent(() => clientOver(agent).sendTask(""), "invalid_input");
  assert.deepEqual(agent.requests, []);
});

it("sends the headers and the task's fields", async () => {
  const agent = memoryAgent();
  const client = clientOver(agent, { headers: new Headers({ Authorization: "Bearer t" }) });
  await client.sendTask("read", { parentRecordHash: "parent", messageFields: { parts: [1] } });
  const { headers, body } = agent.requests[1];
  assert.deepEqual(headers[0], ["authorization", "Bearer t"]);
  const { parts, metadata } = agentKey.receive(body).unverifiedMessage;
  assert.deepEqual(parts, [1]);
  assert.ok(Object.values(metadata).includes("parent"));
});

it("reuses an appraisal only after connect", async () => {
  const agent = memoryAgent();
  const client = clientOver(agent);
  await client.sendTask("read");
  assert.equal((await client.connect()).assurance, "pinned");
  await Promise.all([client.sendTask("read"), client.sendTask("read")]);
  assert.deepEqual(agent.methods(), ["GET", "POST", "GET", "POST", "POST"]);
});

it("takes a transport's failure as lost unless it says that nothing left", async () => {
  const agent = memoryAgent();
  const outcomeOf = (post) =>
    failure(() => clientOver((r) => (r.body ? post() : agent(r))).sendTask("read"));
  const lost = await outcomeOf(() => Promise.reject(new Error("the peer's words")));
  assert.equal(lost.name, "LostReply");
  assert.equal(lost.reason, "connection_lost");
  assert.ok(!("cause" in lost));
  assert.equal((await outcomeOf(() => ({ status: 200, body: "text" }))).outcome, "lost");
  assert.equal((await outcomeOf(() => undefined)).outcome, "lost");
  const unsent = await outcomeOf(() => Promise.reject(new lib.ConnectFailed()));
  assert.equal(unsent.outcome, "not_sent");
  assert.ok(!("cause" in unsent));
});

it("bounds every function of the host with the deadline", async () => {
  const timeoutMs = 200;
  const verifying = { trust: lib.Trust.verifier(never) };
  const calls = [
    () => clientOver(never).sendTask("read", { timeoutMs }),
    () => clientOver(memoryAgent(TPM), verifying).sendTask("read", { timeoutMs }),
    () => clientOver(memoryAgent()).sendTask("read", { timeoutMs, attester: never }),
    () => clientOver(memoryAgent(), {}, signingWith(never)).sendTask("read", { timeoutMs }),
  ];
  await Promise.all(calls.map((call) => notSent(call, "timeout")));
});

it("cancels with the signal's reason, after it has reported the outcome", async () => {
  const agent = memoryAgent();
  const controller = new AbortController();
  const outcomes = [];
  let posted;
  const client = clientOver((request) => {
    if (!request.body) return agent(request);
    posted = request;
    controller.abort("stop");
    return never();
  });
  const options = { signal: controller.signal, onCancel: (outcome) => outcomes.push(outcome) };
  assert.equal(await failure(() => client.sendTask("read", options)), "stop");
  assert.equal(await failure(() => client.sendTask("read", options)), "stop");
  const seen = outcomes.map(({ outcome, reason }) => `${outcome} ${reason}`);
  assert.deepEqual(seen, ["lost cancelled", "not_sent cancelled"]);
  assert.deepEqual(agent.methods(), ["GET"]);
  assert.ok(posted.signal.aborted);
  assert.deepEqual(getEventListeners(controller.signal, "abort"), []);
});

it("gives a verifier the offer, and takes nothing but a measurement from it", async () => {
  const call = (verify) =>
    clientOver(memoryAgent(TPM), { trust: lib.Trust.verifier(verify) }).sendTask("read");
  const reply = await call(async ({ binding, evidence }) => {
    const prefix = "ca2a-tpm-v1|";
    const preimage = `${prefix}\0\0\0\x40${agentKey.publicKey}\0\0\0\x20${binding.nonce}`;
    assert.deepEqual(
      Buffer.from(binding.digest("tpm")),
      createHash("sha256").update(preimage).digest(),
    );
    assert.deepEqual([...evidence.rawEvidence], [1, 2, 3]);
    return "verified";
  });
  assert.deepEqual([reply.assurance, reply.measurement], ["hardware", "verified"]);
  for (const result of [true, "", undefined, {}]) {
    await notSent(() => call(() => result), "appraisal_failed");
  }
  const refused = await notSent(() => call(() => Promise.reject("no")), "appraisal_failed");
  assert.equal(refused.cause, "no");
});

it("asks an identity function at each call, and signs each call as its own identity", async () => {
  const agent = memoryAgent();
  const signers = [];
  const renew = async () => {
    const key = lib.SigningKey.generate();
    const sign = (bytes) => {
      signers.push(key.publicKey);
      return key.sign(bytes);
    };
    const renewed = await lib.Chain.issue(root, { subject: key.publicKey, scope: ["read"] });
    return new lib.Identity(renewed, { publicKey: key.publicKey, sign });
  };
  const client = clientOver(agent, {}, renew);
  const replies = await Promise.all([1, 2, 3].map(() => client.sendTask("read")));
  assert.ok(replies.every((reply) => reply.outcome === "accepted"));
  assert.equal(new Set(signers).size, 3);
});

it("sends nothing when the identity function fails or hangs", async () => {
  const call = (renew, options) => clientOver(memoryAgent(), {}, renew).sendTask("read", options);
  await notSent(() => call(() => chain), "identity_failed");
  assert.equal(
    (await notSent(() => call(() => Promise.reject("no")), "identity_failed")).cause,
    "no",
  );
  let given;
  const hang = ({ signal }) => {
    given = signal;
    return new Promise(() => {});
  };
  await notSent(() => call(hang, { timeoutMs: 200 }), "timeout");
  assert.ok(given.aborted);
});

it("sends nothing when the signer or the attester fails", async () => {
  const agent = memoryAgent();
  for (const sign of [(bytes) => root.sign(bytes), () => "text", () => Promise.reject("no")]) {
    await notSent(() => clientOver(agent, {}, signingWith(sign)).sendTask("read"), "signer_failed");
  }
  await notSent(
    () => clientOver(agent).sendTask("read", { attester: () => ({}) }),
    "attester_failed",
  );
  assert.ok(!agent.methods().includes("POST"));
});

it("finishes a handshake once, and lets its peer expire", async (t) => {
  const handshake = new lib.Handshake(pinned, { maxAgeMs: 200_000 });
  const offer = offerFor(handshake.path);
  const peer = await handshake.finish(200, offer);
  await notSent(() => handshake.finish(200, offer), "already_used", /already/);
  await notSent(() => new lib.Handshake(pinned).finish(200, offer), "invalid_offer", /nonce/);

  const message = await identity.buildMessage(peer, "read");
  const later = Date.now() + 201_000;
  t.mock.method(Date, "now", () => later);
  await notSent(() => new lib.PendingResponse(peer, message), "peer_expired");
});

it("carries a vouched-for measurement to the outcome", async () => {
  const peer = lib.danger.vouchForPeer(agentKey.publicKey, { measurement: "m", challenge: "c" });
  const pending = new lib.PendingResponse(peer, await identity.buildMessage(peer, "read"));
  const { status, bytes } = agentKey.receive(pending.requestBytes).accept({ accepted: true });
  assert.deepEqual(JSON.parse(JSON.stringify(pending.verify(status, bytes))), {
    outcome: "accepted",
    assurance: "hardware",
    measurement: "m",
    peerKey: agentKey.publicKey,
    requestSha256: pending.requestSha256,
    body: { accepted: true },
  });
});
