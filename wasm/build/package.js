// Writes wasm/dist/ from the TypeScript and from what rust.sh left in wasm/ts/generated/.

import { execFileSync } from "node:child_process";
import { copyFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const BUILDS = ["base", "hardware", "callee"];

// How each platform gets its WebAssembly and makes its requests.
const PLATFORMS = {
  node: (wasm) => `
    import { readFileSync } from "node:fs";
    import { nodeCarrier as carrier } from "../platform/node-carrier.js";
    bindings.initSync({ module: readFileSync(new URL("${wasm}", import.meta.url)) });`,
  // A Worker cannot compile bytes; its bundler provides the compiled module.
  workerd: (wasm) => `
    import module from "${wasm}";
    import { fetchCarrier as carrier } from "../fetch.js";
    bindings.initSync({ module });`,
  browser: (wasm) => `
    import { fetchCarrier as carrier } from "../fetch.js";
    await bindings.default({ module_or_path: new URL("${wasm}", import.meta.url) });`,
};

function writeEntry(name, platform) {
  const path = `ts/generated/${name}.${platform}.js`;
  const source = `
    import * as bindings from "./${name}.js";
    import { installBuild } from "../native.js";
    import { installPlatform } from "../platform/current.js";
    ${PLATFORMS[platform](`./${name}.wasm`)}
    installBuild("${name}", bindings);
    installPlatform({ name: "${platform}", carrier });
    export * from "../${name}.js";`;
  writeFileSync(path, source);
  return path;
}

rmSync("dist", { recursive: true, force: true });
for (const platform of Object.keys(PLATFORMS)) {
  await build({
    entryPoints: BUILDS.map((name) => writeEntry(name, platform)),
    absWorkingDir: process.cwd(),
    outdir: "dist",
    chunkNames: `shared.${platform}-[hash]`,
    bundle: true,
    splitting: true,
    format: "esm",
    target: "es2022",
    external: ["node:*", "*.wasm"],
    minify: true,
    keepNames: true,
    sourcemap: "linked",
  });
}
for (const name of BUILDS) copyFileSync(`ts/generated/${name}.wasm`, `dist/${name}.wasm`);

// Checks the types, and writes the declarations.
execFileSync("npx", ["tsc", "--project", "."], { stdio: "inherit" });
