// Acting for a user: grants, and an identity for one call.

import assert from "node:assert/strict";
import { it } from "node:test";
import { inspect } from "node:util";
import {
  ChannelKey,
  Client,
  Identity,
  MemoryStore,
  Readable,
  revocation,
  Sealed,
  SigningKey,
  Trust,
  taskOf,
  webCryptoSigner,
} from "ca2a-response/callee";
import { lineage } from "ca2a-response/receipts";
import { verdictOf } from "./support/deliveries.js";
import { chain, holder, identity, invalidInput, notSent, root } from "./support/fixtures.js";
import { agentFor, audit, gatewayFor, newUser, pinOf } from "./support/receipts.js";
import { clientAt, collect, gate, transportTo } from "./support/sealed.js";

const [first, second] = [await newUser(), await newUser()];
const GRANTING = { grant: ["read"], receipt: true };

const whoAsked = ({ user, subject, parentRequestSha256, parentRecordHash }) => ({
  user,
  subject,
  parentRequestSha256,
  parentRecordHash,
});
const specialist = (settings) => agentFor((task) => new Readable(whoAsked(task)), settings);

/** The task that an agent's handler got from a call with these options. */
async function taskFrom(options, settings) {
  let task;
  const { client } = agentFor((given) => {
    task = given;
  }, settings);
  await client.sendSealedTask("read", options);
  return task;
}

/** Resolves for each of two requests once both are under way. */
function meeting() {
  const { open, opened } = gate();
  let count = 0;
  return () => {
    if (++count === 2) open();
    return opened;
  };
}

it("lets a handler call onward for two users at once, on one shared client", async () => {
  const [records, onward, bothArrived] = [[], new Map(), meeting()];
  const next = specialist({ onOutcome: (record) => records.push(record) });
  const orchestrator = agentFor(async ({ user, identity }) => {
    await bothArrived();
    onward.set(user, await next.shared.sendSealedTask("read", { identity, receipt: true }));
  });
  const users = [first, second];
  const ask = ({ identity }) =>
    orchestrator.shared.sendSealedTask("read", { ...GRANTING, identity });
  const replies = await Promise.all(users.map(ask));

  for (const [at, { key }] of users.entries()) {
    assert.deepEqual(onward.get(key).body.readable_data, {
      user: key,
      subject: orchestrator.callee.signer,
      parentRequestSha256: replies[at].requestSha256,
      parentRecordHash: replies[at].body.record.record_hash,
    });
    const record = records.find(({ user }) => user === key);
    assert.equal(record.parentRequestSha256, replies[at].requestSha256);
    assert.match(record.credentialId, /^ca2a-grant:/);
  }
  const trust = pinOf(orchestrator.callee, next.callee);
  const calls = [...replies, onward.get(second.key), onward.get(first.key)];
  const facts = await Promise.all(calls.map(({ receipt }) => audit(receipt, trust)));
  assert.deepEqual(lineage(facts), [null, null, 1, 0]);
  assert.deepEqual(lineage([facts[0], facts[2]]), [null, "unproven"]);
  await invalidInput(() => lineage([{ ...facts[0] }]), "invalid_input", /Facts/);
});

it("lets a gateway's app call onward for two users at once, with one `fetch`", async () => {
  const [screened, records, bothArrived] = [[], [], meeting()];
  const whoami = { fetch: (request) => new Response(taskOf(request).user, { status: 202 }) };
  const next = gatewayFor(whoami, {
    furtherCapability: ({ user }) => void screened.push(user),
    onOutcome: (record) => records.push([record.httpMethod, record.httpStatus]),
  });
  const onward = next.client.sealedFetch("read");
  const app = async (request) => {
    await bothArrived();
    return onward("/", { method: "POST", identity: taskOf(request).identity });
  };
  const { shared } = gatewayFor({ fetch: app });
  const responses = await Promise.all([
    shared.sealedFetch("read", { identity: first.identity, grant: ["read"] })("/"),
    shared.sealedFetch("read", { identity: first.identity })("/", {
      identity: second.identity,
      grant: ["read"],
    }),
  ]);
  assert.deepEqual(await Promise.all(responses.map((it) => it.text())), [first.key, second.key]);
  assert.deepEqual(new Set(screened), new Set([first.key, second.key]));
  assert.deepEqual(records, Array(2).fill(["POST", 202]));
  assert.equal(await (await onward("/")).text(), holder.publicKey);
});

