// Large payloads and long streams, against the real callees.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { after, it } from "node:test";
import { promisify } from "node:util";
import { Sealed } from "ca2a-response/callee";
import { launchChromium, serveSite } from "./support/chromium.js";
import { inRepository } from "./support/peer.js";
import { launchPythonAgent, SERVERS, sealedCallee } from "./support/sealed.js";

const SCORES = [0.25, -1.5, 1e-9];
const DOCUMENT_BYTES = 50_000_000;
const timeoutMs = 300_000;

const agent = await launchPythonAgent();
after(agent.close);

function echoOf(payload) {
  const sha256 = createHash("sha256").update(payload).digest("hex");
  return { bytes: payload.length, sha256, scores: SCORES };
}

const skip = process.platform !== "linux" && "reads memory use from /proc";
it("streams 1 GiB from Python to a slow reader, in bounded memory", { skip }, async (t) => {
  const fresh = await launchPythonAgent();
  t.after(fresh.close);
  const order = JSON.stringify({ ...fresh.plan, pid: fresh.pid, bytes: 1 << 30 });
  const reader = inRepository("wasm/test/support/slow-reader.js");
  const { stdout } = await promisify(execFile)(process.execPath, [reader, order]);
  t.diagnostic(stdout.trim());
  const { outcome, bytes, callerGrowth, calleeGrowth } = JSON.parse(stdout);
  assert.deepEqual([outcome, bytes], ["accepted", 1 << 30]);
  assert.ok(callerGrowth < 64 << 20 && calleeGrowth < 64 << 20, stdout);
});

it("sends 50 MB to each callee, and gets floats back", async (t) => {
  const payload = randomBytes(DOCUMENT_BYTES);
  const python = await agent.client.sendSealedTask("echo", { payload, timeoutMs });
  assert.deepEqual(python.json(), echoOf(payload));
  const callee = sealedCallee((task) => Sealed.json(echoOf(task.payload)));
  for (const serve of Object.values(SERVERS)) {
    const reply = await (await serve(t, callee)).sendSealedTask("read", { payload, timeoutMs });
    assert.deepEqual(reply.json(), echoOf(payload));
  }
});

it("sends 50 MB from Chromium, and gets floats back", async (t) => {
  const site = await serveSite(inRepository("wasm/test"), agent.plan.url);
  t.after(site.close);
  const browser = await launchChromium();
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(`${site.url}/package.json`);
  const inPage = async ({ channel_key, chain, key, size, timeoutMs }) => {
    const lib = await import("/node_modules/ca2a-response/wasm/dist/base.browser.js");
    const identity = new lib.Identity(lib.Chain.fromJson(chain), lib.SigningKey.parse(key));
    const trust = lib.Trust.pinnedKey(channel_key);
    const client = new lib.Client(`${location.origin}/agent`, identity, { trust });
    return (await client.sendSealedTask("echo", { payload: "x".repeat(size), timeoutMs })).json();
  };
  const result = await page.evaluate(inPage, { ...agent.plan, size: DOCUMENT_BYTES, timeoutMs });
  assert.deepEqual(result, echoOf("x".repeat(DOCUMENT_BYTES)));
});
