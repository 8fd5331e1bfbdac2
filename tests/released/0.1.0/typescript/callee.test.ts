// What a callee's handler and policy see and say, and whom it admits.

import assert from "node:assert/strict";
import { it } from "node:test";
import {
  type Callee,
  type CalleeOptions,
  ChannelKey,
  Client,
  Denied,
  Evidence,
  fetchTransport,
  type Handler,
  Identity,
  InvalidConfiguration,
  type JsonObject,
  MemoryStore,
  type Policy,
  Readable,
  ReadableDenial,
  type SendOptions,
  Task,
  TaskRequest,
  Trust,
} from "ca2a-response/callee";
import { agent } from "./hosting.js";
import {
  type Bytes,
  chain,
  env,
  holder,
  identity,
  root,
  same,
  thrown,
  untyped,
  utf8,
} from "./support.js";
import * as known from "./unions.js";

function clientOf(callee: Callee, trust = Trust.pinnedKey(callee.publicKey), as = identity) {
  const transport = fetchTransport((url, init) => callee.fetch(new Request(url, init)));
  return new Client(env("CLOSED_URL"), as, { trust, transport });
}

async function denial(callee: Callee, options?: SendOptions) {
  const denied = await thrown(Denied, () => clientOf(callee).sendTask("read", options));
  return [denied.status, denied.code, known.stage(denied.stage)];
}

it("shows the policy the request, and the handler the task", async () => {
  const shown: TaskRequest[] = [];
  const policy: Policy = async (request) => {
    shown.push(request);
    return new Set(["read", "other"]);
  };
  const handler: Handler = async (task) => {
    shown.push(task);
    return new Readable({ answer: 42 });
  };
  const reply = await clientOf(agent({ policy }, handler)).sendTask("read", {
    payload: "hello",
    recordId: "record",
    parentRecordHash: "ab".repeat(32),
    messageFields: { contextId: "context" },
  });
  same(reply.body.readable_data, { answer: 42 });
  same<unknown>(new Readable(42).data, 42);

  const [request, task] = shown;
  assert.ok(request instanceof TaskRequest && task instanceof Task);
  for (const each of [request, task]) {
    same<string[]>(
      [each.capability, each.subject, each.recordId, each.chain.toJson()],
      ["read", holder.publicKey, "record", chain.toJson()],
    );
    same<(string | null)[]>(
      [each.parentRecordHash, each.callerMeasurement],
      ["ab".repeat(32), null],
    );
    same(known.callerAttestation(each.callerAttestation), "not_offered");
  }
  same<readonly string[]>(task.effectiveScope, ["read"]);
  same<string>(task.recordHash, `${(reply.body.record as JsonObject).record_hash}`);
  same<Bytes | null>(task.payload, utf8("hello"));
  same(task.unverifiedMessage.contextId, "context");
});

it("passes on a readable denial", async () => {
  const refusal = new ReadableDenial(403, "REVOKED", "no more", { since: 1 });
  const refuse = () => Promise.reject(refusal);
  same(await denial(agent({ policy: refuse })), [403, "REVOKED", "admission"]);
  same(await denial(agent({}, refuse)), [403, "REVOKED", "handler"]);
  const { message, detail } = await thrown(Denied, () =>
    clientOf(agent({}, refuse)).sendTask("read"),
  );
  same<unknown>([message, detail], [refusal.message, refusal.detail]);
});

it("tells onError, and not the caller, of a failure or a result of the wrong type", async () => {
  const errors: unknown[] = [];
  const onError = (error: unknown) => errors.push(error);
  const cause = new RangeError("a bug");
  const handlers: Handler[] = [
    () => Promise.reject(cause),
    () => untyped({ data: 1 }),
    () => new Readable(() => {}),
  ];
  for (const handler of handlers) {
    same(await denial(agent({ onError }, handler)), [500, "HANDLER_FAILED", "handler"]);
  }
  same(
    errors.map((error) => (error as Error).name),
    ["RangeError", "TypeError", "TypeError"],
  );
  const policy: Policy = () => untyped("read");
  same(await denial(agent({ onError, policy })), [500, "POLICY_FAILED", "admission"]);
  same(errors.length, 4);
});

it("limits a chain's depth", async () => {
  const longer = await chain.extend(holder, { subject: root.publicKey, scope: ["read"] });
  const call = (maxDepth: number) =>
    clientOf(agent({ maxDepth }), Trust.unattested(), new Identity(longer, root)).sendTask("read");
  same((await call(1)).outcome, "accepted");
  same((await thrown(Denied, () => call(0))).stage, "authentication");
});

it("attests itself, and appraises its callers", async () => {
  const evidence: Evidence = {
    platform: "tpm",
    claimedMeasurement: "m",
    rawEvidence: utf8("quote"),
  };
  const believing = Trust.verifier(({ binding }) => known.role(binding.role));
  const attested = agent({ attester: () => evidence });
  same((await clientOf(attested, believing).sendTask("read")).measurement, "callee");

  const handler: Handler = (task) =>
    new Readable([known.callerAttestation(task.callerAttestation), task.callerMeasurement]);
  const requiring = (requireCallerAttestation: CalleeOptions["requireCallerAttestation"]) =>
    agent({ requireCallerAttestation, callerTrust: believing }, handler);
  const levels = [
    ["none", undefined, ["not_offered", null]],
    ["any", Evidence.softwareOnly, ["software-only", null]],
    ["hardware", () => evidence, ["hardware", "caller"]],
  ] as const;
  for (const [level, attester, expected] of levels) {
    const reply = await clientOf(requiring(level)).sendTask("read", { attester });
    same<unknown>(reply.body.readable_data, expected);
  }
  const refused = [412, "ATTESTATION_FAILED", "admission"];
  same(await denial(requiring("any")), refused);
  same(await denial(requiring("hardware"), { attester: Evidence.softwareOnly }), refused);
});

it("rotates its key, and serves calls under the old one", async () => {
  const [callee, next] = [agent(), ChannelKey.generate()];
  const [first, connected] = [callee.publicKey, clientOf(callee)];
  await connected.connect();
  callee.rotateKey(next);
  same<string>(callee.publicKey, next.publicKey);
  same((await connected.sendTask("read")).peerKey, first);
  callee.rotateKey();
  assert.notEqual(callee.publicKey, next.publicKey);
});

it("refuses settings that cannot work", () => {
  const mistakes = [
    { trustedIssuers: [] },
    { trustedIssuers: "00" },
    { capabilities: undefined },
    { capabilities: ["read"], policy: () => ["read"] },
    { policy: "allow" },
    { maxDepth: -1 },
    { attester: "tpm" },
    { requireCallerAttestation: "some" },
    { requireCallerAttestation: "hardware" },
    { callerTrust: {} },
    { channelKey: ChannelKey.generate() },
    { channelKey: "00", store: new MemoryStore() },
    { previousChannelKeys: ChannelKey.generate() },
    { challengeSecret: "short" },
    { store: {} },
    { storeCapacity: "1" },
    { challengeLifetimeMs: 0 },
    { duplicateWaitMs: -1 },
    { readTimeoutMs: 0 },
    { legacy: "yes" },
    { corsOrigins: "*" },
    { basePath: 7 },
    { onError: "log" },
    { misspelt: true },
  ];
  for (const options of mistakes) {
    assert.throws(() => agent(untyped(options)), InvalidConfiguration, JSON.stringify(options));
  }
  assert.throws(() => agent({}, untyped("handle")), InvalidConfiguration);
});
