// Whole calls through the base entry point.

import assert from "node:assert/strict";
import { it } from "node:test";
import {
  type Accepted,
  type Attester,
  type CallOptions,
  type CancelOptions,
  Chain,
  Client,
  Denied,
  Identity,
  type JsonObject,
  type JsonValue,
  type LegacyReply,
  LostReply,
  MAX_MESSAGE_BYTES,
  NotSent,
  type Peer,
  type SendOptions,
  type Transport,
  Trust,
} from "ca2a-response";
import {
  client,
  ended,
  env,
  forward,
  holder,
  identity,
  notSent,
  parse,
  pinned,
  same,
  seen,
  thrown,
  untyped,
  utf8,
} from "./support.js";
import * as known from "./unions.js";

const attester: Attester = () => ({
  platform: "tpm",
  claimedMeasurement: "the caller's",
  rawEvidence: utf8("quote"),
});

const EVERY_OPTION: SendOptions = {
  payload: utf8("hello"),
  recordId: "record",
  parentRecordHash: "ab".repeat(32),
  messageFields: { contextId: "context" },
  attester,
  timeoutMs: 300_000,
  signal: new AbortController().signal,
  onCancel: () => assert.fail("nothing was cancelled"),
};

const ALL_SEEN = {
  payload: "hello",
  record_id: "record",
  parent_record_hash: "ab".repeat(32),
  context_id: "context",
  caller_measurement: "the caller's",
};

it("sends a task with every option", async () => {
  const reply: Accepted = await client().sendTask("read", EVERY_OPTION);
  const { outcome, assurance, measurement, peerKey, requestSha256, body } = reply;
  same(seen(reply), ALL_SEEN);
  same([known.outcome(outcome), known.assurance(assurance)], ["accepted", "pinned"]);
  same<string | null>(measurement, null);
  same<string>(peerKey, env("AGENT_KEY"));
  assert.match(requestSha256, /^[0-9a-f]{64}$/);
  same<JsonObject>(body, parse(reply.bodyBytes));
  const logged = { outcome, assurance, measurement, peerKey, requestSha256, body };
  for (const [name, value] of Object.entries(logged)) same(reply.toJSON()[name], value);
});

it("takes each form of its arguments", async () => {
  const byUrl = new Client(new URL(env("AGENT_URL")), identity, { trust: Trust.unattested() });
  const bare = await byUrl.sendTask("read");
  same([known.assurance(bare.assurance), seen(bare).payload], ["none", null]);
  for (const payload of ["hello", utf8("hello").buffer, Buffer.from("hello")]) {
    const messageFields = utf8('{"contextId": "context"}');
    const reply = await byUrl.sendTask("read", { payload, messageFields, parentRecordHash: null });
    same([seen(reply).payload, seen(reply).context_id], ["hello", "context"]);
  }
});

it("sends a legacy task", async () => {
  const reply: LegacyReply = await client().sendLegacyTask("read", EVERY_OPTION);
  same<number>(reply.unverifiedStatus, 200);
  same<JsonValue | undefined>(reply.unverifiedBody.readable_data, ALL_SEEN);
  same<JsonObject>(reply.unverifiedBody, parse(reply.unverifiedBodyBytes));
  same((await client().sendLegacyTask("refuse")).unverifiedStatus, 409);
});

it("reuses an appraisal after connect", async () => {
  const methods: string[] = [];
  const transport: Transport = (request) => {
    methods.push(known.method(request.method));
    return forward(request);
  };
  const connected = client({ transport, peerMaxAgeMs: 300_000 });
  const options: CallOptions = { timeoutMs: 300_000, signal: undefined, onCancel: undefined };
  const peer: Peer = await connected.connect(options);
  same([peer.publicKey, peer.assurance, peer.measurement], [env("AGENT_KEY"), "pinned", null]);
  await connected.sendTask("read");
  await connected.sendTask("read");
  await connected.connect();
  same(methods, ["GET", "POST", "POST", "GET"]);
});

