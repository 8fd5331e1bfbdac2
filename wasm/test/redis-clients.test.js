// Each client must find the store's keys in its commands, to prefix them and to route them.

import assert from "node:assert/strict";
import { it } from "node:test";
import { RedisStore } from "ca2a-response/callee";
import ioredis6 from "ioredis";
import ioredis5 from "ioredis-5";
import { createCluster } from "redis";
import { freePort, startCluster, startRedis } from "./support/redis.js";

const IOREDIS = { "ioredis 5": ioredis5, "ioredis 6": ioredis6 };

for (const [name, Redis] of Object.entries(IOREDIS)) {
  it(`keeps its keys under the keyPrefix of ${name}`, async (t) => {
    const port = await freePort();
    await startRedis(t, port);
    const redis = new Redis(port, "127.0.0.1", { keyPrefix: "app:" }).on("error", () => {});
    t.after(() => redis.disconnect());
    await new RedisStore(redis).execute(["epoch", "seed"]);
    assert.deepEqual(await redis.keys("*"), ["app:ca2a-response:v1:{default}:records"]);
  });
}

it("sends each command straight to its node of a cluster", { timeout: 120_000 }, async (t) => {
  const nodes = await startCluster(t);
  const { host, port } = nodes[0].options;
  const redis = createCluster({ rootNodes: [{ socket: { host, port } }] }).on("error", () => {});
  await redis.connect();
  t.after(() => redis.destroy());
  const clients = { redis };
  for (const [name, { Cluster }] of Object.entries(IOREDIS)) {
    clients[name] = new Cluster([{ host, port }]).on("error", () => {});
    t.after(() => clients[name].disconnect());
  }

  const epochs = new Set();
  const namespaces = [..."abcdefghijklmnopqrst"];
  for (const [name, client] of Object.entries(clients)) {
    for (const namespace of namespaces) {
      const store = new RedisStore(client, { namespace });
      await store.check();
      epochs.add(`${namespace} ${(await store.execute(["epoch", name.at(-1)]))[1]}`);
    }
    for (const node of nodes) assert.doesNotMatch(await node.info("errorstats"), /MOVED/, name);
  }
  assert.equal(epochs.size, namespaces.length);
  for (const node of nodes) assert.ok((await node.dbsize()) > 0);
});