it("reads a call's arguments at once, so that they can be used again for another user", async () => {
  const whoSaid = async (request) => Response.json([taskOf(request).user, await request.text()]);
  const send = gatewayFor({ fetch: whoSaid }).shared.sealedFetch("read");
  const { shared } = agentFor(({ user, payload }) => new Sealed(`${user} ${payload}`));
  const [init, options] = [{ method: "POST" }, { payload: new Uint8Array(1) }];
  const calls = [first, second].map(({ identity }, at) => {
    Object.assign(init, { identity, body: `${at}` });
    Object.assign(options, { identity }).payload.fill(at);
    return [send("/", init), shared.streamSealedTask("read", options)];
  });
  for (const [at, { key }] of [first, second].entries()) {
    const [response, stream] = calls[at];
    assert.deepEqual(await (await response).json(), [key, `${at}`]);
    assert.deepEqual(await collect(stream), { items: [`${key} ${at}`] });
  }
});

it("grants what was listed when a request was made", async () => {
  const scopeOf = (request) => Response.json(taskOf(request).identity.chain.leaf.scope);
  const send = gatewayFor({ fetch: scopeOf }).shared.sealedFetch("read");
  const grant = ["read"];
  const response = send("/", { identity: first.identity, grant });
  grant.push("write");
  assert.deepEqual(await (await response).json(), ["read"]);
});

it("serves a gateway's only user through another agent, and no other user", async () => {
  const { shared } = gatewayFor(
    { fetch: () => new Response() },
    { manyUsers: false, user: first.key },
  );
  const channelKey = ChannelKey.generate();
  const settings = { channelKey, challengeSecret: "s".repeat(32), store: new MemoryStore() };
  const statusFor = async ({ identity }) => {
    const task = await taskFrom({ identity, grant: ["read"] }, settings);
    assert.equal(task.identity.chain.leaf.subject, channelKey.signer);
    return (
      await shared
        .sealedFetch("read")("/", { identity: task.identity })
        .catch((error) => error)
    ).status;
  };
  assert.deepEqual([await statusFor(first), await statusFor(second)], [200, 403]);
});

it("refuses a null or undefined identity, and never falls back to the client's own", async () => {
  let runs = 0;
  const { client } = agentFor(() => void runs++, { legacy: true });
  const app = gatewayFor({ fetch: () => new Response(`${runs++}`) }).client;
  const calls = [
    (options) => client.sendTask("read", options),
    (options) => client.sendLegacyTask("read", options),
    (options) => client.sendSealedTask("read", options),
    (options) => client.streamSealedTask("read", options)[Symbol.asyncIterator]().next(),
    async (options) => (await app.sealedFetch("read", options)("/")).text(),
    async (options) => (await app.sealedFetch("read", { identity })("/", options)).text(),
  ];
  for (const call of calls) {
    await notSent(() => call({ identity: null }), "invalid_input", /is null.*grant/);
    await notSent(() => call({ identity: undefined }), "invalid_input", /is undefined/);
    await notSent(() => call({ identity: chain }), "invalid_input", /an Identity/);
    await call({ identity: first.identity });
  }
  assert.equal(runs, calls.length);
  assert.equal((await taskFrom({})).identity, null);
});

it("sends nothing without an identity from a client that has none", async () => {
  await notSent(() => specialist().shared.sendTask("read"), "identity_failed", /client has none/);
  const trust = Trust.unattested();
  await invalidInput(
    () => new Client("http://agent.invalid", undefined, { trust }),
    "invalid_input",
  );
});

it("signs a grant and its call with the call's own WebCrypto key", async () => {
  const pair = await crypto.subtle.generateKey("Ed25519", false, ["sign", "verify"]);
  const user = await newUser(await webCryptoSigner(pair));
  const task = await taskFrom({ identity: user.identity, grant: new Set(["read"]) });
  const reply = await specialist().shared.sendSealedTask("read", { identity: task.identity });
  assert.equal(reply.body.readable_data.user, user.key);
});

it("keeps the user through a further grant, and not in a base call", async () => {
  const { identity } = await taskFrom({ grant: ["read", "write"] });
  const further = await taskFrom({ identity, grant: ["read"] });
  const { shared } = specialist();
  const userOf = async (method) =>
    (await shared[method]("read", { identity: further.identity })).body.readable_data.user;
  assert.equal(await userOf("sendSealedTask"), holder.publicKey);
  assert.equal(await userOf("sendTask"), further.identity.chain.leaf.subject);
});

