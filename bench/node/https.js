// A call over HTTPS at 40 ms, ours and a plain POST by node:https, as contenders for `make bench`.
// Usage: node https.js PYTHON FIXTURES

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Agent, request } from "node:https";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { Chain, Client, Identity, SigningKey, Trust } from "ca2a-response";
import { takeTurns } from "./turns.js";

const [python, fixtures] = process.argv.slice(2);
const server = spawn(python, [`${import.meta.dirname}/../https_agent.py`, fixtures], {
  stdio: ["pipe", "pipe", "inherit"],
});
const agent = JSON.parse((await once(createInterface(server.stdout), "line"))[0]);
const message = readFileSync(`${fixtures}/typical.message.json`);
const identity = new Identity(Chain.fromJson(agent.chain), SigningKey.parse(agent.key));
const trust = Trust.pinnedKey(agent.agent_key);

// Clients with the same `caRoots` share connections, and a first call must make its own.
let clients = 0;
const ownRoots = () => `${agent.certificate}\n# ${clients++}\n`;
const ours = () => new Client(agent.url, identity, { trust, caRoots: ownRoots() });
const payload = Buffer.alloc(256);
const call = async (client) => (await client.sendTask("read", { payload })).body;
const sealedCall = async (client) => (await client.sendSealedTask("read", { payload })).body;

async function post(pool) {
  const outgoing = request(`${agent.url}/plain`, { method: "POST", agent: pool }).end(message);
  return json((await once(outgoing, "response"))[0]);
}

const client = ours();
await client.connect();
const pool = new Agent({ keepAlive: true, ca: agent.certificate });
const calls = {
  "node-https:warm-call": () => call(client),
  "node-sealed-https:warm-call": () => sealedCall(client),
  "node-plain-https:warm-call": () => post(pool),
  "node-https:first-call": () => call(ours()),
  "node-sealed-https:first-call": () => sealedCall(ours()),
  "node-plain-https:first-call": () => post(new Agent({ ca: agent.certificate })),
};

await takeTurns(Object.keys(calls), async (name, work) => {
  const contender = calls[`${name}:${work}`];
  // The connection has been idle since the last turn.
  if (work === "warm-call") await contender();
  const started = performance.now();
  if ((await contender()).accepted !== true) throw new Error("no body");
  return performance.now() - started;
});
server.stdin.end();
