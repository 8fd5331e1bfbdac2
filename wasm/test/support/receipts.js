// Agents that take grants and give receipts, their users, and an auditor.

import { spawn } from "node:child_process";
import { Chain, Client, Identity, SigningKey, Trust, verifyReceipt } from "ca2a-response/receipts";
import { identity, root } from "./fixtures.js";
import { gateway } from "./gateway.js";
import { firstLine, inRepository, PYTHON } from "./peer.js";
import { sealedCallee, transportTo } from "./sealed.js";

export const pinOf = (...agents) =>
  Trust.pinnedKey(...agents.map((agent) => agent.publicKey), {
    signers: agents.map((agent) => agent.signer),
  });

export const audit = (receipt, trust, more) =>
  verifyReceipt(receipt, { trust, trustedIssuers: [root.publicKey], ...more });

export async function newUser(signer = SigningKey.generate()) {
  const chain = await Chain.issue(root, { subject: signer.publicKey, scope: ["read", "write"] });
  return { key: signer.publicKey, identity: new Identity(chain, signer) };
}

/** `client` has the usual identity, and `shared` has none. */
function withClients(callee) {
  const trust = pinOf(callee);
  const clientAs = (who) =>
    new Client("http://agent.invalid", who, { trust, transport: transportTo(callee) });
  return { callee, trust, client: clientAs(identity), shared: clientAs(null) };
}

export const agentFor = (handler, settings) =>
  withClients(
    sealedCallee(handler, { receipts: true, capabilities: ["read", "write"], ...settings }),
  );

export const gatewayFor = (app, settings) =>
  withClients(gateway(app, { receipts: true, ...settings }));

export async function launchPythonAgents() {
  const script = inRepository("wasm/test/support/receipt_agents.py");
  const child = spawn(PYTHON, [script, root.publicKey], { stdio: ["ignore", "pipe", "inherit"] });
  return { plans: JSON.parse(await firstLine(child)), close: () => child.kill("SIGKILL") };
}
