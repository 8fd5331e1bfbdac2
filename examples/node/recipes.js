// A tour of the API. It reads chain.json, caller.pem, agent.pub and an SEV-SNP policy.json. Put the
// URL of a `ca2a-runtime` agent in place of the one here. A comment after a log is what it prints.

import { readFile } from "node:fs/promises";
import {
  Chain,
  ChannelKey,
  Client,
  Denied,
  Handshake,
  Identity,
  Peer,
  PendingResponse,
  ProfileNotOffered,
  SigningKey,
  Trust,
  webCryptoSigner,
} from "ca2a-response";
import { Callee, fetchTransport, Gateway, Sealed, taskOf } from "ca2a-response/callee";
import * as hardware from "ca2a-response/hardware";
import { lineage, verifyReceipt } from "ca2a-response/receipts";

// A first call.
const chain = Chain.fromJson(await readFile("chain.json"));
const identity = new Identity(chain, SigningKey.parse(await readFile("caller.pem")));
const trust = Trust.pinnedKey(await readFile("agent.pub", "utf8"));
const client = new Client("https://agent.example", identity, { trust });

const reply = await client.sendTask("read", { payload: "hello", timeoutMs: 30_000 });
console.log(reply.outcome, reply.assurance, reply.requestSha256, reply.body);

// Outcomes.
try {
  await client.sendTask("write");
} catch (error) {
  if (!(error instanceof Denied)) throw error;
  console.log(error.code, error.execution); // SCOPE_NOT_PERMITTED unknown
}

// Cancellation.
const onCancel = (outcome) => console.log(outcome.outcome, outcome.reason); // not_sent cancelled
await client.sendTask("read", { signal: AbortSignal.abort(), onCancel }).catch(() => {});

// A key that cannot be exported.
const pair = await crypto.subtle.generateKey("Ed25519", false, ["sign", "verify"]);
const signer = await webCryptoSigner(pair);

const holder = SigningKey.parse(await readFile("caller.pem"));
const longer = await chain.extend(holder, { subject: signer.publicKey, scope: ["read"] });
const delegate = new Client("https://agent.example", new Identity(longer, signer), { trust });
console.log((await delegate.sendTask("read")).outcome); // accepted

// The steps of a call, one by one. Node's `fetch` sends a POST again after a 421, so use it
// only where that cannot matter.
const handshake = new Handshake(trust);
const offer = await fetch(`https://agent.example${handshake.path}`);
const peer = await handshake.finish(offer.status, await offer.arrayBuffer());

const pending = new PendingResponse(peer, await identity.buildMessage(peer, "read"));
const answer = await fetch("https://agent.example/ca2a/task/authenticated", {
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: pending.requestBytes,
  redirect: "manual",
});
console.log(pending.verify(answer.status, await answer.arrayBuffer()).outcome); // accepted

// The agent's half. Unlike a `Callee`, it checks nothing of the task inside.
const key = ChannelKey.generate();
const asked = new PendingResponse(Peer.unattested(key.publicKey), { question: 1 });

const responder = key.receive(asked.requestBytes); // or InvalidRequest
const { status, bytes } = responder.accept({ accepted: true }); // or deny(status, error)
console.log(responder.unverifiedMessage, asked.verify(status, bytes).body);

// A hardware policy. This agent offers no evidence, so nothing is sent to it.
const { measurements, certificates } = JSON.parse(await readFile("policy.json"));
const sevSnp = hardware.Trust.sevSnp({ measurements, certificates, minGuestSvn: 1 });
const strict = new hardware.Client("https://agent.example", identity, { trust: sevSnp });
await strict.sendTask("read").catch((error) => console.log(error.reason)); // untrusted_peer

// Sealed calls, to a callee in this process.
async function* words() {
  yield "one ";
  yield "two";
}

const agent = new Callee(
  (task) => (task.payload ? Sealed.json({ score: task.payload.length / 10 }) : new Sealed(words())),
  { trustedIssuers: [chain.credentials[0].issuer], capabilities: ["read"], sealed: "require" },
);
const local = new Client("http://localhost", identity, {
  trust: Trust.pinnedKey(agent.publicKey),
  transport: fetchTransport((url, init) => agent.fetch(new Request(url, init))),
});

const result = await local.sendSealedTask("read", { payload: "hello" });
console.log(result.json().score); // 0.5

const stream = local.streamSealedTask("read");
const decoder = new TextDecoder();
let said = "";
for await (const item of stream) said += decoder.decode(item, { stream: true });
console.log(said, stream.accepted.outcome); // one two accepted

// The first agent offers no sealed calls.
const refusal = await client.sendSealedTask("read").catch((error) => error);
console.log(refusal instanceof ProfileNotOffered, refusal.reason); // true profile_not_offered

// A planner asks a searcher for its user, and an auditor checks both hops.
const trustedIssuers = [chain.credentials[0].issuer];
const settings = { trustedIssuers, capabilities: ["read"], receipts: true };
const clientOf = (callee, ownIdentity) =>
  new Client("http://localhost", ownIdentity, {
    trust: Trust.pinnedKey(callee.publicKey),
    transport: fetchTransport((url, init) => callee.fetch(new Request(url, init))),
  });

const receipts = [];
const searcher = new Callee(() => new Sealed("found"), settings);
const search = clientOf(searcher, null); // One client serves all users.
const planner = new Callee(async (task) => {
  const found = await search.sendSealedTask("read", { identity: task.identity, receipt: true });
  receipts.push(found.receipt.toJson());
  return new Sealed(found.output);
}, settings);

const plan = await clientOf(planner, identity).sendSealedTask("read", {
  grant: ["read"],
  receipt: true,
});

const pins = Trust.pinnedKey(planner.publicKey, searcher.publicKey, {
  signers: [planner.signer, searcher.signer],
});
const first = await verifyReceipt(plan.receipt, { trust: pins, trustedIssuers, output: "found" });
const second = await verifyReceipt(receipts[0], { trust: pins, trustedIssuers });
console.log(second.user === first.user, lineage([first, second])); // true [ null, 0 ]

// An HTTP app behind a gateway.
const app = { fetch: (request) => Response.json({ caller: taskOf(request).user }) };
const gateway = new Gateway(app, {
  capability: "read",
  trustedIssuers: [chain.credentials[0].issuer],
  manyUsers: true, // This app keeps nothing.
});
const appClient = new Client("http://localhost", identity, {
  trust: Trust.pinnedKey(gateway.publicKey),
  transport: fetchTransport((url, init) => gateway.fetch(new Request(url, init))),
});

const sealedFetch = appClient.sealedFetch("read");
const response = await sealedFetch("http://localhost/whoami");
const { caller } = await response.json();
console.log(response.status, response.assurance, caller === holder.publicKey); // 200 pinned true
