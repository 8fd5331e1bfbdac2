// The callee examples: one process, several over Redis, and Workers over a Durable Object.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  Callee,
  ChannelKey,
  Client,
  fetchTransport,
  RedisStore,
  Trust,
} from "ca2a-response/callee";
import { Redis } from "ioredis";
import { createClient } from "redis";
import { appraise, capture, verdict, verdictOf } from "./support/deliveries.js";
import { identity, root } from "./support/fixtures.js";
import { firstLine, inRepository, listen } from "./support/peer.js";
import { freePort, startRedis } from "./support/redis.js";
import { clientAt } from "./support/sealed.js";
import { serveWorker } from "./support/workerd.js";

const channelKey = ChannelKey.generate();
const SHARED = {
  ROOT_KEY: root.publicKey,
  CHANNEL_KEY: channelKey.toPem(),
  CHALLENGE_SECRET: crypto.randomUUID(),
};

/** Runs an example from the tests' folder, so that it imports the packed package. */
async function startExample(t, name, env) {
  const source = readFileSync(inRepository(`examples/node/${name}`), "utf8");
  const child = spawn("node", ["--input-type=module", "--eval", source], {
    cwd: inRepository("wasm/test"),
    env: { ...process.env, ...SHARED, PORT: 0, ...env },
    stdio: ["ignore", "pipe", "ignore"],
  });
  t.after(() => child.kill());
  const [url, key] = (await firstLine(child)).split(" ");
  const lines = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  const stop = () => child.kill() && once(child, "close").then(() => lines);
  return { url, key, stop };
}

/** Delivers one request four ways at once, and returns the body of its one acceptance. */
async function fourWays(peer, [one, other]) {
  const request = await capture(peer);
  const [first, second, ...rewrapped] = await Promise.all([
    ...[request.deliver(one), request.deliver(other)],
    ...[request.rewrap(one), request.rewrap(other)],
  ]);
  assert.deepEqual(second, first);
  const outcomes = [await request.outcome(first), ...rewrapped];
  const replayed = "REQUEST_REPLAYED duplicate unknown";
  assert.deepEqual(outcomes.map(verdict).sort(), [replayed, replayed, "accepted"]);
  return outcomes.find(({ outcome }) => outcome === "accepted").body;
}

it("serves from one process", async (t) => {
  const { url, key } = await startExample(t, "callee.js");
  const client = new Client(url, identity, { trust: Trust.pinnedKey(key) });
  const { body } = await client.sendTask("read", { payload: new Uint8Array(700_000) });
  assert.deepEqual(body.readable_data, { bytes_received: 700_000 });
});

it("runs each task once across two processes that share Redis", async (t) => {
  const port = await freePort();
  await startRedis(t, port);
  const start = () =>
    startExample(t, "callee-redis.js", { REDIS_URL: `redis://127.0.0.1:${port}` });
  const workers = [await start(), await start()];
  const urls = workers.map(({ url }) => url);
  const accepted = [];
  for (let batch = 0; batch < 10; batch++) {
    const peer = await appraise(urls[batch % 2]);
    accepted.push(...(await Promise.all(Array.from({ length: 10 }, () => fourWays(peer, urls)))));
  }
  const runs = (await Promise.all(workers.map(({ stop }) => stop()))).flat();
  assert.deepEqual(
    runs.sort(),
    accepted.map(({ record }) => `running ${record.record_hash}`).sort(),
  );
});

it("opens a sealed call in one process under the terms of another that shares Redis", async (t) => {
  const port = await freePort();
  await startRedis(t, port);
  const start = () =>
    startExample(t, "callee-redis.js", { REDIS_URL: `redis://127.0.0.1:${port}` });
  const [one, other] = [await start(), await start()];
  const route = (url, init) => fetch(init.body ? url.replace(one.url, other.url) : url, init);
  await clientAt(one.url, fetchTransport(route)).sendSealedTask("read");
  assert.deepEqual([(await one.stop()).length, (await other.stop()).length], [0, 1]);
});

it("runs nothing twice when Redis stops and comes back empty, with ioredis", async (t) => {
  const port = await freePort();
  const stopRedis = await startRedis(t, port);
  const redis = new Redis(`redis://127.0.0.1:${port}`).on("error", () => {});
  t.after(() => redis.disconnect());
  let runs = 0;
  const callee = new Callee(() => void runs++, {
    trustedIssuers: [root.publicKey],
    capabilities: ["read"],
    challengeLifetimeMs: 300_000,
    store: new RedisStore(redis, { namespace: "test" }),
    onError: () => {},
  });
  const { url, close } = await listen(callee.listener);
  t.after(close);
  const request = await capture(await appraise(url));
  assert.equal(verdict(await request.rewrap(url)), "accepted");

  await stopRedis();
  assert.equal(verdict(await request.rewrap(url)), "REPLAY_STORE_UNAVAILABLE null unknown");
  await startRedis(t, port);
  await redis.ping();
  assert.equal(verdict(await request.rewrap(url)), "HOLDER_PROOF_INVALID authentication unknown");
  assert.equal(runs, 1);
  assert.equal(verdict(await (await capture(await appraise(url))).rewrap(url)), "accepted");
});

