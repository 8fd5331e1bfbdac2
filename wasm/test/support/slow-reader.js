// Reads a long stream from the Python agent with pauses, in a process of its own, and prints how
// far the peak memory of each end rose.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Chain, Client, Identity, SigningKey, Trust } from "ca2a-response";

const { url, channel_key, chain, key, pid, bytes: total } = JSON.parse(process.argv[2]);
const identity = new Identity(Chain.fromJson(chain), SigningKey.parse(key));
const client = new Client(url, identity, { trust: Trust.pinnedKey(channel_key) });

/** `VmRSS` is a process's memory now, and `VmHWM` its peak. */
function memory(id, field) {
  const status = readFileSync(`/proc/${id}/status`, "utf8");
  return 1024 * status.match(`${field}:\\s*(\\d+) kB`)[1];
}

await client.sendSealedTask("stream", { payload: JSON.stringify({ bytes: 1 }) });
const [callerStart, calleeStart] = [memory("self", "VmRSS"), memory(pid, "VmRSS")];

const payload = JSON.stringify({ bytes: total });
const stream = client.streamSealedTask("stream", { payload, timeoutMs: 3_600_000 });
let [bytes, count] = [0, 0];
for await (const item of stream) {
  assert.deepEqual([item[0], item.at(-1)], [count % 256, count % 256]);
  // Without backpressure, the callee would run far ahead in the first pause.
  if (count % 512 === 0) await sleep(count === 0 ? 3000 : 100);
  bytes += item.length;
  count++;
}

const callerGrowth = memory("self", "VmHWM") - callerStart;
const calleeGrowth = memory(pid, "VmHWM") - calleeStart;
console.log(
  JSON.stringify({ outcome: stream.accepted.outcome, bytes, callerGrowth, calleeGrowth }),
);
