// Running programs as a user would, in a folder that has the files that the examples read.

import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { inRepository } from "./peer.js";

const AGENT_IN_THE_DOCS = /https:\/\/agent\.example|http:\/\/127\.0\.0\.1:8000/g;

export function codeBlocks(page) {
  const blocks = readFileSync(inRepository(page), "utf8").matchAll(
    /^```(?:js|javascript)\n(.*?)^```/gms,
  );
  return [...blocks].map(([, code]) => code);
}

export function userFolder(t, peer) {
  const cwd = mkdtempSync(join(tmpdir(), "ca2a-user-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  const write = (name, content) => writeFileSync(join(cwd, name), content);
  write("package.json", '{"type": "module"}');
  write("chain.json", JSON.stringify({ chain: peer.chain }));
  write("caller.pem", peer.holder_pem);
  write("agent.pub", `${peer.channel_key}\n`);

  const run = async (command, args, more = {}) => {
    const env = { ...process.env, ...more };
    return (await promisify(execFile)(command, args, { cwd, env })).stdout;
  };
  const runScript = (source) => {
    write("main.js", source.replaceAll(AGENT_IN_THE_DOCS, peer.reference_url));
    return run("node", ["main.js"]);
  };
  return { cwd, write, run, runScript };
}