it("throws the handler's denial", async () => {
  await assert.rejects(client().sendTask("refuse"), Denied);
  const denied = await thrown(Denied, () => client().sendTask("refuse"));
  ended(denied, "denied", "unknown");
  same<number>(denied.status, 409);
  same<string | null>(denied.code, "BUSY");
  same<string[]>([denied.name, denied.message], ["Denied", "try later"]);
  same<JsonValue>(denied.detail, { retry: 3 });
  same([known.stage(denied.stage), known.assurance(denied.assurance)], ["handler", "pinned"]);
  same<string | null>(denied.measurement, null);
  same<string>(denied.peerKey, env("AGENT_KEY"));
  assert.match(denied.requestSha256, /^[0-9a-f]{64}$/);
  same<JsonObject>(denied.body, parse(denied.bodyBytes));
});

it("says where an earlier denial stopped", async () => {
  const unserved = await thrown(Denied, () => client().sendTask("write"));
  ended(unserved, "denied", "not_started");
  same(known.stage(unserved.stage), "admission");

  const selfMade = await Chain.issue(holder, { subject: holder.publicKey, scope: ["read"] });
  const stranger = new Client(env("AGENT_URL"), new Identity(selfMade, holder), { trust: pinned });
  const untrusted = await thrown(Denied, () => stranger.sendTask("read"));
  ended(untrusted, "denied", "unknown");
  same(known.stage(untrusted.stage), "authentication");
});

it("rejects with the signal's reason, and hands over the outcome", async () => {
  for (const [method, Outcome] of [
    ["GET", NotSent],
    ["POST", LostReply],
  ] as const) {
    const [controller, reason] = [new AbortController(), new Error("enough")];
    const outcomes: (NotSent | LostReply)[] = [];
    const transport: Transport = (request) => {
      if (request.method !== method) return forward(request);
      controller.abort(reason);
      return new Promise(() => {});
    };
    const options: CancelOptions = { signal: controller.signal, onCancel: (o) => outcomes.push(o) };
    assert.equal(
      await thrown(Error, () => client({ transport }).sendTask("read", options)),
      reason,
    );
    same(
      outcomes.map((o) => [o instanceof Outcome, o.reason]),
      [[true, "cancelled"]],
    );
  }
});

it("refuses a client's bad arguments", async () => {
  await notSent("invalid_url", () => client({}, "ftp://127.0.0.1"));
  await notSent("invalid_url", () => client({}, untyped(7)));
  await notSent(
    "invalid_input",
    () => new Client(env("AGENT_URL"), untyped({}), { trust: pinned }),
  );
  const mistakes = [
    { trust: undefined },
    { headers: { "a b": "c" } },
    { headers: { a: 1 } },
    { headers: "a: b" },
    { transport: "http" },
    { transport: forward, proxy: env("CLOSED_URL") },
    { caRoots: "not PEM" },
    { peerMaxAgeMs: 300_001 },
    { peerMaxAge: 1 },
  ];
  for (const options of mistakes) await notSent("invalid_input", () => client(untyped(options)));
});

it("refuses a task's bad arguments", async () => {
  const send = (options: object) => () => client().sendTask("read", options);
  const mistakes = [
    { payload: 7 },
    { recordId: 7 },
    { recordId: "\ud800" },
    { parentRecordHash: 7 },
    { attester: "tpm" },
    { timeoutMs: 0 },
    { timeoutMs: 300_001 },
    { timeoutMs: "1000" },
    { timeout: 1000 },
    { signal: "stop" },
    { onCancel: "log" },
  ];
  for (const options of mistakes) await notSent("invalid_input", send(options));
  await notSent("invalid_input", () => client().sendTask(""));
  await notSent("invalid_input", () => client().sendTask(untyped(7)));
  await notSent("invalid_input", () => client().connect({ timeoutMs: Number.NaN }));
  await notSent("invalid_json", send({ messageFields: { score: 0.5 } }));
  await notSent("invalid_json", send({ messageFields: { score: undefined } }));
  same<number>(MAX_MESSAGE_BYTES, 1_048_576);
  await notSent("too_large", send({ payload: new Uint8Array(MAX_MESSAGE_BYTES) }));
});
