// Sealed calls to the callee, through `fetch` and through `listener`.

import assert from "node:assert/strict";
import { createReadStream } from "node:fs";
import { Readable as NodeReadable } from "node:stream";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import { InvalidConfiguration, Readable, ReadableDenial, Sealed } from "ca2a-response/callee";
import { verdict, verdictOf } from "./support/deliveries.js";
import { failure, utf8 } from "./support/fixtures.js";
import { collect, gate, SERVERS, sealedCallee, text } from "./support/sealed.js";

async function* slowly(...items) {
  for (const item of items) yield await sleep(1, item);
}

/** A stream that never ends, and counts its items. */
function endless(item) {
  const state = { made: 0, ...gate() };
  function* items() {
    try {
      for (; ; state.made++) yield item;
    } finally {
      state.open();
    }
  }
  return { state, closed: state.opened, handler: () => new Sealed(items()) };
}

for (const [name, serve] of Object.entries(SERVERS)) {
  const clientOf = (t, handler, settings) => serve(t, sealedCallee(handler, settings));

  describe(name, () => {
    it("sends each kind of output, item by item", async (t) => {
      const parts = ["é", "", utf8("b"), utf8("c").buffer];
      const streams = [parts, parts.values(), slowly(...parts), ReadableStream.from(parts)];
      const cases = [
        ["é", ["é"]],
        [Buffer.from("ab"), ["ab"]],
        [utf8("ab").buffer, ["ab"]],
        [[], []],
        [NodeReadable.from(["a", "b"]), ["a", "b"]],
        ...streams.map((stream) => [stream, ["é", "", "b", "c"]]),
      ];
      for (const [result, items] of cases) {
        const client = await clientOf(t, async () => new Sealed(result));
        assert.deepEqual((await client.sendSealedTask("read")).items.map(text), items);
      }
    });

    it("tells the handler how the task came", async (t) => {
      const client = await clientOf(t, (task) => new Readable([task.sealed, text(task.payload)]));
      const sealed = await client.sendSealedTask("read", { payload: "a" });
      assert.deepEqual([sealed.body.readable_data, sealed.items], [[true, "a"], []]);
      const base = await client.sendTask("read", { payload: "b" });
      assert.deepEqual(base.body.readable_data, [false, "b"]);
    });

    it("denies after the items of a handler that fails midway", async (t) => {
      const thrown = new Error("secret");
      async function* failing(error) {
        yield "one";
        throw error;
      }
      const errors = [];
      for (const [items, code] of [
        [failing(thrown), "HANDLER_FAILED"],
        [failing(new ReadableDenial(429, "QUOTA", "used up")), "QUOTA"],
        [["one", { secret: 1 }], "HANDLER_FAILED"],
        [["one", "secret\ud800"], "HANDLER_FAILED"],
      ]) {
        const onError = (error) => errors.push(error);
        const client = await clientOf(t, () => new Sealed(items), { onError });
        const read = await collect(client.streamSealedTask("read"));
        assert.deepEqual([read.items, verdict(read.error)], [["one"], `${code} handler unknown`]);
        assert.doesNotMatch(inspect([read.error, read.error.body]), /secret/);
      }
      assert.equal(errors.shift(), thrown);
      assert.deepEqual(
        errors.map(({ name }) => name),
        ["TypeError", "TypeError"],
      );
      assert.doesNotMatch(inspect(errors), /secret/);
    });

    it("never releases sealed output for a base or legacy task, and closes it", async (t) => {
      const [errors, cancel] = [[], t.mock.fn()];
      const start = (controller) => controller.enqueue("secret");
      const client = await clientOf(t, () => new Sealed(new ReadableStream({ start, cancel })), {
        legacy: true,
        onError: (error) => errors.push(error),
      });
      const denied = await failure(() => client.sendTask("read"));
      const legacy = await client.sendLegacyTask("read");
      assert.equal(verdict(denied), "HANDLER_FAILED handler unknown");
      assert.equal(legacy.unverifiedBody.error.code, "HANDLER_FAILED");
      assert.doesNotMatch(inspect([denied.body, legacy, errors]), /secret/);
      assert.match(errors[0].message, /task\.sealed/);
      assert.equal(cancel.mock.callCount(), 2);
    });

    it("applies its settings", async (t) => {
      const client = await clientOf(t, () => {}, { sealed: "require", maxPayloadBytes: 3 });
      assert.equal(await verdictOf(client.sendSealedTask("read", { payload: "abc" })), "accepted");
      await assert.rejects(client.sendSealedTask("read", { payload: "abcd" }), {
        outcome: "not_sent",
        reason: "too_large",
      });
      const refusal = "SEALED_CALL_REQUIRED admission not_started";
      assert.equal(await verdictOf(client.sendTask("read")), refusal);
    });

    it("keeps a payload's room in the budget until its task ends", async (t) => {
      const [started, finish] = [gate(), gate()];
      const handler = () => started.open() ?? finish.opened;
      const client = await clientOf(t, handler, { maxPayloadBytes: 3, payloadBudget: 3 });
      const send = () => verdictOf(client.sendSealedTask("read", { payload: "abc" }));
      const first = send();
      await started.opened;
      assert.equal(await send(), "CALLEE_BUSY admission not_started");
      finish.open();
      assert.deepEqual([await first, await send()], ["accepted", "accepted"]);
    });

    it("makes output at the reader's pace, and closes the stream when it leaves", async (t) => {
      const { state, closed, handler } = endless(new Uint8Array(1 << 16));
      for await (const _ of (await clientOf(t, handler)).streamSealedTask("read")) {
        for (let seen = -1; state.made !== seen; await sleep(300)) {
          seen = state.made;
          assert.ok(seen < 512, "32 MiB were made for a reader that took one item");
        }
        break;
      }
      await closed;
    });

    it("gives up on a reader that takes nothing for writeTimeoutMs", async (t) => {
      const { closed, handler } = endless(new Uint8Array(1 << 16));
      const client = await clientOf(t, handler, { writeTimeoutMs: 200 });
      const error = await failure(async () => {
        for await (const _ of client.streamSealedTask("read")) await closed;
      });
      assert.deepEqual([error.outcome, error.reason], ["lost", "connection_lost"]);
    });

    it("closes a stream that is waiting when the caller leaves", async (t) => {
      const streams = [
        (cancel) => new ReadableStream({ start: (to) => to.enqueue("one"), cancel }),
        (close) => {
          const stream = new NodeReadable({ read() {} }).on("close", close);
          stream.push("one");
          return stream;
        },
      ];
      for (const streamOf of streams) {
        const [{ open, opened }, onError] = [gate(), t.mock.fn()];
        const client = await clientOf(t, () => new Sealed(streamOf(open)), { onError });
        for await (const _ of client.streamSealedTask("read")) break;
        await opened;
        await sleep(10);
        assert.equal(onError.mock.callCount(), 0);
      }
    });

    it("stops a waiting generator through the task's signal", async (t) => {
      const [{ open, opened }, onError] = [gate(), t.mock.fn()];
      async function* items({ signal }) {
        try {
          yield "one";
          await sleep(3_600_000, undefined, { signal });
        } finally {
          open();
        }
      }
      const client = await clientOf(t, (task) => new Sealed(items(task)), { onError });
      for await (const _ of client.streamSealedTask("read")) {
        await sleep(20);
        break;
      }
      await opened;
      await sleep(10);
      assert.equal(onError.mock.callCount(), 0);
    });

    it("survives a file that fails to open after its stream was closed unread", async (t) => {
      const { open, opened } = gate();
      const file = () => createReadStream(new URL("no-such-file", import.meta.url));
      const client = await clientOf(t, () => new Sealed(file().on("close", open)), {
        onError() {},
      });
      assert.equal(await verdictOf(client.sendTask("read")), "HANDLER_FAILED handler unknown");
      await opened;
    });

    it("lets a busy handler keep its room when the caller leaves, then closes its stream", async (t) => {
      const [cancel, finish, closed] = [new AbortController(), gate(), gate()];
      const handler = async () => {
        if (cancel.signal.aborted) return;
        cancel.abort();
        await finish.opened;
        return new Sealed(new ReadableStream({ cancel: closed.open }));
      };
      const client = await clientOf(t, handler, { maxPayloadBytes: 3, payloadBudget: 3 });
      const send = (signal) => client.sendSealedTask("read", { payload: "abc", signal });
      await assert.rejects(send(cancel.signal), { name: "AbortError" });
      await sleep(50);
      assert.equal(await verdictOf(send()), "CALLEE_BUSY admission not_started");
      finish.open();
      await closed.opened;
      assert.equal(await verdictOf(send()), "accepted");
    });
  });
}

