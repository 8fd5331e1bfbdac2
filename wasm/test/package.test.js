// The package as it is shipped and installed.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, it } from "node:test";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { inRepository, launchPeer, readJson } from "./support/peer.js";
import { codeBlocks, userFolder } from "./support/programs.js";

const DIST = inRepository("wasm/test/node_modules/ca2a-response/wasm/dist/");
const [FIRST_CALL] = codeBlocks("docs/javascript.md");
const INSTALL = ["install", "--no-audit", "--no-fund", "--prefer-offline"];

const peer = await launchPeer();
after(peer.close);

/** A file and all that it loads. */
function downloads(path, found = new Set()) {
  found.add(path);
  const source = path.endsWith(".js") ? readFileSync(DIST + path, "utf8") : "";
  for (const [, name] of source.matchAll(/"\.\/([\w.-]+\.(?:js|wasm))"/g)) {
    const next = join(dirname(path), name);
    if (!found.has(next) && !next.endsWith("_bg.js")) downloads(next, found);
  }
  return [...found];
}

// WebAssembly that is inlined as base64 compresses less well than a file of it.
const BASE_BUILDS = [
  { entry: "base.browser.js", wasm: "base.wasm", kilobytes: 230 },
  { entry: "base.workerd.js", wasm: "base.wasm", kilobytes: 230 },
  { entry: "inline/base.browser.js", wasm: "base.bytes.js", kilobytes: 292 },
  { entry: "inline/base.node.js", wasm: "base-tables.bytes.js", kilobytes: 335 },
];

for (const { entry, wasm, kilobytes } of BASE_BUILDS) {
  it(`keeps ${entry} within ${kilobytes} KB gzipped`, (t) => {
    const files = downloads(entry);
    const size = files.reduce((sum, path) => sum + gzipSync(readFileSync(DIST + path)).length, 0);
    t.diagnostic(`${size} bytes: ${files}`);
    const builds = files.filter((path) => /\.(wasm|bytes\.js)$/.test(path));
    assert.deepEqual(builds, [join(dirname(entry), wasm)]);
    assert.ok(size <= kilobytes * 1000, `${size} bytes`);
  });
}

it("has the workspace's version, no dependencies and no path of its builder", () => {
  const manifest = readJson("package.json");
  const [, version] = readFileSync(inRepository("Cargo.toml"), "utf8").match(/^version = "(.*)"/m);
  assert.equal(manifest.version, version);
  assert.equal(manifest.dependencies, undefined);
  for (const name of readdirSync(DIST, { recursive: true }).filter((name) => name.includes("."))) {
    const content = readFileSync(DIST + name);
    assert.ok(!content.includes(inRepository("")) && !content.includes(".cargo/"), name);
  }
});

it("installs from its tarball, calls, and has types that need no others", async (t) => {
  const user = userFolder(t, peer);
  await user.run("npm", [...INSTALL, inRepository("build/npm/ca2a-response.tgz")]);
  assert.match(await user.runScript(FIRST_CALL), /^accepted pinned [0-9a-f]{64} /);

  const programs = ["typed.ts", "typed-outcomes.ts", "typed-receipts.ts"];
  for (const name of programs) {
    user.write(name, readFileSync(inRepository(`wasm/test/support/${name}`)));
  }
  const strict = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2022"];
  await user.run(inRepository("node_modules/.bin/tsc"), [...strict, ...programs]);
});

it("installs from a git URL, and calls", async (t) => {
  const user = userFolder(t, peer);
  // The clone compiles our own crates, over a copy of the checkout's compiled dependencies.
  await user.run("cp", ["-a", inRepository("target/cross"), "compiled"]);
  const borrowed = { CARGO_BUILD_BUILD_DIR: join(user.cwd, "compiled") };
  await user.run("npm", [...INSTALL, `git+${pathToFileURL(inRepository(""))}`], borrowed);
  assert.match(await user.runScript(FIRST_CALL), /^accepted pinned /);
});
