// Chromium, and a web server for it.

import { execFileSync } from "node:child_process";
import { readFile } from "node:fs/promises";
import { request as forward } from "node:http";
import { extname, join } from "node:path";
import { pipeline } from "node:stream";
import { chromium } from "playwright-core";
import { listen } from "./peer.js";

const TYPES = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".wasm": "application/wasm",
};

export function launchChromium(args = []) {
  const found = () =>
    execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? found(),
    args: ["--disable-gpu", "--disable-quic", ...args],
  });
}

/** Serves a folder, and `/agent/` as a reverse proxy for `agentUrl`, which needs no CORS. */
export function serveSite(folder, agentUrl) {
  return listen(async (request, response) => {
    const { pathname, search } = new URL(request.url, "http://site");
    if (pathname.startsWith("/agent/")) {
      const { method, headers } = request;
      const url = agentUrl + pathname.slice("/agent".length) + search;
      const relay = (reply) =>
        pipeline(reply, response.writeHead(reply.statusCode, reply.headers), () => {});
      request.pipe(forward(url, { method, headers }, relay));
      return;
    }
    const file = join(folder, pathname.replace(/\/$/, "/index.html"));
    const content = await readFile(file).catch(() => undefined);
    response.writeHead(content ? 200 : 404, {
      "Content-Type": TYPES[extname(file)] ?? "text/plain",
    });
    response.end(content);
  });
}
