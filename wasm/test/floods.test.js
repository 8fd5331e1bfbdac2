// What callers with no credential can make a callee hold and log, and a client that pauses.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect, Socket } from "node:net";
import { it } from "node:test";
import { promisify } from "node:util";

const memories = [];
WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
  construct(Instance, parts) {
    const instance = new Instance(...parts);
    memories.push(instance.exports.memory);
    return instance;
  },
});
const { Evidence } = await import("ca2a-response/callee");
const { chain, holder } = await import("./support/fixtures.js");
const { inRepository, listen } = await import("./support/peer.js");
const { clientAt, gate, sealedCallee } = await import("./support/sealed.js");

const MIB = 1 << 20;
const ATTESTER_TURNS = 8;

const handshake = (callee, nonce, signal) =>
  callee.fetch(new Request(`http://agent/.well-known/ca2a/channel?nonce=${nonce}`, { signal }));

it("takes a large payload into wasm's memory only once", async (t) => {
  const agent = await listen(sealedCallee(() => {}).listener);
  t.after(agent.close);
  const [memory] = memories;
  const before = memory.buffer.byteLength;
  // The caller has a process of its own, since it would share this memory.
  const source = `
    import { Client, Identity, SigningKey, Trust } from "ca2a-response";
    const [url, chain, key] = process.argv.slice(1);
    const identity = new Identity(chain, SigningKey.parse(key));
    const client = new Client(url, identity, { trust: Trust.unattested() });
    const options = { payload: new Uint8Array(${16 * MIB}), timeoutMs: 300_000 };
    await client.sendSealedTask("read", options);`;
  const args = [
    "--input-type=module",
    "-e",
    source,
    "--",
    agent.url,
    chain.toJson(),
    holder.toPem(),
  ];
  await promisify(execFile)(process.execPath, args, { cwd: inRepository("wasm/test") });
  const growth = (memory.buffer.byteLength - before) / MIB;
  assert.ok(growth < 16 + 4, `${growth} MiB`);
});

it("drops the oldest unfinished body when they fill their budget, and says so once", async (t) => {
  const warn = t.mock.method(console, "warn", () => {});
  const callee = sealedCallee(() => {}, { payloadBudget: 1 });
  const requests = [];
  for (let count = 0; count < 18; count++) {
    const [taken, ended] = [gate(), gate()];
    async function* pieces() {
      yield new Uint8Array(MIB);
      taken.open();
      await ended.opened;
    }
    const response = { setHeader() {}, end() {} };
    const line = { method: "POST", url: "/ca2a/task/authenticated", headers: {} };
    const served = callee.listener({ ...line, [Symbol.asyncIterator]: pieces }, response);
    requests.push({ response, served, ended });
    await taken.opened;
  }
  for (const { ended } of requests) ended.open();
  await Promise.all(requests.map(({ served }) => served));
  const statuses = requests.map(({ response }) => response.statusCode);
  assert.deepEqual(statuses, [503, 503, ...Array(16).fill(400)]);
  assert.equal(warn.mock.callCount(), 1);
});

it("never asks the attester for a handshake whose sender left", async () => {
  const [asked, goOn] = [[], gate()];
  async function attester({ nonce }) {
    asked.push(nonce);
    await goOn.opened;
    return Evidence.softwareOnly();
  }
  const callee = sealedCallee(() => {}, { attester });
  const first = Array.from({ length: ATTESTER_TURNS }, () => handshake(callee, "first"));
  const sender = new AbortController();
  const [patient, gone] = [handshake(callee, "patient"), handshake(callee, "gone", sender.signal)];
  sender.abort();
  assert.equal((await gone).status, 503);
  goOn.open();
  for (const reply of await Promise.all([...first, patient])) assert.equal(reply.status, 200);
  assert.deepEqual(asked.slice(ATTESTER_TURNS), ["patient"]);
});

it("logs an attester that keeps failing once", async (t) => {
  const error = t.mock.method(console, "error", () => {});
  const callee = sealedCallee(() => {}, { attester: () => Promise.reject(new Error("broken")) });
  for (const nonce of "abc") assert.equal((await handshake(callee, nonce)).status, 500);
  assert.equal(error.mock.callCount(), 1);
});

it("has options under which Node drops a silent connection, and keeps an idle one", async (t) => {
  const callee = sealedCallee(() => {});
  const server = createServer(callee.serverOptions, callee.listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const { port } = server.address();
  const idle = connect(port, "127.0.0.1");
  const ask = async () => {
    idle.write("GET /.well-known/ca2a/channel?nonce=n HTTP/1.1\r\nHost: agent\r\n\r\n");
    assert.match(`${await once(idle, "data")}`, /^HTTP\/1.1 200 .*timeout=75/s);
  };
  await ask();
  // By default it would last for 60 seconds or more.
  await once(connect(port, "127.0.0.1").resume(), "close", { signal: AbortSignal.timeout(45_000) });
  assert.ok(idle.writable);
  await ask();
});

it("replaces a new connection that was closed while the client paused", async (t) => {
  const agent = await listen(sealedCallee(() => {}).listener);
  t.after(agent.close);
  const accepted = once(agent.server, "connection");
  const { emit } = Socket.prototype;
  let hasPaused = false;
  // The client hears that it has connected only once the server has given up.
  t.mock.method(Socket.prototype, "emit", function (event, ...rest) {
    if (event !== "connect" || hasPaused) return emit.call(this, event, ...rest);
    hasPaused = true;
    accepted.then(([socket]) => {
      socket.destroy();
      emit.call(this, event);
    });
    return true;
  });
  assert.equal((await clientAt(agent.url).sendTask("read")).outcome, "accepted");
});
