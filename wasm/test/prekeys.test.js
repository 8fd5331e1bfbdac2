// Prekeys and renewals, as far as they rest on JavaScript: its timers, and its calls side by side.

import assert from "node:assert/strict";
import { it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ChannelKey, fetchTransport, MemoryStore } from "ca2a-response/callee";
import { clientAt, gate, sealedCallee } from "./support/sealed.js";

const URL = "http://agent.invalid";
const KEY_FILES = { channelKey: ChannelKey.generate(), challengeSecret: crypto.randomUUID() };

const kindOf = (url, { body }) =>
  body ? "task" : url.includes("?nonce=") ? "handshake" : "renewal";

/** A client of `callee`, and the kinds and bodies of its requests. */
function tapped(callee, intercept = () => undefined) {
  const requests = [];
  const transport = fetchTransport(async (url, init) => {
    const kind = kindOf(url, init);
    const body = init.body && (await new Response(init.body).arrayBuffer());
    requests.push({ kind, body });
    return (await intercept(kind, init)) ?? callee.fetch(new Request(url, { ...init, body }));
  });
  return { client: clientAt(URL, transport), requests };
}

/** Only a request that opened gets a sealed reply, whose status is always 200. */
async function opens(callee, body) {
  const post = new Request(`${URL}/ca2a-response/sealed/v2`, { method: "POST", body });
  const response = await callee.fetch(post);
  await response.arrayBuffer();
  return response.ok;
}

// This comes first, since the callees of the other tests have timers too.
it("wipes a prekey and the store's value with timers that keep no process alive", async (t) => {
  const store = new MemoryStore();
  const settings = { ...KEY_FILES, store: { execute: (command) => store.execute(command) } };
  const callee = sealedCallee(() => {}, { ...settings, challengeLifetimeMs: 1000 });
  const { client, requests } = tapped(callee);
  const timers = t.mock.method(globalThis, "setTimeout");
  // On a slow machine the challenge may expire first, which changes nothing here.
  while (requests.at(-1)?.kind !== "task") await client.sendSealedTask("read").catch(() => {});

  // The next timer is set within a second, for as long as the core holds a secret.
  const unreferenced = () => timers.mock.calls.filter(({ result }) => !result.hasRef()).length;
  for (let seen = 0; unreferenced() > seen; await sleep(1500)) seen = unreferenced();
  assert.equal(await opens(callee, requests.at(-1).body), false);
  assert.equal(store.execute(["periods"]).length, 2);
});

it("shares one handshake between calls that start together", async () => {
  const { client, requests } = tapped(sealedCallee(() => {}));
  await Promise.all(Array.from({ length: 20 }, () => client.sendSealedTask("read")));
  assert.equal(requests.filter(({ kind }) => kind === "handshake").length, 1);
});

it("hangs up on a renewal that stalls, and is not misled by its late reply", async () => {
  const late = gate();
  let renewal;
  const { client, requests } = tapped(
    sealedCallee(() => {}),
    (kind, { signal }) => {
      if (kind === "task" && renewal) late.open();
      if (kind !== "renewal") return undefined;
      renewal = signal;
      return late.opened.then(() => new Response("late"));
    },
  );
  await client.sendSealedTask("read");
  await sleep(600);
  const stream = client.streamSealedTask("read");
  for await (const _ of stream);
  assert.ok(renewal.aborted && stream.accepted);
  assert.deepEqual(
    requests.slice(2).map(({ kind }) => kind),
    ["renewal", "handshake", "task"],
  );
});

it("leaves a recorded call closed to a fresh callee with the same key and secret", async () => {
  const fresh = () => sealedCallee(() => {}, { ...KEY_FILES, store: new MemoryStore() });
  const callee = fresh();
  const { client, requests } = tapped(callee);
  await client.sendSealedTask("read");
  const { body } = requests.at(-1);
  assert.deepEqual([await opens(callee, body), await opens(fresh(), body)], [true, false]);
});
