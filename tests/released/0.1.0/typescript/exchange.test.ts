// The parts of a call, for an application that does its own HTTP.

import assert from "node:assert/strict";
import { it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type Accepted,
  type CallError,
  ChannelKey,
  canonicalize,
  Denied,
  danger,
  Evidence,
  Handshake,
  InvalidJson,
  InvalidReply,
  InvalidRequest,
  type JsonObject,
  Peer,
  type PendingOptions,
  PendingResponse,
  type Reply,
  type Responder,
  type TaskOptions,
} from "ca2a-response";
import {
  appraise,
  type Bytes,
  ended,
  env,
  http,
  identity,
  lost,
  notSent,
  parse,
  pinned,
  same,
  seen,
  thrown,
  unauthenticated,
  untyped,
  utf8,
} from "./support.js";
import * as known from "./unions.js";

const key = ChannelKey.generate();
const peer: Peer = Peer.unattested(key.publicKey);

function exchange(options?: PendingOptions): [PendingResponse, Responder] {
  const pending = new PendingResponse(peer, { question: 1 }, options);
  return [pending, key.receive(pending.requestBytes)];
}

async function deliver(to: Peer, message: Bytes): Promise<Accepted> {
  const pending = new PendingResponse(to, message);
  const url = `${env("AGENT_URL")}/ca2a/task/authenticated`;
  const { status, body } = await http(url, pending.requestBytes);
  return pending.verify(status, body);
}

it("makes a call step by step, and has its copy denied", async () => {
  const handshake = new Handshake(pinned, { maxAgeMs: 300_000 });
  const { status, body } = await http(env("AGENT_URL") + handshake.path);
  const cancel = { signal: new AbortController().signal, onCancel: () => {} };
  const agent: Peer = await handshake.finish(status, body.buffer, cancel);
  await notSent("already_used", () => handshake.finish(status, body));

  const options: TaskOptions = {
    payload: "hello",
    recordId: "record",
    parentRecordHash: "ab".repeat(32),
    messageFields: { contextId: "context" },
    attester: Evidence.softwareOnly,
    ...cancel,
  };
  const message: Bytes = await identity.buildMessage(agent, "read", options);
  same(seen(await deliver(agent, message)), {
    payload: "hello",
    record_id: "record",
    parent_record_hash: "ab".repeat(32),
    context_id: "context",
    caller_measurement: null,
  });
  const copy = await thrown(Denied, () => deliver(agent, message));
  same([known.stage(copy.stage), copy.code, copy.status], ["duplicate", "REQUEST_REPLAYED", 409]);
});

it("refuses the steps' bad arguments", async () => {
  await notSent("invalid_input", () => new Handshake(untyped("pinned")));
  await notSent("invalid_input", () => new Handshake(pinned, { maxAgeMs: 0 }));
  await notSent("invalid_input", () => new Handshake(pinned).finish(200, untyped("{}")));
  await notSent("handshake_failed", () => new Handshake(pinned).finish(untyped("200"), utf8("{}")));
  await notSent("invalid_key", () => Peer.unattested("00"));
  await notSent("invalid_input", () => identity.buildMessage(untyped({}), "read"));
  const agent = await appraise(env("AGENT_URL"), pinned);
  await notSent("invalid_input", () => identity.buildMessage(agent, ""));
  await notSent("invalid_input", () => new PendingResponse(untyped({}), {}));
  await notSent("invalid_input", () => new PendingResponse(peer, {}, { timeoutMs: 300_001 }));
  await notSent("invalid_json", () => new PendingResponse(peer, { score: 0.5 }));
});

it("accepts once", async () => {
  for (const body of [{ accepted: true }, utf8('{"accepted": true}')]) {
    const [pending, responder] = exchange({ timeoutMs: 300_000 });
    same<JsonObject>(responder.unverifiedMessage, { question: 1 });
    same<Bytes>(responder.unverifiedMessageBytes, utf8('{"question":1}'));
    same<string>(responder.requestSha256, pending.requestSha256);
    const { status, bytes }: Reply = responder.accept(body);
    const accepted = pending.verify(status, bytes);
    same<Bytes>(accepted.bodyBytes, utf8('{"accepted":true}'));
    same([accepted.assurance, accepted.requestSha256], ["none", pending.requestSha256]);
    await unauthenticated("already_used", () => pending.verify(status, bytes));
  }
});

it("denies, with no stage", async () => {
  for (const error of [{ code: "NO" }, utf8('{"code": "NO"}')]) {
    const [pending, responder] = exchange();
    const { status, bytes } = responder.deny(403, error);
    const denied = await thrown(Denied, () => pending.verify(status, bytes.buffer));
    same([denied.status, denied.code, denied.message, denied.detail], [403, "NO", "", null]);
    same(known.stage(denied.stage), null);
  }
});

