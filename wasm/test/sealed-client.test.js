// What the scenarios cannot show of a sealed caller: its idiom, its transports and bad arguments.

import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { Accepted, ConnectFailed, ProfileNotOffered, Sealed } from "ca2a-response/callee";
import { failure, notSent, utf8 } from "./support/fixtures.js";
import { listen } from "./support/peer.js";
import {
  clientAt,
  collect,
  gate,
  SERVERS,
  sealedCallee,
  text,
  transportTo,
} from "./support/sealed.js";

const NOWHERE = "http://agent.invalid";

const answering = (output) => transportTo(sealedCallee(() => new Sealed(output)));
const replyOf = (output) => clientAt(NOWHERE, answering(output)).sendSealedTask("read");

/** An agent that sends one item and waits. `closed` settles when its caller hangs up. */
async function waitingAgent(t) {
  const { open, opened } = gate();
  const source = { start: (to) => to.enqueue("one"), cancel: open };
  const callee = sealedCallee(() => new Sealed(new ReadableStream(source)));
  return { client: await SERVERS.listener(t, callee), closed: opened };
}

it("gives the output as items, bytes, text and JSON, and prints none of it", async () => {
  const reply = await replyOf(['{"secret":', "0.5}"]);
  assert.ok(reply instanceof Accepted && Object.isFrozen(reply));
  assert.deepEqual(reply.items.map(text), ['{"secret":', "0.5}"]);
  assert.deepEqual(reply.output, utf8('{"secret":0.5}'));
  assert.deepEqual(reply.json(), { secret: 0.5 });
  assert.equal(reply.body.accepted, true);
  assert.doesNotMatch(inspect(reply) + JSON.stringify(reply), /secret/);
});

it("changes no text, and quotes no output that is not JSON", async () => {
  const marked = await replyOf("\ufeffsecret");
  assert.equal(marked.text(), "\ufeffsecret");
  const error = await failure(() => marked.json());
  assert.ok(error instanceof SyntaxError);
  assert.doesNotMatch(inspect(error), /secret/);
  const binary = await replyOf(Uint8Array.of(0xff));
  assert.throws(() => binary.text(), TypeError);
});

it("has an acceptance only after a whole stream, which is read once", async () => {
  const client = clientAt(NOWHERE, answering(["one", "two"]));
  const whole = client.streamSealedTask("read");
  for await (const _ of whole) assert.equal(whole.accepted, null);
  assert.ok(whole.accepted instanceof Accepted);

  const left = client.streamSealedTask("read");
  for await (const _ of left) break;
  assert.equal(left.accepted, null);
  for (const stream of [whole, left]) assert.ok((await collect(stream)).error instanceof TypeError);
});

it("sends nothing for a stream that is never read", async (t) => {
  const transport = Object.assign(t.mock.fn(), { stream: assert.fail });
  clientAt(NOWHERE, transport).streamSealedTask("read");
  await sleep(20);
  assert.equal(transport.mock.callCount(), 0);
});

it("names an agent that does not offer sealed calls", async () => {
  const client = clientAt(NOWHERE, transportTo(sealedCallee(assert.fail, { sealed: "off" })));
  const error = await notSent(() => client.sendSealedTask("read"), "profile_not_offered");
  assert.ok(error instanceof ProfileNotOffered);
  assert.equal(error.name, "ProfileNotOffered");
});

it("hangs up at once when cancelled while the application holds an item", async (t) => {
  const { client, closed } = await waitingAgent(t);
  const [cancel, onCancel] = [new AbortController(), t.mock.fn()];
  const error = await failure(async () => {
    for await (const _ of client.streamSealedTask("read", { signal: cancel.signal, onCancel })) {
      cancel.abort();
      await closed;
    }
  });
  assert.equal(error, cancel.signal.reason);
  const outcomes = onCancel.mock.calls.map(({ arguments: [o] }) => `${o.outcome} ${o.reason}`);
  assert.deepEqual(outcomes, ["lost cancelled"]);
});

it("reports a cancellation that the loop's own body throws", async (t) => {
  const { client, closed } = await waitingAgent(t);
  const [cancel, onCancel] = [new AbortController(), t.mock.fn()];
  await failure(async () => {
    for await (const _ of client.streamSealedTask("read", { signal: cancel.signal, onCancel })) {
      cancel.abort();
      cancel.signal.throwIfAborted();
    }
  });
  await closed;
  const outcomes = onCancel.mock.calls.map(({ arguments: [o] }) => `${o.outcome} ${o.reason}`);
  assert.deepEqual(outcomes, ["lost cancelled"]);
});

