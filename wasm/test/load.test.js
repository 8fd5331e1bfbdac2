// Bursts, at both ends.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { it } from "node:test";
import { Client, PendingResponse, Trust } from "ca2a-response";
import { appraise, TASK_PATH, verdictOf } from "./support/deliveries.js";
import { identity, root } from "./support/fixtures.js";
import { firstLine, inRepository, listen } from "./support/peer.js";
import { gate, sealedCallee } from "./support/sealed.js";

/** Makes the calls at once, and counts how they end. */
async function burst(url, calls, payloadBytes, onEnd = () => {}) {
  // Both limits count from a call's start, and a slow machine needs more than their 30 seconds.
  const client = new Client(url, identity, { trust: Trust.unattested(), peerMaxAgeMs: 300_000 });
  const options = { payload: new Uint8Array(payloadBytes), timeoutMs: 300_000 };
  const send = () => verdictOf(client.sendTask("read", options)).finally(onEnd);
  const counts = {};
  for (const end of await Promise.all(Array.from({ length: calls }, send))) {
    counts[end] = (counts[end] ?? 0) + 1;
  }
  return counts;
}

function start(t, command, args) {
  const child = spawn(command, args, { stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => child.kill("SIGKILL"));
  return child;
}

it("loses none of 2,000 calls of 200 KB that start at once", async (t) => {
  const settings = ["--port=0", "--json", "--capability=read", "--trusted-issuer", root.publicKey];
  const agent = start(t, inRepository("build/venv/bin/ca2a-response"), [
    "serve",
    "--echo",
    ...settings,
  ]);
  const { url } = JSON.parse(await firstLine(agent));
  assert.deepEqual(await burst(url, 2000, 200_000), { accepted: 2000 });
});

it("holds 1,000 tasks of 780 KB in bounded memory, and refuses the excess", async (t) => {
  const script = inRepository("wasm/test/support/held-agent.js");
  const agent = start(t, process.execPath, [script, root.publicKey]);
  const url = await firstLine(agent);
  let [held, ended] = [0, 0];
  const allArrived = gate();
  const check = () => held + ended === 1000 && allArrived.open();
  createInterface(agent.stdout).on("line", () => check(held++));
  const calls = burst(url, 1000, 780_000, () => check(ended++));
  await allArrived.opened;

  const peakBytes = await (await fetch(`${url}/release`)).json();
  t.diagnostic(`${held} tasks held, in ${peakBytes >> 20} MiB`);
  const refused = "CALLEE_BUSY admission not_started";
  assert.deepEqual(await calls, { accepted: held, [refused]: 1000 - held });
  assert.ok(held >= 32 && peakBytes < 768 << 20, `${held} tasks, ${peakBytes} bytes`);
});

it("lets a large task start while small ones keep coming", async (t) => {
  const server = await listen(sealedCallee(() => {}).listener);
  t.after(server.close);
  const client = new Client(server.url, identity, { trust: Trust.unattested() });
  let [calls, isOver] = [0, false];
  const [warm, MOST_CALLS] = [gate(), 3000];
  const loops = Array.from({ length: 64 }, async () => {
    while (!isOver && calls < MOST_CALLS) {
      await client.sendSealedTask("read");
      if (++calls === 200) warm.open();
    }
  });
  await warm.opened;
  const newcomer = new Client(server.url, identity, { trust: Trust.unattested() });
  await newcomer.sendSealedTask("read", { payload: new Uint8Array(200_000), timeoutMs: 300_000 });
  isOver = true;
  assert.ok(calls < MOST_CALLS, "it waited until the small ones had ended");
  await Promise.all(loops);
});

it("starts no task whose caller left while a handler kept the process busy", async (t) => {
  const [ended, sockets, outcomes] = [gate(), [], []];
  let runs = 0;
  // The callers leave during the first handler, so the server has had no moment to notice.
  const handler = () => {
    runs++;
    for (const socket of sockets) socket.destroy();
  };
  const onOutcome = ({ outcome }) => outcomes.push(outcome) === 5 && ended.open();
  const { url, close } = await listen(sealedCallee(handler, { onOutcome }).listener);
  t.after(close);

  const peer = await appraise(url);
  const requests = [];
  while (sockets.length < 5) {
    const { requestBytes } = new PendingResponse(peer, await identity.buildMessage(peer, "read"));
    const head = `POST ${TASK_PATH} HTTP/1.1\r\nHost: a\r\nContent-Length: ${requestBytes.length}`;
    requests.push(Buffer.concat([Buffer.from(`${head}\r\n\r\n`), requestBytes]));
    sockets.push(connect(new URL(url).port, "127.0.0.1"));
    await once(sockets.at(-1), "connect");
  }
  for (const socket of sockets) socket.write(requests.pop());
  await ended.opened;
  assert.equal(runs, 1);
});