it("names the first check that a reply fails", async () => {
  const edits = [
    ["malformed_reply", { extra: 1 }],
    ["unknown_profile", { profile: "another" }],
    ["wrong_request", { request_sha256: "00".repeat(32) }],
    ["bad_status", { status: 403 }],
    ["bad_mac", { body: { accepted: true, extra: 1 } }],
  ] as const;
  for (const [reason, edit] of edits) {
    const [pending, responder] = exchange();
    const edited = JSON.stringify({
      ...parse(responder.accept({ accepted: true }).bytes),
      ...edit,
    });
    await unauthenticated(reason, () => pending.verify(200, utf8(edited)));
  }
});

it("is used up by a reply of the wrong type", async () => {
  const [pending, responder] = exchange();
  const { bytes } = responder.accept({ accepted: true });
  assert.throws(() => pending.verify(200, untyped("{}")), TypeError);
  await unauthenticated("already_used", () => pending.verify(200, bytes));

  const [other, answering] = exchange();
  const reply = answering.accept({ accepted: true });
  await unauthenticated("bad_status", () => other.verify(untyped("200"), reply.bytes));
});

it("expires, and can be abandoned", async () => {
  const [pending] = exchange({ timeoutMs: 1 });
  await sleep(20);
  await lost("timeout", () => pending.verify(200, utf8("{}")));

  const outcome: CallError = exchange()[0].abandon();
  ended(outcome, "lost", "unknown");
  await lost("connection_lost", () => Promise.reject(outcome));
  const unsent = exchange()[0].abandon({ nothingSent: true });
  await notSent("connection_failed", () => Promise.reject(unsent));
});

it("refuses what a responder cannot read or say", async () => {
  const unread = async (request: Bytes) =>
    known.invalidRequestReason((await thrown(InvalidRequest, () => key.receive(request))).reason);
  const stranger = Peer.unattested(ChannelKey.generate().publicKey);
  same(await unread(utf8("{")), "invalid_json");
  same(await unread(utf8("{}")), "malformed_request");
  same(await unread(new PendingResponse(stranger, {}).requestBytes), "wrong_peer");
  await notSent("invalid_input", () => key.receive(untyped("{}")));

  const unsaid = async (answer: () => Reply) =>
    known.invalidReplyReason((await thrown(InvalidReply, answer)).reason);
  const [, responder] = exchange();
  same(await unsaid(() => responder.accept({})), "malformed_body");
  same(await unsaid(() => responder.accept({ accepted: true, score: 0.5 })), "invalid_json");
  same(await unsaid(() => responder.accept(untyped(undefined))), "invalid_json");
  same(await unsaid(() => responder.deny(200, {})), "bad_status");
  same(await unsaid(() => responder.deny(untyped("403"), {})), "bad_status");
  same<number>(responder.deny(403, {}).status, 403);
  same(await unsaid(() => responder.deny(403, {})), "already_used");
});

it("canonicalizes", async () => {
  for (const raw of ['{"b": 1, "a": 2}', utf8('{"b": 1, "a": 2}')]) {
    same<Bytes>(canonicalize(raw), utf8('{"a":2,"b":1}'));
  }
  const flaws = [
    ["too_large", " ".repeat(2 ** 20 + 1)],
    ["too_deep", "[".repeat(99) + "]".repeat(99)],
    ["invalid_utf8", Uint8Array.of(0x22, 0xff, 0x22)],
    ["syntax", "{"],
    ["not_an_integer", "0.5"],
    ["unsafe_integer", "9007199254740993"],
    ["lone_surrogate", '"\ud800"'],
    ["duplicate_key", '{"a":1,"a":1}'],
  ] as const;
  for (const [reason, raw] of flaws) {
    const error = await thrown(InvalidJson, () => canonicalize(raw));
    same(known.invalidJsonReason(error.reason), reason);
  }
  same<string>((await thrown(InvalidJson, () => canonicalize('{"a":[0.5]}'))).path, "$.a[0]");
  await notSent("invalid_input", () => canonicalize(untyped({})));
});

it("vouches for a peer, and takes fixed secrets", async () => {
  const offer = await http(env("AGENT_URL") + new Handshake(pinned).path);
  const terms = {
    measurement: "m",
    challenge: `${parse(offer.body).challenge}`,
    maxAgeMs: 300_000,
  };
  const vouched: Peer = danger.vouchForPeer(env("AGENT_KEY"), terms);
  const reply = await deliver(vouched, await identity.buildMessage(vouched, "read"));
  same([reply.assurance, reply.measurement], ["hardware", "m"]);
  await notSent("invalid_key", () => danger.vouchForPeer("00", { measurement: "m" }));

  const secrets = { callerSecret: new Uint8Array(32).fill(1), session: new Uint8Array(32) };
  same<Bytes>(
    danger.pendingFromSecrets(key.publicKey, {}, secrets).requestBytes,
    danger.pendingFromSecrets(key.publicKey, utf8("{}"), { ...secrets, timeoutMs: 9 }).requestBytes,
  );
  const short = { ...secrets, callerSecret: new Uint8Array(1) };
  await notSent("invalid_key", () => danger.pendingFromSecrets(key.publicKey, {}, short));
});
