// The source of each entry point: it loads a build of the core, and installs it and the platform.

import { readFileSync, writeFileSync } from "node:fs";

const OVER_FETCH = `
  import { fetchCarrier } from "../fetch.js";
  const parts = { carrier: fetchCarrier };`;

// How each platform makes its requests.
const PARTS = {
  node: `
    import { listenerApp } from "../platform/node-app.js";
    import { nodeCarrier } from "../platform/node-carrier.js";
    import { decompress } from "../platform/node-decompress.js";
    import { ownTurn } from "../platform/node-turns.js";
    const parts = { carrier: nodeCarrier, decompress, listenerApp, ownTurn };`,
  workerd: OVER_FETCH,
  browser: OVER_FETCH,
};

// Each loader returns the code that starts the WebAssembly of `build`.

/**
 * Bundlers agree on no way to find a file beside a module, but all of them carry a string. The
 * CommonJS build has another module of this name that reads the file.
 */
export function inlined(build, folder, platform) {
  const base64 = readFileSync(`ts/generated/${build}.wasm`, "base64");
  writeFileSync(
    `${folder}/${build}.bytes.js`,
    `export const wasm = (decode) => decode("${base64}");\n`,
  );
  const decode = platform === "node" ? "nodeBytes" : "browserBytes";
  return `
    import { wasm } from "./${build}.bytes.js";
    import { ${decode} } from "../platform/base64.js";
    bindings.initSync({ module: wasm(${decode}) });`;
}

/** A Worker cannot compile bytes; its bundler provides the compiled module. */
export function imported(build) {
  return `
    import module from "./${build}.wasm";
    bindings.initSync({ module });`;
}

/** The smallest download for a page. It needs top-level await. */
export function fetched(build) {
  return `await bindings.default({ module_or_path: new URL("./${build}.wasm", import.meta.url) });`;
}

function writeEntry(name, { platform, loader, folder }) {
  // Node downloads nothing at run time, so its base entry point can afford the curve tables.
  const build = name === "base" && platform === "node" ? "base-tables" : name;
  const path = `ts/generated/${name}.${platform}.js`;
  const source = `
    import * as bindings from "./${build}.js";
    import { installBuild } from "../native.js";
    import { installPlatform } from "../platform/current.js";
    ${PARTS[platform]}
    ${loader(build, folder, platform)}
    installBuild("${name}", bindings);
    installPlatform({ name: "${platform}", ...parts });
    export * from "../${name}.js";`;
  writeFileSync(path, source);
  return path;
}

// These entry points have no build of their own, and use the callee's.
const OVER_CALLEE = { "a2a-agent": "a2a/agent", receipts: "receipts" };

function writeEntryOverCallee(name, { platform }) {
  const path = `ts/generated/${name}.${platform}.js`;
  const source = `import "./callee.${platform}.js"; export * from "../${OVER_CALLEE[name]}.js";`;
  writeFileSync(path, source);
  return path;
}

/** Returns the paths of the sources. */
export function writeEntries(variant) {
  const builds = ["base", "hardware", "callee"];
  return [
    ...builds.map((name) => writeEntry(name, variant)),
    ...Object.keys(OVER_CALLEE).map((name) => writeEntryOverCallee(name, variant)),
  ];
}
