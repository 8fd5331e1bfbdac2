// Redis servers on loopback, which last as long as their test.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { inRepository, listen } from "./peer.js";

export async function startRedis(t, port, ...settings) {
  const folder = mkdtempSync(join(tmpdir(), "redis-"));
  const options = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder];
  const child = spawn(inRepository("tools/redis-server"), [...options, ...settings]);
  child.on("exit", () => rmSync(folder, { recursive: true }));
  t.after(() => child.kill("SIGKILL"));
  for await (const line of createInterface(child.stdout)) {
    if (/ready to accept/i.test(line)) return () => child.kill("SIGKILL") && once(child, "exit");
  }
  assert.fail("Redis did not start");
}

export async function freePort() {
  const { url, close } = await listen();
  close();
  return new URL(url).port;
}

/** Two primaries with half of the slots each. Returns a client of each. */
export async function startCluster(t) {
  const nodes = [];
  let previous;
  for (const first of [0, 8192]) {
    const [port, bus] = await Promise.all([freePort(), freePort()]);
    const settings = ["--cluster-enabled", "yes", "--cluster-port", bus];
    await startRedis(t, port, ...settings, "--cluster-announce-ip", "127.0.0.1");
    const node = new Redis(port, "127.0.0.1").on("error", () => {});
    t.after(() => node.disconnect());
    await node.cluster("ADDSLOTSRANGE", first, first + 8191);
    if (previous) await node.cluster("MEET", "127.0.0.1", ...previous);
    previous = [port, bus];
    nodes.push(node);
  }
  for (const node of nodes) {
    while (!(await node.cluster("INFO")).includes("cluster_state:ok")) await sleep(50);
  }
  return nodes;
}
