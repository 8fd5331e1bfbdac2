// A caller, and an agent in memory for it to call.

import assert from "node:assert/strict";
import {
  Chain,
  ChannelKey,
  Client,
  Identity,
  InvalidInput,
  NotSent,
  SigningKey,
  Trust,
} from "ca2a-response";

export const utf8 = (text) => new TextEncoder().encode(text);

export const root = SigningKey.generate();
export const holder = SigningKey.generate();
export const chain = await Chain.issue(root, {
  subject: holder.publicKey,
  scope: ["read", "write"],
});
export const identity = new Identity(chain, holder);
export const agentKey = ChannelKey.generate();
export const pinned = Trust.pinnedKey(agentKey.publicKey);

export function offerFor(path, attestation = {}) {
  const nonce = new URL(path, "http://agent").searchParams.get("nonce");
  const public_key = agentKey.publicKey;
  return utf8(
    JSON.stringify({
      channel_public_key: public_key,
      attestation: {
        platform: "software-only",
        measurement: "",
        public_key,
        nonce,
        ...attestation,
      },
      challenge: "challenge",
    }),
  );
}

/** A transport that accepts every task. `requests` lists what it was asked to send. */
export function memoryAgent(attestation) {
  const transport = (request) => {
    transport.requests.push(request);
    if (request.method === "GET") return { status: 200, body: offerFor(request.url, attestation) };
    const { status, bytes } = agentKey.receive(request.body).accept({ accepted: true });
    return { status, body: bytes };
  };
  transport.requests = [];
  transport.methods = () => transport.requests.map(({ method }) => method);
  return transport;
}

export function clientOver(transport, options = {}, caller = identity) {
  return new Client("http://agent.invalid", caller, { trust: pinned, transport, ...options });
}

/** What `work` throws or rejects with. */
export async function failure(work) {
  try {
    await work();
  } catch (error) {
    return error;
  }
  assert.fail(`no error from ${work}`);
}

export const notSent = (...expected) => refused(NotSent, ...expected);
export const invalidInput = (...expected) => refused(InvalidInput, ...expected);

async function refused(kind, work, reason, words = /./) {
  const error = await failure(work);
  assert.ok(error instanceof kind, `${work} threw ${error.stack}`);
  assert.equal(error.reason, reason, `${work}: ${error}`);
  assert.match(error.message, words);
  return error;
}
