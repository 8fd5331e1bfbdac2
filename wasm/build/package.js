// Writes wasm/dist/ from the TypeScript and from what rust.sh left in wasm/ts/generated/.
//
//   dist/            ES modules that load a .wasm file, for Workers and plain pages,
//                    and Node's ES modules, which only re-export commonjs/
//   dist/inline/     ES modules that hold their WebAssembly, for bundlers
//   dist/commonjs/   inline/ as CommonJS, but it reads the .wasm files in dist/
//   dist/types/      the declarations
//
// A program must get one copy of our classes, or `instanceof` fails between `import` and `require`.
// So Node runs commonjs/ for both, and package.json's `module` condition gives a bundler inline/
// for both.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { fetched, imported, inlined, writeEntries } from "./entries.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const BUILDS = ["base", "base-tables", "hardware", "callee"];

const COMMON = { absWorkingDir: process.cwd(), target: "es2022", minify: true };

const BUNDLE = {
  ...COMMON,
  bundle: true,
  format: "esm",
  external: ["node:*", "*.wasm", "*.bytes.js", "@a2a-js/sdk"],
  keepNames: true,
  sourcemap: "linked",
};

/**
 * The A2A client stays outside the shared code. It has no class of ours, and must load the SDK in
 * the program's own module format, so that the SDK's classes are not doubled either.
 */
function writeA2a(folder, platform) {
  writeFileSync(
    `${folder}/a2a.${platform}.js`,
    `export * from "./a2a-agent.${platform}.js";\nexport * from "./a2a-client.js";\n`,
  );
}

/** Returns each entry point's file name, with the names that it exports. */
async function writeModules(variant) {
  const { folder, platform } = variant;
  const entryPoints = writeEntries(variant);
  const { metafile } = await build({
    ...BUNDLE,
    entryPoints,
    outdir: folder,
    chunkNames: `shared.${platform}-[hash]`,
    splitting: true,
    metafile: true,
  });
  writeA2a(folder, platform);
  const files = entryPoints.map((path) => basename(path));
  return files.map((file) => ({ file, names: metafile.outputs[`${folder}/${file}`].exports }));
}

function markAsCommonJs(folder, more) {
  writeFileSync(`${folder}/package.json`, JSON.stringify({ type: "commonjs", ...more }));
}

/** File by file, since esbuild shares code between entry points only as ES modules. */
async function writeCommonJs() {
  const paths = readdirSync("dist/inline").map((file) => `dist/inline/${file}`);
  await build({
    ...COMMON,
    entryPoints: paths.filter((path) => /(?<!\.bytes)\.js$/.test(path)),
    outdir: "dist/commonjs",
    format: "cjs",
    // This lists the exports in the form that Node's `import` reads.
    platform: "node",
    sourcemap: "linked",
  });
  for (const name of BUILDS) {
    const read = `require("node:fs").readFileSync(require.resolve("../${name}.wasm"))`;
    writeFileSync(`dist/commonjs/${name}.bytes.js`, `exports.wasm = () => ${read};\n`);
  }
  // A page has no files to read, but its bundler can `require` an ES module.
  const inline = BUILDS.map((name) => [`./${name}.bytes.js`, `../inline/${name}.bytes.js`]);
  markAsCommonJs("dist/commonjs", { browser: Object.fromEntries(inline) });
}

function writeNodeModules(entries) {
  // `export *` would add `__esModule`.
  for (const { file, names } of entries) {
    writeFileSync(`dist/${file}`, `export { ${names.join(", ")} } from "./commonjs/${file}";\n`);
  }
  writeA2a("dist", "node");
}

/** The declarations have the same shape as the code: CommonJS, which the .d.mts files re-export. */
function writeTypes() {
  // This checks the types too.
  execFileSync("npx", ["tsc", "--project", "."], { stdio: "inherit" });
  markAsCommonJs("dist/types");
  for (const name of ["base", "hardware", "callee", "receipts"]) {
    writeFileSync(`dist/types/${name}.d.mts`, `export * from "./${name}.js";\n`);
  }
  copyFileSync("dist/types/a2a/client.d.ts", "dist/types/a2a/client.d.mts");
  writeFileSync(
    "dist/types/a2a.d.mts",
    'export * from "./a2a/agent.js";\nexport * from "./a2a/client.mjs";\n',
  );
}

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist/inline", { recursive: true });
for (const name of BUILDS) copyFileSync(`ts/generated/${name}.wasm`, `dist/${name}.wasm`);
for (const folder of ["dist", "dist/inline"]) {
  await build({ ...BUNDLE, entryPoints: ["ts/a2a/client.ts"], outfile: `${folder}/a2a-client.js` });
}
await writeModules({ platform: "workerd", loader: imported, folder: "dist" });
await writeModules({ platform: "browser", loader: fetched, folder: "dist" });
await writeModules({ platform: "browser", loader: inlined, folder: "dist/inline" });
writeNodeModules(await writeModules({ platform: "node", loader: inlined, folder: "dist/inline" }));
await writeCommonJs();
writeTypes();