it("names a permission that the Redis user lacks, with either client", async (t) => {
  const port = await freePort();
  await startRedis(t, port);
  const admin = new Redis(`redis://127.0.0.1:${port}`).on("error", () => {});
  await admin.acl("SETUSER", "agent", "on", ">secret", "~*", "+@all", "-@dangerous");
  const url = `redis://agent:secret@127.0.0.1:${port}`;
  const ioredis = new Redis(url, { enableReadyCheck: false }).on("error", () => {});
  const redis = await createClient({ url })
    .on("error", () => {})
    .connect();
  t.after(() => [admin.disconnect(), ioredis.disconnect(), redis.destroy()]);

  const message = "the store's Redis user has no permission to run INFO";
  const log = t.mock.method(console, "error", () => {});
  const stores = [new RedisStore(ioredis), new RedisStore(redis)];
  for (const store of stores) {
    const epoch = () => store.execute(["epoch", "seed"]);
    for (const attempt of [() => store.check(), epoch, epoch]) {
      await assert.rejects(attempt, { name: "InvalidConfiguration", message });
    }
  }
  const lines = log.mock.calls.map((call) => call.arguments[0]);
  assert.deepEqual(lines, Array(stores.length).fill(`ca2a-response/callee: ${message}`));

  await admin.acl("SETUSER", "agent", "+info");
  for (const store of stores) {
    await store.check();
    const many = Array.from({ length: 500 }, () => store.execute(["epoch", "seed"]));
    assert.equal(new Set((await Promise.all(many)).map(([, epoch]) => epoch)).size, 1);
  }
});

it("runs each task once in workerd, over a Durable Object", async (t) => {
  const texts = Object.entries(SHARED).map(
    ([name, text]) => `(name = "${name}", text = ${JSON.stringify(text)})`,
  );
  const worker = await serveWorker(
    readFileSync(inRepository("examples/worker/worker.js"), "utf8"),
    {
      settings: `
      bindings = [${texts}, (name = "RECORDS", durableObjectNamespace = "Records")],
      durableObjectNamespaces = [(className = "Records", uniqueKey = "records")],
      durableObjectStorage = (inMemory = void),`,
    },
  );
  t.after(worker.close);
  const peer = await appraise(worker.url);
  assert.equal(peer.publicKey, channelKey.publicKey);
  // Each run puts a fresh ID in its reply, and `fourWays` checks that only one copy is accepted.
  const urls = [worker.url, worker.url];
  const bodies = await Promise.all(Array.from({ length: 20 }, () => fourWays(peer, urls)));
  assert.equal(new Set(bodies.map((body) => body.readable_data.run)).size, 20);

  const client = clientAt(worker.url);
  await Promise.all(Array.from({ length: 5 }, () => client.sendSealedTask("read")));
  await sleep(600);
  await client.sendSealedTask("read");
});

it("streams from workerd, and frees the payload's room when a caller leaves", async (t) => {
  const worker = await serveWorker(`
    import { Callee, ChannelKey, MemoryStore, Sealed } from "ca2a-response/callee";
    async function* items({ payload }) {
      yield "one";
      while (payload[0] === 1) yield await scheduler.wait(50).then(() => "more");
    }
    let callee;
    export default {
      fetch(request) {
        callee ??= new Callee((task) => new Sealed(items(task)), {
          trustedIssuers: ["${root.publicKey}"],
          capabilities: ["read"],
          channelKey: ChannelKey.generate(),
          challengeSecret: crypto.randomUUID(),
          store: new MemoryStore(),
          sealed: "require",
          payloadBudget: 1,
        });
        return callee.fetch(request);
      },
    };`);
  t.after(worker.close);
  const client = clientAt(worker.url);
  const send = (size) => client.sendSealedTask("read", { payload: new Uint8Array(size) });
  await assert.rejects(send((16 << 20) + 1), { outcome: "not_sent", reason: "too_large" });
  assert.equal((await send(16 << 20)).text(), "one");

  const payload = new Uint8Array(16 << 20).fill(1);
  for await (const _ of client.streamSealedTask("read", { payload })) {
    assert.equal(await verdictOf(send(1)), "CALLEE_BUSY admission not_started");
    break;
  }
  for (let tries = 0; (await verdictOf(send(1))) !== "accepted"; tries++) {
    assert.ok(tries < 90, "the room was never freed");
    await sleep(1000);
  }
});

it("refuses to start in workerd without a shared key and store", async () => {
  const source = `
    import { Callee } from "ca2a-response/callee";
    export default new Callee(() => {}, { trustedIssuers: [], capabilities: [] });`;
  await assert.rejects(serveWorker(source), /Workers share no memory/);
});