it("sends padding while a handler is busy", async (t) => {
  // Only padding, every 15 s, can carry the call past its idle timeout.
  const calls = Object.values(SERVERS).map(async (serve) => {
    const callee = sealedCallee(() => sleep(24_000, new Sealed("late")));
    const options = { idleTimeoutMs: 22_000, timeoutMs: 120_000 };
    return (await (await serve(t, callee)).sendSealedTask("read", options)).text();
  });
  assert.deepEqual(await Promise.all(calls), ["late", "late"]);
});

it("refuses what is not output, or not JSON, where it is wrapped", () => {
  for (const result of [undefined, null, 1, { secret: 1 }, Promise.resolve(""), slowly]) {
    assert.throws(() => new Sealed(result), TypeError);
  }
  for (const value of [undefined, Number.NaN, { a: [Infinity] }, 1n]) {
    assert.throws(() => Sealed.json(value), TypeError);
  }
  assert.doesNotMatch(inspect(new Sealed("secret"), { showHidden: true }), /secret/);
});

it("refuses sealed settings that cannot work", () => {
  for (const settings of [
    { sealed: true },
    { sealed: "on" },
    { maxPayloadBytes: 2 ** 32 },
    { payloadBudget: -1 },
    { uploadTimeoutMs: 0 },
    { writeTimeoutMs: "1" },
  ]) {
    assert.throws(() => sealedCallee(() => {}, settings), InvalidConfiguration);
  }
});
