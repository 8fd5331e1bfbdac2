// Users' tools with their default settings, on the packed package. `make consumers` adds Next.js.

import assert from "node:assert/strict";
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, it } from "node:test";
import { promisify } from "node:util";
import * as esbuild from "esbuild";
import * as vite from "vite";
import { serveSite } from "./support/chromium.js";
import { consumerProject, EXPECTED, pageRunner, settingsFor } from "./support/consumers.js";
import { inRepository, launchPeer, listen } from "./support/peer.js";
import { serveWorker } from "./support/workerd.js";

const TOOLS = inRepository("wasm/consumers/node_modules/");
const requireTool = createRequire(TOOLS);
const webpack = promisify(requireTool("webpack"));

const peer = await launchPeer();
after(peer.close);
const ENV = { SETTINGS: JSON.stringify(settingsFor(peer)), EXPECTED: JSON.stringify(EXPECTED) };

const user = consumerProject({ after }, peer);
const inProject = (path) => join(user.cwd, path);
const PACKAGE = "node_modules/ca2a-response";
cpSync(inRepository(`wasm/test/${PACKAGE}`), inProject(PACKAGE), { recursive: true });
symlinkSync(inRepository("node_modules/@a2a-js"), inProject("node_modules/@a2a-js"));

const runInPage = await pageRunner({ after });

// As in Node before 20.19, `require` cannot load an ES module.
const node = (file) => user.run("node", ["--no-experimental-require-module", file], ENV);

async function callsOnNode(file) {
  assert.deepEqual(JSON.parse(await node(file)), EXPECTED);
}

async function resultInPage(t, folder) {
  const site = await serveSite(folder, peer.reference_url);
  t.after(site.close);
  return runInPage(site.url, settingsFor(peer, `${site.url}/agent`));
}

async function callsInPage(t, folder, scriptAttributes) {
  writeFileSync(join(folder, "index.html"), `<script ${scriptAttributes}></script>`);
  assert.deepEqual(await resultInPage(t, folder), EXPECTED);
}

/** A folder with no node_modules above it, so a bundle must hold all that it needs. */
function outputFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), "ca2a-bundle-"));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

it("calls from require", () => callsOnNode("server.cjs"));

it("calls from import, with the classes that require gives", () => callsOnNode("server.mjs"));

it("exports the same names to import and to require", async () => {
  for (const entry of ["", "/hardware", "/callee", "/receipts", "/a2a", "/a2a/client"]) {
    const name = `ca2a-response${entry}`;
    const required = createRequire(import.meta.url)(name);
    assert.deepEqual(Object.keys(await import(name)), Object.keys(required).sort(), name);
  }
});

it("calls from Jest", () => user.run(`${TOOLS}.bin/jest`, [], ENV));

const COMPILERS = { 5: `${TOOLS}.bin/tsc`, 7: inRepository("node_modules/.bin/tsc") };

for (const [version, tsc] of Object.entries(COMPILERS)) {
  it(`calls from TypeScript ${version} with --module commonjs`, async () => {
    const flags = ["--strict", "--module", "commonjs", "--target", "es2022", "--outDir", version];
    await user.run(tsc, [...flags, "typescript.ts"]);
    assert.match(await node(`${version}/typescript.js`), /^[0-9a-f]{64}\nSCOPE_NOT_PERMITTED\n$/);
  });
}

for (const [format, file] of Object.entries({ esm: "main.mjs", cjs: "main.cjs" })) {
  it(`calls from esbuild's ${format} bundle for Node`, async (t) => {
    const outfile = join(outputFolder(t), file);
    const entryPoints = [inProject("server.mjs")];
    await esbuild.build({ entryPoints, bundle: true, platform: "node", format, outfile });
    await callsOnNode(outfile);
  });
}

const PAGE_BUNDLES = {
  "by default": {},
  "as a module": { format: "esm" },
  "as CommonJS": { format: "cjs" },
};

for (const [how, options] of Object.entries(PAGE_BUNDLES)) {
  it(`calls from esbuild's bundle for a page, ${how}`, async (t) => {
    const outdir = outputFolder(t);
    await esbuild.build({ entryPoints: [inProject("page.mjs")], bundle: true, outdir, ...options });
    await callsInPage(t, outdir, `src="page.js" type="${options.format ? "module" : ""}"`);
  });
}

