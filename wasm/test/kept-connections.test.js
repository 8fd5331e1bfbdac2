// Node's kept connections: what the shared scenarios cannot see from the server's side.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { it } from "node:test";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { rootCertificates } from "node:tls";
import { promisify } from "node:util";
import { Client, Sealed, Trust } from "ca2a-response/callee";
import { chain, holder, identity, notSent } from "./support/fixtures.js";
import { gateway } from "./support/gateway.js";
import { inRepository, listen } from "./support/peer.js";
import { clientAt, collect, gate, sealedCallee } from "./support/sealed.js";

const MAX_IDLE_CONNECTIONS = 64;

/** An agent that never closes an idle connection. `sockets` lists all that it has accepted. */
async function serve(t, { listener } = sealedCallee(() => {})) {
  const { url, server, close } = await listen(listener);
  t.after(close);
  server.keepAliveTimeout = 0;
  const sockets = [];
  server.on("connection", (socket) => sockets.push(socket));
  return { url, server, sockets, close };
}

/** An agent to which this process has `count` idle connections. */
async function afterBurst(t, count) {
  const allArrived = gate();
  let arrived = 0;
  const hold = () => {
    if (++arrived === count) allArrived.open();
    return allArrived.opened;
  };
  const agent = await serve(t, sealedCallee(hold));
  await Promise.all(Array.from({ length: count }, () => clientAt(agent.url).sendTask("read")));
  return agent;
}

/** Waits until the agent has at most `count` connections. */
async function openAtMost(count, sockets) {
  while (sockets.filter(({ destroyed }) => !destroyed).length > count) await sleep(10);
}

/** Runs a program that has a `client`. It must exit well before an idle connection expires. */
async function runProgram(url, statements) {
  const source = `
    import { Client, Identity, SigningKey, Trust } from "ca2a-response";
    const [url, chain, key] = process.argv.slice(1);
    const identity = new Identity(chain, SigningKey.parse(key));
    const client = new Client(url, identity, { trust: Trust.unattested() });
    ${statements}`;
  const args = ["--input-type=module", "--eval", source, "--", url, chain.toJson(), holder.toPem()];
  const options = { cwd: inRepository("wasm/test"), timeout: 20_000 };
  return promisify(execFile)(process.execPath, args, options);
}

it("lets a program exit with no warning, but not while it waits for an item", async (t) => {
  async function* slowly() {
    yield "first";
    await sleep(100);
    yield "last";
  }
  const agent = await serve(
    t,
    sealedCallee((task) => (task.sealed ? new Sealed(slowly()) : undefined)),
  );
  const output = await runProgram(
    agent.url,
    `for (let call = 0; call < 20; call++) await client.sendTask("read");
    console.log((await client.sendSealedTask("read")).text());`,
  );
  assert.deepEqual(output, { stdout: "firstlast\n", stderr: "" });
  assert.equal(agent.sockets.length, 1);
});

it("lets a program exit that never reads a response's body", async (t) => {
  const agent = await serve(t, gateway({ fetch: () => new Response("unread") }));
  const program = `console.log((await client.sealedFetch("read")("/")).status);`;
  assert.deepEqual(await runProgram(agent.url, program), { stdout: "200\n", stderr: "" });
});

it("bounds the idle connections of all clients together", { timeout: 20_000 }, async (t) => {
  const calls = MAX_IDLE_CONNECTIONS + 16;
  const allArrived = gate();
  let arrived = 0;
  const hold = () => {
    if (++arrived === calls) allArrived.open();
    return allArrived.opened;
  };
  const agents = [await serve(t, sealedCallee(hold)), await serve(t, sealedCallee(hold))];
  const send = (_, index) => clientAt(agents[index % 2].url).sendTask("read");
  await Promise.all(Array.from({ length: calls }, send));
  const sockets = agents.flatMap((agent) => agent.sockets);
  assert.ok(sockets.length >= calls);
  await openAtMost(MAX_IDLE_CONNECTIONS, sockets);
});

it("shares a connection only between clients with the same roots", async (t) => {
  const { url, sockets } = await serve(t);
  const counts = [];
  for (const caRoots of [undefined, undefined, ...[0, 0, 1].map((at) => rootCertificates[at])]) {
    await new Client(url, identity, { trust: Trust.unattested(), caRoots }).connect();
    counts.push(sockets.length);
  }
  assert.deepEqual(counts, [1, 1, 2, 2, 3]);
});

it("carries the requests of sealedFetch on one connection", async (t) => {
  const agent = await serve(t, gateway({ fetch: () => new Response("read") }));
  const fetch = clientAt(agent.url).sealedFetch("read");
  assert.equal(await (await fetch("/")).text(), "read");
  assert.equal((await fetch("/", { method: "HEAD" })).status, 200);
  assert.equal(await (await fetch("/")).text(), "read");
  assert.equal(agent.sockets.length, 1);
});