it("does not let a grant be widened", async () => {
  const { identity } = await taskFrom({ grant: ["read"] });
  const { shared } = specialist();
  const send = (capability, grant) => shared.sendSealedTask(capability, { identity, grant });
  assert.equal(await verdictOf(send("read", ["read"])), "accepted");
  assert.equal(await verdictOf(send("write")), "SCOPE_NOT_PERMITTED admission not_started");
  await notSent(() => send("read", ["read", "write"]), "invalid_chain", /write/);
});

it("does not let a grant be outlived, or passed on for longer", async (t) => {
  let now = Date.now();
  t.mock.method(Date, "now", () => now);
  const { identity } = await taskFrom({ grant: ["read"], grantLifetimeMs: 10_000 });
  assert.equal(identity.chain.leaf.not_after, Math.floor(now / 1000) + 10);
  const further = await taskFrom({ identity, grant: ["read"], grantLifetimeMs: 3_600_000 });
  const verdicts = () =>
    Promise.all(
      [identity, further.identity].map((identity) =>
        verdictOf(specialist().shared.sendSealedTask("read", { identity })),
      ),
    );
  assert.deepEqual(await verdicts(), ["accepted", "accepted"]);
  now += 12_000;
  assert.deepEqual(await verdicts(), Array(2).fill("CREDENTIAL_EXPIRED authentication unknown"));
});

it("does not let another agent use a grant", async () => {
  const { identity } = await taskFrom({ grant: ["read"] });
  const other = SigningKey.generate();
  await invalidInput(() => new Identity(identity.chain, other), "key_mismatch");
  const claimant = { publicKey: identity.chain.leaf.subject, sign: (bytes) => other.sign(bytes) };
  const send = (identity) => specialist().shared.sendSealedTask("read", { identity });
  await notSent(() => send(new Identity(identity.chain, claimant)), "signer_failed");
  assert.equal(await verdictOf(send(identity)), "accepted");
});

it("stops onward calls once the user's credential is revoked", async () => {
  const { identity } = await taskFrom({ grant: ["read"] });
  const { callee, shared } = specialist();
  const send = () => verdictOf(shared.sendSealedTask("read", { identity }));
  assert.equal(await send(), "accepted");
  callee.updateRevocations(revocation.Snapshot.of([await revocation.revoke(chain, root)]).toJson());
  assert.match(await send(), /^CREDENTIAL_REVOKED/);
});

it("gives a handler the identity's chain, and no way to its key or to a signature", async () => {
  const task = await taskFrom({ grant: ["read"] });
  assert.deepEqual(Reflect.ownKeys(task.identity), ["chain"]);
  assert.deepEqual(Reflect.ownKeys(Identity.prototype), ["constructor", "buildMessage"]);
  const shown = inspect(task, { showHidden: true, getters: true, depth: 9 });
  assert.match(shown, /ca2a-grant:/);
  assert.doesNotMatch(shown, /secret|Uint8Array|\bsign:/);
  const to = { subject: root.publicKey, scope: ["read"] };
  await invalidInput(() => task.identity.chain.extend(task.identity, to), "invalid_key");
});

it("names what is wrong with a grant, and sends nothing", async () => {
  const { callee, client } = agentFor(() => new Sealed("ran"));
  const send = (options) => () => client.sendSealedTask("read", options);
  await notSent(send({ grant: "read" }), "invalid_input", /array of strings/);
  await notSent(send({ grant: [] }), "invalid_input", /needs a capability/);
  await notSent(send({ grantLifetimeMs: 1000 }), "invalid_input", /needs a grant/);
  for (const grantLifetimeMs of [0, -1, Number.NaN, "1000"]) {
    await notSent(send({ grant: ["read"], grantLifetimeMs }), "invalid_input", /lifetime/);
  }
  await notSent(send({ receipt: "yes" }), "invalid_input", /true or false/);
  await notSent(() => client.sendTask("read", { grant: ["read"] }), "invalid_input", /"grant"/);
  const unattested = clientAt("http://agent.invalid", transportTo(callee));
  await notSent(() => unattested.sendSealedTask("read", { grant: ["read"] }), "invalid_policy");
  assert.deepEqual(await collect(client.streamSealedTask("read", GRANTING)), { items: ["ran"] });
});
