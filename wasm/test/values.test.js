// JavaScript's values on the way in and out.

import assert from "node:assert/strict";
import { it } from "node:test";
import { inspect } from "node:util";
import { runInNewContext } from "node:vm";
import * as lib from "ca2a-response";
import {
  agentKey,
  failure,
  holder,
  identity,
  invalidInput,
  notSent,
  utf8,
} from "./support/fixtures.js";

const peer = lib.Peer.unattested(agentKey.publicKey);

function exchange(message = {}) {
  const pending = new lib.PendingResponse(peer, message);
  return { pending, responder: agentKey.receive(pending.requestBytes) };
}

const cycle = {};
cycle.again = cycle;

const UNWRITABLE = [
  [Number.NaN, /NaN.* at \$\.a\[0\]/],
  [-Infinity, /-Infinity/],
  [undefined, /undefined.* at \$\.a\[0\]/],
  [Array(1), /undefined/],
  [0.5, /float.* at \$\.a\[0\]/],
  [1e-7, /float/],
  [2 ** 53, /integer beyond/],
  [1e300, /integer beyond/],
  [2n ** 53n, /integer beyond/],
  ["\ud800", /lone surrogate/],
  [{ "\udc00": 1 }, /lone surrogate/],
  [() => 1, /function/],
  [Symbol("s"), /symbol/],
  [new Date(), /not plain/],
  [new Map([["k", 1]]), /not plain/],
  [new Uint8Array(1), /not plain/],
  [cycle, /cycle/],
];

for (const [value, cause] of UNWRITABLE) {
  it(`refuses ${inspect(value)} with its cause, and loses nothing`, async () => {
    await notSent(() => new lib.PendingResponse(peer, { a: [value] }), "invalid_json", cause);
    const { pending, responder } = exchange();
    const error = await failure(() => responder.accept({ accepted: true, a: [value] }));
    assert.deepEqual([error.name, error.reason], ["InvalidReply", "invalid_json"]);
    assert.match(error.message, cause);
    const reply = responder.deny(500, {});
    assert.throws(() => pending.verify(reply.status, reply.bytes), lib.Denied);
  });
}

it("keeps every value that JSON can hold", () => {
  const text = '\ufeff"\\\n\0\u007f\u2028é😀\uffff';
  const message = { [text]: text, n: [0, -1, 2 ** 53 - 1], t: true, z: null, o: { p: [] } };
  assert.deepEqual(exchange(message).responder.unverifiedMessage, message);
  assert.deepEqual(exchange({ n: [-0, 7n] }).responder.unverifiedMessage, { n: [0, 7] });
});

it("takes objects and bytes from another realm", () => {
  for (const source of ["({ a: [1] })", `Uint8Array.of(${utf8('{"a":[1]}')})`]) {
    assert.deepEqual(exchange(runInNewContext(source)).responder.unverifiedMessage, { a: [1] });
  }
});

it("keeps a __proto__ key as data", () => {
  const { pending, responder } = exchange();
  const reply = responder.accept(JSON.parse('{"accepted":true,"__proto__":{"admin":true}}'));
  const { body } = pending.verify(reply.status, reply.bytes);
  assert.deepEqual(Object.keys(body), ["__proto__", "accepted"]);
  assert.equal(body.admin, undefined);
});

for (const status of [65736, 200.5, 200 - 65536, 2 ** 32 + 200, Number.NaN, "200"]) {
  it(`does not take ${inspect(status)} for status 200`, () => {
    const { pending, responder } = exchange();
    assert.throws(() => responder.deny(status + 203, {}), { reason: "bad_status" });
    const { bytes } = responder.accept({ accepted: true });
    assert.throws(() => pending.verify(status, bytes), { reason: "bad_status" });
  });
}

it("refuses what is over the limit, shared references included", async () => {
  let doubling = [];
  for (let level = 0; level < 60; level++) doubling = [doubling, doubling];
  for (const message of [{ doubling }, { a: "a".repeat(1e8) }, new Uint8Array(1e8)]) {
    await notSent(() => new lib.PendingResponse(peer, message), "too_large");
  }
});

it("refuses a buffer that was transferred away", async () => {
  const seed = new Uint8Array(32);
  structuredClone(seed, { transfer: [seed.buffer] });
  await invalidInput(() => lib.SigningKey.fromBytes(seed), "invalid_key");
});