it("keeps a stream's connection only if it was read to its end", { timeout: 20_000 }, async (t) => {
  const { url, sockets } = await serve(
    t,
    sealedCallee(() => new Sealed(["a", "b"])),
  );
  const client = clientAt(url);
  assert.deepEqual(await collect(client.streamSealedTask("read")), { items: ["a", "b"] });
  for await (const _ of client.streamSealedTask("read")) break;
  assert.equal(sockets.length, 1);
  await openAtMost(0, sockets);
});

it("risks no task on a connection that has had stray bytes", { timeout: 20_000 }, async (t) => {
  const { url, sockets } = await serve(t);
  const client = clientAt(url);
  await client.connect();
  sockets[0].write("HTTP/1.1 408 Request Timeout\r\n\r\n");
  await client.sendTask("read");
  assert.equal(sockets.length, 2);
});

it("sees a close that came just before the task", async (t) => {
  const agent = await serve(t);
  const client = clientAt(agent.url);
  await client.connect();
  // This resumes while Node reads its sockets, so that its next look at them is two turns away.
  await client.sendTask("read");
  agent.close();
  await notSent(() => client.sendTask("read"), "connection_failed", /refused/);
});

for (const [ending, end] of Object.entries({ closed: "destroy", reset: "resetAndDestroy" })) {
  it(`sends no task of a burst on a connection that the agent has ${ending}`, async (t) => {
    const { url, sockets } = await afterBurst(t, 20);
    const clients = Array.from({ length: 20 }, () => clientAt(url));
    await Promise.all(clients.map((client) => client.connect()));
    await nextTurn();
    const calls = clients.map((client) => client.sendTask("read"));
    // The last moment: Node sees these closings in the turn in which the first task leaves.
    await nextTurn();
    for (const socket of sockets) socket[end]();
    for (const { outcome } of await Promise.all(calls)) assert.equal(outcome, "accepted");
  });
}

it("passes over the latest connection if it has just closed, and an older one has not", async (t) => {
  const { url, server } = await afterBurst(t, 2);
  const client = clientAt(url);
  const [[{ socket }]] = await Promise.all([once(server, "request"), client.connect()]);
  await nextTurn();
  const call = client.sendTask("read");
  await nextTurn();
  socket.destroy();
  assert.equal((await call).outcome, "accepted");
});

it("repeats a handshake once, however many kept connections are dead", async (t) => {
  const { url, sockets } = await afterBurst(t, 20);
  const before = sockets.length;
  let broken = 0;
  for (const socket of sockets) {
    socket.prependListener("data", () => {
      broken++;
      socket.destroy();
    });
  }
  assert.equal((await clientAt(url).sendTask("read")).outcome, "accepted");
  assert.deepEqual({ broken, made: sockets.length - before }, { broken: 1, made: 1 });
});

it("does not repeat a handshake that broke a new connection", async (t) => {
  const { url, sockets } = await serve(t, { listener: ({ socket }) => socket.destroy() });
  await notSent(() => clientAt(url).sendTask("read"), "connection_failed");
  assert.equal(sockets.length, 1);
});

it("sends a task on the connection that its handshake proved, though the pool is full", async (t) => {
  const busy = await afterBurst(t, MAX_IDLE_CONNECTIONS);
  for (const { url, server } of [busy, await serve(t)]) {
    const used = [];
    server.on("request", ({ socket }) => used.push(socket));
    await clientAt(url).sendTask("read");
    assert.equal(used.length, 2);
    assert.ok(used[0] === used[1]);
  }
});

it("closes the connections of unread responses beyond the limit", {
  timeout: 20_000,
}, async (t) => {
  const { url, sockets } = await serve(t, gateway({ fetch: () => new Response("unread") }));
  const fetch = clientAt(url).sealedFetch("read");
  const responses = [];
  while (responses.length < MAX_IDLE_CONNECTIONS + 4) responses.push(await fetch("/"));
  await openAtMost(MAX_IDLE_CONNECTIONS, sockets);
  for (const response of responses) assert.equal(await response.text(), "unread");
});

it("closes an idle connection before the time that the agent announced", {
  timeout: 20_000,
}, async (t) => {
  const { listener } = sealedCallee(() => {});
  const { url, sockets } = await serve(t, {
    listener: (request, response) =>
      listener(request, response.setHeader("Keep-Alive", "timeout=2")),
  });
  await clientAt(url).connect();
  await openAtMost(0, sockets);
  assert.equal(sockets.length, 1);
});
