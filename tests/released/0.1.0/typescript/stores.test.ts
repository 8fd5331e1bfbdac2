// Workers that share a record of requests.

import assert from "node:assert/strict";
import { it, type TestContext } from "node:test";
import {
  type CalleeOptions,
  ChannelKey,
  Denied,
  InvalidConfiguration,
  MemoryStore,
  PendingResponse,
  type RedisClient,
  RedisStore,
  type Store,
  Trust,
} from "ca2a-response/callee";
import { Redis } from "ioredis";
import { createClient } from "redis";
import { agent, listen } from "./hosting.js";
import { appraise, client, env, http, identity, same, thrown, untyped } from "./support.js";

/** Two workers, midway through a rotation, get one task three times and run it once. */
async function runsOnce(t: TestContext, one: Store, other: Store): Promise<void> {
  const [oldKey, newKey] = [ChannelKey.generate(), ChannelKey.generate()];
  let runs = 0;
  const start = (own: Partial<CalleeOptions>) => {
    const shared = { storeCapacity: 1 << 20, challengeLifetimeMs: 300_000, duplicateWaitMs: 1000 };
    return listen(
      t,
      agent({ ...shared, ...own }, () => void runs++),
    );
  };
  const secret = "s".repeat(32);
  const first = await start({ store: one, channelKey: oldKey, challengeSecret: secret });
  const second = await start({
    store: other,
    channelKey: newKey,
    previousChannelKeys: [oldKey],
    challengeSecret: Buffer.from(secret),
  });
  const post = (url: string, { requestBytes }: PendingResponse) =>
    http(`${url}/ca2a/task/authenticated`, requestBytes);

  const peer = await appraise(first, Trust.unattested());
  const message = await identity.buildMessage(peer, "read");
  const [original, copy] = [new PendingResponse(peer, message), new PendingResponse(peer, message)];
  const reply = await post(second, original);
  same(original.verify(reply.status, reply.body).outcome, "accepted");
  same(await post(first, original), reply);
  const { status, body } = await post(first, copy);
  same((await thrown(Denied, () => copy.verify(status, body))).stage, "duplicate");
  same(runs, 1);
}

it("shares memory with a store of the application's", async (t) => {
  const memory = new MemoryStore();
  const verbs = new Set<string | undefined>();
  const own: Store = {
    async execute(command: string[]): Promise<string[]> {
      verbs.add(command[0]);
      return memory.execute(command);
    },
  };
  await runsOnce(t, memory, own);
  await runsOnce(t, own, memory);
  same([...verbs].sort(), ["claim", "epoch", "keep"]);
});

it("shares Redis between its two clients", async (t) => {
  const path = env("REDIS_SOCKET");
  const [ioredis, redis] = [new Redis(path), createClient({ socket: { path, tls: false } })];
  t.after(() => ioredis.disconnect());
  await redis.connect();
  t.after(() => redis.destroy());
  const [one, other]: [RedisClient, RedisClient] = [ioredis, redis];
  const options = { namespace: "agent" };
  await runsOnce(t, new RedisStore(one, options), new RedisStore(other, options));
  const epoch: string[] = await new RedisStore(other).execute(["epoch", "00"]);
  same(epoch[0], "epoch");
  const keys = ["agent", "default"].map((name) => `ca2a-response:v1:{${name}}:records`);
  same(await ioredis.exists(keys), 2);
  assert.throws(() => new RedisStore(untyped(path)), InvalidConfiguration);
});

it("runs nothing when a store's reply is of the wrong type", async (t) => {
  const [memory, errors] = [new MemoryStore(), [] as unknown[]];
  const store: Store = {
    execute: (command) => (command[0] === "claim" ? untyped("granted") : memory.execute(command)),
  };
  const url = await listen(t, agent({ store, onError: (error) => errors.push(error) }));
  const call = () => client({ trust: Trust.unattested() }, url).sendTask("read");
  const { status, code, stage } = await thrown(Denied, call);
  same([status, code, stage], [503, "REPLAY_STORE_UNAVAILABLE", null]);
  same(
    errors.map((error) => error instanceof TypeError),
    [true],
  );
});