it("hangs up when the iterator is closed during a read, which is then lost", async (t) => {
  const { client, closed } = await waitingAgent(t);
  const { signal } = new AbortController();
  const items = client.streamSealedTask("read", { signal })[Symbol.asyncIterator]();
  await items.next();
  const read = assert.rejects(items.next(), { outcome: "lost", reason: "cancelled" });
  await Promise.all([read, items.return(), closed]);
  assert.deepEqual(getEventListeners(signal, "abort"), []);
});

it("hangs up when an iterator is dropped midway", async (t) => {
  setFlagsFromString("--expose-gc");
  const collecting = setInterval(runInNewContext("gc"), 50);
  t.after(() => clearInterval(collecting));
  const { client, closed } = await waitingAgent(t);
  const { signal } = new AbortController();
  const first = () => client.streamSealedTask("read", { signal })[Symbol.asyncIterator]().next();
  assert.equal(text((await first()).value), "one");
  assert.notEqual(await Promise.race([closed, sleep(30_000, "open", { ref: false })]), "open");
  assert.deepEqual(getEventListeners(signal, "abort"), []);
});

it("yields what arrived before a break, even to a busy reader, and then throws", async (t) => {
  const [taken, sent] = [gate(), gate()];
  const callee = sealedCallee(() => new Sealed(items()));
  const { url, server, close } = await listen(callee.listener);
  t.after(close);
  async function* items() {
    yield "one";
    await taken.opened;
    yield "two";
    await sleep(50);
    server.closeAllConnections();
    await sleep(50).then(sent.open);
  }
  const read = [];
  const error = await failure(async () => {
    for await (const item of clientAt(url).streamSealedTask("read")) {
      read.push(text(item));
      taken.open();
      await sent.opened;
    }
  });
  assert.deepEqual([read, error.outcome], [["one", "two"], "lost"]);
  assert.match(error.message, /before a whole reply arrived/);
});

it("makes the plain call on a transport that cannot stream, but no stream", async () => {
  const [inner, requests] = [answering(new Uint8Array(3 << 20)), []];
  const client = clientAt(NOWHERE, (request) => {
    requests.push(request);
    return inner(request);
  });
  const { error } = await collect(client.streamSealedTask("read"));
  assert.deepEqual([error.outcome, error.reason, requests], ["not_sent", "invalid_input", []]);
  assert.equal((await client.sendSealedTask("read")).output.length, 3 << 20);
  assert.ok(requests[1].readLimit > 64 << 20);
});

it("classifies what a streaming transport does wrong, and drops its errors", async () => {
  const inner = answering("one");
  const withBody = (body) => async (request) => ({ ...(await inner.stream(request)), body });
  for (const [stream, expected] of [
    [() => Promise.reject(new ConnectFailed("secret")), "not_sent connection_failed"],
    [() => Promise.reject(new Error("secret")), "lost connection_lost"],
    [() => undefined, "lost connection_lost"],
    [withBody(["secret"]), "lost connection_lost"],
    [withBody(null), "lost connection_lost"],
    [withBody(new ReadableStream({ pull: (to) => to.error("secret") })), "lost connection_lost"],
    [() => ({ status: 200, contentType: null, body: [] }), "unauthenticated unknown_profile"],
  ]) {
    const transport = Object.assign((request) => inner(request), { stream });
    const { error } = await collect(clientAt(NOWHERE, transport).streamSealedTask("read"));
    assert.equal(`${error.outcome} ${error.reason}`, expected);
    assert.doesNotMatch(inspect(error), /secret/);
  }
});

it("closes a body that a transport hands over after the call has ended", async () => {
  const [inner, cancel, closed] = [answering(""), new AbortController(), gate()];
  const stream = async () => {
    cancel.abort();
    return sleep(10, { status: 200, body: new ReadableStream({ cancel: closed.open }) });
  };
  const transport = Object.assign((request) => inner(request), { stream });
  const call = clientAt(NOWHERE, transport).sendSealedTask("read", { signal: cancel.signal });
  await assert.rejects(call, { name: "AbortError" });
  await closed.opened;
});

it("refuses bad arguments before anything is sent", async (t) => {
  const transport = Object.assign(t.mock.fn(), { stream: assert.fail });
  const client = clientAt(NOWHERE, transport);
  for (const options of [
    null,
    { timeout: 1 },
    { messageFields: {} },
    { payload: { secret: 1 } },
    { payload: "secret\ud800" },
    { timeoutMs: 0 },
    { timeoutMs: 86_400_001 },
    { idleTimeoutMs: Number.NaN },
    { maxOutputBytes: 0.5 },
    { signal: {} },
  ]) {
    const error = await notSent(() => client.sendSealedTask("read", options), "invalid_input");
    assert.doesNotMatch(inspect(error), /secret/);
    const streamed = await collect(client.streamSealedTask("read", options));
    assert.equal(streamed.error.message, error.message);
  }
  assert.equal(transport.mock.callCount(), 0);
});
