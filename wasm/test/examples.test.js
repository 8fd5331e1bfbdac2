// The code in the docs and under examples/.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, it } from "node:test";
import { ChannelKey, ReadableDenial, Sealed } from "ca2a-response/callee";
import * as vite from "vite";
import { launchChromium, serveSite } from "./support/chromium.js";
import { agentKey, offerFor, root } from "./support/fixtures.js";
import { firstLine, inRepository, launchPeer, listen } from "./support/peer.js";
import { codeBlocks, userFolder } from "./support/programs.js";
import { agentFor } from "./support/receipts.js";

const peer = await launchPeer();
after(peer.close);

async function policyOf(scenario) {
  const url = `${peer.control_url}/scenarios/node-examples/${scenario}`;
  return (await (await fetch(url, { method: "POST" })).json()).client.trust;
}

function folderWithPackage(t) {
  const user = userFolder(t, peer);
  cpSync(inRepository("wasm/test/node_modules"), join(user.cwd, "node_modules"), {
    recursive: true,
  });
  return user;
}

const PROGRAMS = {
  "docs/javascript.md": codeBlocks("docs/javascript.md").join(""),
  "examples/node/recipes.js": readFileSync(inRepository("examples/node/recipes.js"), "utf8"),
};

for (const [name, source] of Object.entries(PROGRAMS)) {
  it(`runs the code in ${name}`, async (t) => {
    const user = folderWithPackage(t);
    user.write("policy.json", JSON.stringify(await policyOf("sev-snp-accepted")));
    const output = await user.runScript(source);
    assert.match(output, /^accepted /);
    for (const [, promised] of source.matchAll(/console\.log.*; \/\/ (.*)/g)) {
      assert.ok(output.split("\n").includes(promised), `${promised} is not in ${output}`);
    }
  });
}

it("runs the Node agent", async (t) => {
  const user = folderWithPackage(t);
  user.write("agent.js", readFileSync(inRepository("examples/node/agent.js")));
  const agent = (key, capability) =>
    user.run("node", ["agent.js", peer.reference_url, key, "chain.json", "caller.pem", capability]);
  assert.match(await agent(peer.channel_key, "read"), /^accepted \(pinned\)/);
  await assert.rejects(agent(peer.channel_key, "write"), /SCOPE_NOT_PERMITTED.*may have run/s);
  await assert.rejects(agent(ChannelKey.generate().publicKey, "read"), /pinned.*did not run/s);
});

async function openPage(t, user, url) {
  const browser = await launchChromium();
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1100, height: 720 } });
  page.setDefaultTimeout(120_000);
  await page.goto(url, { waitUntil: "networkidle" });
  await page.setInputFiles("[name=chain]", join(user.cwd, "chain.json"));
  await page.setInputFiles("[name=key]", join(user.cwd, "caller.pem"));
  const send = async (fields) => {
    for (const [name, value] of Object.entries(fields)) await page.fill(`[name=${name}]`, value);
    await page.click("#call button");
    await page.waitForSelector("#call button:enabled");
    return page.innerText("#result");
  };
  return { page, send };
}

function viteApp(t) {
  const user = folderWithPackage(t);
  cpSync(inRepository("examples/page"), user.cwd, { recursive: true });
  return { user, config: { root: user.cwd, logLevel: "error" } };
}

it("calls from the page under Vite's development server", async (t) => {
  const { user, config } = viteApp(t);
  process.env.AGENT_URL = peer.reference_url;
  const server = await vite.createServer({ ...config, server: { host: "127.0.0.1", port: 0 } });
  try {
    const { page, send } = await openPage(t, user, (await server.listen()).resolvedUrls.local[0]);
    const shown = await send({ channelKey: peer.channel_key });
    assert.match(shown, /^Accepted.*Assurance\s+pinned\s+Request digest\s+[0-9a-f]{64}/s);
    await page.screenshot({ path: inRepository("build/page.png") });
    assert.match(await send({ capability: "write" }), /^Denied.*SCOPE_NOT_PERMITTED/s);
    // The reference itself, on another origin, with no CORS.
    assert.match(await send({ url: peer.reference_url }), /^Not sent.*connection_failed/s);
  } finally {
    await server.close();
  }
});