it("calls from require in a page, when the bundler lacks the module condition", async (t) => {
  const folder = outputFolder(t);
  const stdin = {
    contents: 'globalThis.run = require("./requires.cjs").run',
    resolveDir: user.cwd,
  };
  await esbuild.build({ stdin, bundle: true, conditions: [], outfile: join(folder, "page.js") });
  await callsInPage(t, folder, 'src="page.js"');
});

async function runWebpack(t, entry, options) {
  const path = outputFolder(t);
  // Minifying would take most of this file's time. Next.js does it in `make consumers`.
  const optimization = { minimize: false };
  const stats = await webpack({
    context: user.cwd,
    entry,
    output: { path },
    optimization,
    ...options,
  });
  assert.deepEqual(stats.toJson("errors-only").errors, []);
  return path;
}

it("calls from webpack's bundle for Node", async (t) => {
  await callsOnNode(join(await runWebpack(t, "./server.mjs", { target: "node" }), "main.js"));
});

it("calls from webpack's bundle for a page", async (t) => {
  await callsInPage(t, await runWebpack(t, "./page.mjs"), 'src="main.js"');
});

async function runVite(t, options) {
  const outDir = outputFolder(t);
  await vite.build({ root: user.cwd, logLevel: "error", build: { outDir }, ...options });
  return outDir;
}

it("calls from Vite's bundle", async (t) => {
  assert.deepEqual(await resultInPage(t, await runVite(t)), EXPECTED);
});

const BASE_ONLY = `
  import { Chain, Client, Identity, SigningKey, Trust } from "ca2a-response";
  async function run({ url, chain, secret, channelKey }) {
    const identity = new Identity(Chain.fromJson(chain), SigningKey.parse(secret));
    const client = new Client(url, identity, { trust: Trust.pinnedKey(channelKey) });
    return client.sendTask("read").then(({ outcome }) => outcome, String);
  }`;

it("sends a task once after a 421, from Rollup's bundle without the condition node", async (t) => {
  const methods = [];
  const front = await listen(async (request, response) => {
    methods.push(request.method);
    await request.toArray();
    if (request.method === "POST") return response.writeHead(421).end();
    return response.end(await (await fetch(peer.reference_url + request.url)).text());
  });
  t.after(front.close);
  const settings = JSON.stringify(settingsFor(peer, front.url));
  user.write("once.mjs", `${BASE_ONLY}; run(${settings}).then(console.log);`);
  const plugins = [requireTool("@rollup/plugin-node-resolve").nodeResolve()];
  const bundle = await requireTool("rollup").rollup({ input: inProject("once.mjs"), plugins });
  const file = join(outputFolder(t), "main.mjs");
  await bundle.write({ file });
  assert.match(await node(file), /^UnauthenticatedReply/);
  assert.deepEqual(methods, ["GET", "POST"]);
});

it("gives Vite a .wasm file under the condition ca2a-wasm-file", async (t) => {
  const root = inProject("wasm-file");
  mkdirSync(root);
  const script = `${BASE_ONLY}; globalThis.run = run;`;
  writeFileSync(join(root, "index.html"), `<script type="module">${script}</script>`);
  const conditions = ["ca2a-wasm-file", ...vite.defaultClientConditions];
  const folder = await runVite(t, { root, resolve: { conditions } });
  assert.ok(readdirSync(join(folder, "assets")).some((name) => name.endsWith(".wasm")));
  assert.equal(await resultInPage(t, folder), "accepted");
});

for (const compatibilityDate of ["2021-11-02", "2024-11-10"]) {
  it(`calls from a Worker with the compatibility date ${compatibilityDate}`, async (t) => {
    const source = `${BASE_ONLY}
      export default { fetch: async () => new Response(await run(${ENV.SETTINGS})) };`;
    const worker = await serveWorker(source, { compatibilityDate });
    t.after(worker.close);
    assert.equal(await (await fetch(worker.url)).text(), "accepted");
  });
}
