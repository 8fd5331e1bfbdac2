// Wasm memory must not depend on finalizers, so none is allowed to run here.

import assert from "node:assert/strict";
import { it } from "node:test";

globalThis.FinalizationRegistry = class {
  register() {}
  unregister() {}
};
const memories = [];
WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
  construct(Instance, parts) {
    const instance = new Instance(...parts);
    memories.push(instance.exports.memory);
    return instance;
  },
});
const lib = await import("ca2a-response");
const [memory] = memories;
const { chain, clientOver, holder, memoryAgent, offerFor, pinned } = await import(
  "./support/fixtures.js"
);

const ACCEPTED = { accepted: true };

// Each way that an exchange can end, or be dropped.
const ENDINGS = [
  (pending, responder) => pending.verify(200, responder.accept(ACCEPTED).bytes).body,
  (pending, responder) => pending.verify(403, responder.deny(403, { code: "NO" }).bytes),
  (pending, responder) => pending.verify(200, responder.accept(ACCEPTED).bytes.fill(48, 60, 61)),
  (pending) => pending.verify(200, Uint8Array.of(0xff)),
  (pending) => pending.abandon(),
  (_, responder) => responder.accept({ accepted: 0.5 }),
  (_, responder) => responder.deny(65736, {}),
  (_, responder) =>
    responder.accept({
      get accepted() {
        throw new lib.NotSent("cancelled", "");
      },
    }),
  () => new lib.PendingResponse(lib.Peer.unattested("not a key"), {}),
  () => new lib.Identity(chain, lib.SigningKey.generate()),
  () => new lib.Client("no URL", new lib.Identity(chain, holder), { trust: pinned }),
];

function exchanges(count) {
  let failures = 0;
  for (let round = 0; round < count; round++) {
    const key = lib.ChannelKey.generate();
    const pending = new lib.PendingResponse(lib.Peer.unattested(key.publicKey), { round });
    try {
      ENDINGS[round % ENDINGS.length](pending, key.receive(pending.requestBytes));
    } catch (error) {
      const expected = [lib.CallError, lib.InvalidReply, lib.InvalidInput];
      if (!expected.some((kind) => error instanceof kind)) throw error;
      failures++;
    }
  }
  return failures;
}

it("does not grow over 100,000 exchanges in one synchronous loop", () => {
  exchanges(1000);
  const before = memory.buffer.byteLength;
  assert.ok(exchanges(100_000) > 80_000);
  assert.equal(memory.buffer.byteLength, before);
});

it("does not grow over whole calls, each with a client of its own", async () => {
  const payload = new Uint8Array(4096);
  const broken = { publicKey: holder.publicKey, sign: () => Promise.reject() };
  const calls = async (count) => {
    for (let round = 0; round < count; round++) {
      const handshake = new lib.Handshake(pinned);
      await Promise.allSettled([
        clientOver(memoryAgent()).sendTask("read", { payload }),
        clientOver(() => Promise.reject()).sendTask("read", { payload }),
        clientOver(memoryAgent()).sendTask("read", { payload, signal: AbortSignal.abort() }),
        clientOver(memoryAgent()).sendTask("", { payload }),
        chain.extend(broken, { subject: holder.publicKey, scope: ["read"] }),
        handshake.finish(200, offerFor(handshake.path)),
      ]);
    }
  };
  await calls(50);
  const before = memory.buffer.byteLength;
  await calls(1000);
  assert.equal(memory.buffer.byteLength, before);
});

it("does not grow to hold an oversized input", () => {
  assert.throws(() => lib.canonicalize(new Uint8Array(100 << 20)), { reason: "too_large" });
  assert.ok(memory.buffer.byteLength < 8 << 20);
});

// These come last: from its import on, the callee's build serves every entry point.
it("does not grow over sealed calls at either end, however they end", async () => {
  const { Sealed } = await import("ca2a-response/callee");
  const { clientAt, collect, sealedCallee, transportTo } = await import("./support/sealed.js");
  const payload = new Uint8Array(4096);
  const callee = sealedCallee(() => new Sealed(Array(3).fill(new Uint8Array(40_000))));
  const client = clientAt("http://agent.invalid", transportTo(callee));
  const calls = async (count) => {
    for (let round = 0; round < count; round++) {
      const cancel = new AbortController();
      const stream = (options) => client.streamSealedTask("read", { payload, ...options });
      stream();
      stream()[Symbol.asyncIterator]();
      for await (const _ of stream()) break;
      await assert.rejects(async () => {
        for await (const _ of stream({ signal: cancel.signal })) cancel.abort();
      });
      assert.equal((await collect(stream({ maxOutputBytes: 1 }))).error.reason, "too_large");
      await client.sendSealedTask("read", { payload });
    }
  };
  await calls(10);
  const before = memories[1].buffer.byteLength;
  await calls(150);
  // The store's records of 600 tasks fit in this, but one leaked call in four would not.
  assert.ok(memories[1].buffer.byteLength - before <= 4 << 16);
});

it("does not grow over a long stream's receipt, or over verifying receipts", async () => {
  const { Sealed } = await import("ca2a-response/callee");
  const { agentFor, audit } = await import("./support/receipts.js");
  const piece = new Uint8Array(1 << 16);
  const { client, trust } = agentFor(
    ({ payload }) => new Sealed(Array(payload.length).fill(piece)),
  );
  const round = async (pieces, refusals) => {
    const stream = client.streamSealedTask("read", { payload: "x".repeat(pieces), receipt: true });
    for await (const _ of stream);
    const output = new Uint8Array(pieces * piece.length);
    assert.deepEqual((await audit(stream.receipt, trust, { output })).checked, ["output"]);
    for (let count = 0; count < refusals; count++) {
      await assert.rejects(audit(stream.receipt, trust, { output: [0] }), lib.InvalidInput);
    }
  };
  await round(8, 1);
  const before = memories[1].buffer.byteLength;
  await round(512, 1000);
  assert.ok(memories[1].buffer.byteLength - before <= 4 << 16);
});
