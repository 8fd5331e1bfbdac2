// A callee on loopback.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";
import { Callee, type CalleeOptions, type Handler } from "ca2a-response/callee";
import { root } from "./support.js";

export function agent(options: Partial<CalleeOptions> = {}, handler: Handler = () => {}): Callee {
  const served = options.policy ? {} : { capabilities: ["read"] };
  return new Callee(handler, { trustedIssuers: [root.publicKey], ...served, ...options });
}

export async function listen(t: TestContext, callee: Callee): Promise<string> {
  const server = createServer(callee.listener).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
