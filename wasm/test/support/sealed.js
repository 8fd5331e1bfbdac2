// Agents that serve sealed calls, and clients of them.

import { spawn } from "node:child_process";
import { Callee, Chain, Client, fetchTransport, Identity, Trust } from "ca2a-response/callee";
import { holder, identity, root } from "./fixtures.js";
import { firstLine, inRepository, listen, PYTHON } from "./peer.js";

export const text = (bytes) => new TextDecoder().decode(bytes);

/** A promise, and the function that resolves it. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** Reads a stream to its end, and gives its items as text with the error that ended it. */
export async function collect(stream) {
  const items = [];
  try {
    for await (const item of stream) items.push(text(item));
    return { items };
  } catch (error) {
    return { items, error };
  }
}

export function sealedCallee(handler, settings) {
  const common = { trustedIssuers: [root.publicKey], capabilities: ["read"] };
  return new Callee(handler, { ...common, ...settings });
}

export const transportTo = (callee) =>
  fetchTransport((url, init) => callee.fetch(new Request(url, init)));

export const clientAt = (url, transport) =>
  new Client(url, identity, { trust: Trust.unattested(), transport });

/** Each way to serve a callee, as a function that gives a client of it. */
export const SERVERS = {
  fetch: async (_, callee) => clientAt("http://agent.invalid", transportTo(callee)),
  listener: async (t, callee) => {
    const server = await listen(callee.listener);
    t.after(server.close);
    return clientAt(server.url);
  },
};

/** The Python callee. `plan` is what any runtime needs to call it. */
export async function launchPythonAgent() {
  const script = inRepository("tests/callee/sealed_agent.py");
  const child = spawn(PYTHON, [script, root.publicKey], { stdio: ["ignore", "pipe", "inherit"] });
  const { url, channel_key, pid } = JSON.parse(await firstLine(child));
  const scope = ["echo", "stream", "pause"];
  const chain = await Chain.issue(root, { subject: holder.publicKey, scope });
  const trust = Trust.pinnedKey(channel_key);
  return {
    pid,
    plan: { url, channel_key, chain: chain.toJson(), key: holder.toPem() },
    client: new Client(url, new Identity(chain, holder), { trust }),
    close: () => child.kill("SIGKILL"),
  };
}