it("shows a peer's words as text in the built page", async (t) => {
  const markup = "<img src=x onerror=\"document.title='ran'\">";
  const agent = await listen(async (request, response) => {
    if (request.method === "GET") return response.end(offerFor(request.url));
    const envelope = Buffer.concat(await request.toArray());
    const { status, bytes } = agentKey
      .receive(envelope)
      .deny(403, { code: markup, message: markup });
    response.writeHead(status).end(bytes);
  });
  const { user, config } = viteApp(t);
  await vite.build(config);
  const site = await serveSite(join(user.cwd, "dist"), agent.url);
  t.after(agent.close);
  t.after(site.close);
  const { page, send } = await openPage(t, user, site.url);
  assert.ok((await send({})).includes(markup));
  assert.equal(await page.locator("img").count(), 0);
  assert.match(await send({ channelKey: "no key" }), /^Not sent.*hex/s);
});

it("shows a sealed stream's text as it arrives in the page, and a cut one as lost", async (t) => {
  const { user, config } = viteApp(t);
  user.write("agent.js", readFileSync(inRepository("examples/node/sealed-callee.js")));
  const env = { ...process.env, ROOT_KEY: peer.root_key, PORT: 0 };
  const agent = spawn("node", ["agent.js"], { cwd: user.cwd, env });
  t.after(() => agent.kill());
  const [url, channelKey] = (await firstLine(agent)).split(" ");
  await vite.build(config);
  const site = await serveSite(join(user.cwd, "dist"), url);
  t.after(site.close);
  const { page, send } = await openPage(t, user, site.url);
  await page.check("[name=sealed]");
  assert.match(await send({ channelKey }), /^Accepted.*You said: hello.*pinned/s);

  const cut = send({ payload: "and so on ".repeat(300) });
  await page.waitForSelector("#output:has-text('and so on')");
  assert.equal(await page.innerText("#outcome"), "Streaming…");
  await page.screenshot({ path: inRepository("build/page-streaming.png") });
  agent.kill();
  assert.match(await cut, /^Lost.*You said: and so on.*connection_lost/s);
  await page.screenshot({ path: inRepository("build/page-lost.png") });
});

it("checks a receipt in the page, as text, and loads the verifier only then", async (t) => {
  const markup = "<img src=x onerror=\"document.title='ran'\">";
  const { callee, client } = agentFor(({ payload }) => {
    if (!payload) throw new ReadableDenial(402, markup, "");
    return new Sealed("paid");
  });
  const options = { receipt: true, grant: ["write"] };
  const paid = await client.sendSealedTask("read", { ...options, payload: "pay 5" });
  const denied = await client.sendSealedTask("read", options).catch((error) => error);

  const { user, config } = viteApp(t);
  await vite.build(config);
  const site = await serveSite(join(user.cwd, "dist"));
  t.after(site.close);
  const { page } = await openPage(t, user, site.url);
  const loadedBytes = () =>
    page.evaluate(() =>
      performance.getEntriesByType("resource").reduce((sum, file) => sum + file.decodedBodySize, 0),
    );
  const beforeChecking = await loadedBytes();

  const choose = (name, text) =>
    page.setInputFiles(`[name=${name}]`, { name, mimeType: "", buffer: Buffer.from(text) });
  const verdict = async () => {
    await page.waitForSelector("#verdict:not([data-outcome=idle], [data-outcome=checking])");
    return page.innerText("#verdict");
  };
  const check = () => page.click("#audit button").then(verdict);
  const drop = async (text) => {
    const dataTransfer = await page.evaluateHandle((text) => {
      const dropped = new DataTransfer();
      dropped.items.add(new File([text], "dropped.json"));
      return dropped;
    }, text);
    await page.dispatchEvent("h1", "drop", { dataTransfer });
    return verdict();
  };
  const pin = { version: 1, trust: "pinned_key", keys: [callee.publicKey] };
  await choose("policy", JSON.stringify({ ...pin, signers: [callee.signer] }));
  await page.fill("[name=root]", root.publicKey);

  assert.ok((await drop(denied.receipt.toJson())).includes(markup));
  assert.equal(await page.locator("img").count(), 0);
  assert.ok((await loadedBytes()) > 2 * beforeChecking);
  assert.match(await drop(markup), /^Invalid.*Check\s+format/s);

  await choose("receipt", paid.receipt.toJson());
  await choose("payloadFile", "pay 5");
  await choose("outputFile", "paid");
  assert.match(await check(), RegExp(`^Verified.*${callee.signer}.*payload, output`, "s"));
  await page.screenshot({ path: inRepository("build/page-receipt.png"), fullPage: true });
  await choose("payloadFile", "pay 5000000");
  assert.match(await page.innerText("#verdict"), /^No receipt checked/);
  assert.match(await check(), /^Invalid.*Check\s+content/s);
  await choose("policy", '{"version": 1, "trust": "unattested"}');
  assert.match(await check(), /^Not checked.*unattested/s);
});