it("never says that a task was not sent when the reply is not bytes", () => {
  const mistyped = exchange().pending;
  assert.throws(() => mistyped.verify(200, "{}"), TypeError);
  assert.throws(() => mistyped.verify(200, utf8("{}")), { reason: "already_used" });
});

it("uses up a pending response when it is abandoned", () => {
  const { pending } = exchange();
  assert.equal(pending.abandon().outcome, "lost");
  assert.equal(pending.abandon({ nothingSent: true }).reason, "already_used");
  assert.throws(() => pending.verify(200, utf8("{}")), { reason: "already_used" });
  assert.equal(exchange().pending.abandon({ nothingSent: true }).outcome, "not_sent");
});

it("fails closed when the clock throws or runs backwards", (t) => {
  for (const now of [() => assert.fail("broken"), () => 1, () => Number.NaN]) {
    const { pending, responder } = exchange();
    const { bytes } = responder.accept({ accepted: true });
    const clock = t.mock.method(Date, "now", now);
    assert.throws(() => pending.verify(200, bytes), { outcome: "lost", reason: "clock_fault" });
    clock.mock.restore();
  }
});

it("counts time that the device slept", (t) => {
  const { pending, responder } = exchange();
  const woken = Date.now() + 31_000;
  t.mock.method(Date, "now", () => woken);
  const { bytes } = responder.accept({ accepted: true });
  assert.throws(() => pending.verify(200, bytes), { outcome: "lost", reason: "timeout" });
});

it("reports a failure of randomness", async (t) => {
  t.mock.method(crypto, "getRandomValues", () => assert.fail("broken"));
  await invalidInput(() => lib.ChannelKey.generate(), "no_randomness");
});

it("quotes a denial's words in a stack trace", async () => {
  const { pending, responder } = exchange();
  const { status, bytes } = responder.deny(403, {
    code: "NO",
    message: "a\n\u001b[2J",
    detail: [1],
  });
  const denied = await failure(() => pending.verify(status, bytes));
  assert.equal(denied.name, "Denied");
  assert.equal(denied.message, "a\n\u001b[2J");
  assert.deepEqual(denied.detail, [1]);
  assert.equal(denied.body.error.code, "NO");
  for (const shown of [`${denied}`, denied.stack, inspect(denied)]) {
    assert.ok(shown.startsWith("Denied: the peer denied") && !shown.includes("\u001b"), shown);
  }
});

it("lets no application construct or copy a verified result", () => {
  for (const Proof of [lib.Accepted, lib.Denied, lib.Peer, lib.Responder, lib.Trust]) {
    assert.throws(() => new Proof(Symbol(), { assurance: "hardware" }), /Illegal constructor/);
  }
  assert.throws(() => Object.assign(peer, { assurance: "hardware" }), TypeError);
  assert.throws(() => new lib.PendingResponse({ ...peer }, {}), { reason: "invalid_input" });
  const { pending } = exchange();
  assert.throws(() => pending.verify.call(structuredClone(pending), 200, utf8("{}")), TypeError);
});

it("shows no secret", () => {
  for (const key of [holder, agentKey]) {
    assert.deepEqual(Reflect.ownKeys(key), ["publicKey"]);
  }
});

it("says where JSON text is wrong", () => {
  assert.deepEqual(lib.canonicalize('{"b": 1, "a": 2}'), utf8('{"a":2,"b":1}'));
  for (const [source, reason] of [
    ['"\ud800"', "lone_surrogate"],
    [" ".repeat(2 << 20), "too_large"],
  ]) {
    assert.throws(() => lib.canonicalize(source), { name: "InvalidJson", reason });
  }
  assert.throws(() => lib.canonicalize('{"a":[1.0]}'), { name: "InvalidJson", path: "$.a[0]" });
});

it("refuses settings that would quietly do something else", async () => {
  const options = { trust: lib.Trust.unattested(), headers: Promise.resolve({ A: "b" }) };
  await invalidInput(
    () => new lib.Client("http://agent.invalid", identity, options),
    "invalid_input",
  );
  for (const send of [undefined, fetch])
    await invalidInput(() => lib.fetchTransport(send), "invalid_input");

  const withVerifier = (trust) => lib.Trust.fromPolicy({ version: 1, trust }, { verifier: String });
  assert.ok(withVerifier("verifier") instanceof lib.Trust);
  await invalidInput(() => withVerifier("unattested"), "invalid_policy");
});
