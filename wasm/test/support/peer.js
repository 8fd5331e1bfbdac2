// The reference and the fault server, and where the repository keeps things.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const inRepository = (path) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));

export const readJson = (path) => JSON.parse(readFileSync(inRepository(path), "utf8"));

export const PYTHON = inRepository("build/venv/bin/python");

/** The first line that a child prints on `stream`. */
export async function firstLine(child, stream = child.stdout) {
  const exited = once(child, "close").then(([code]) => {
    throw new Error(`${child.spawnargs.join(" ")} exited with ${code}`);
  });
  const [line] = await Promise.race([once(createInterface(stream), "line"), exited]);
  return line;
}

export async function launchPeer() {
  const stdio = ["pipe", "pipe", "inherit"];
  const child = spawn(PYTHON, [inRepository("tests/peer/launch.py")], { stdio });
  return { ...JSON.parse(await firstLine(child)), close: () => child.stdin.end() };
}

/** Serves on a free loopback port. */
export async function listen(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  return { url: `http://127.0.0.1:${server.address().port}`, server, close };
}
