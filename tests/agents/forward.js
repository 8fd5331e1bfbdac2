// JavaScript's gateway, in front of any HTTP server.

import { createServer } from "node:http";
import { Gateway, taskOf } from "./packed.js";

const [root, upstream] = process.argv.slice(2);

function forward(request) {
  const { pathname, search } = new URL(request.url);
  const passed = new Request(upstream + pathname + search, request);
  passed.headers.set("ca2a-user", taskOf(request).user);
  return fetch(passed);
}

const settings = { capability: "agent", trustedIssuers: [root], manyUsers: true };
const gateway = new Gateway({ fetch: forward }, settings);
const server = createServer(gateway.listener).listen(0, "127.0.0.1", () => {
  const url = `http://127.0.0.1:${server.address().port}`;
  console.log(JSON.stringify({ url, channel_key: gateway.publicKey }));
});
