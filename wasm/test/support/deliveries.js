// A request that can be delivered again, as anyone on the path could.

import { Handshake, PendingResponse, Trust } from "ca2a-response";
import { identity } from "./fixtures.js";

export const TASK_PATH = "/ca2a/task/authenticated";

const settled = async (work) => {
  try {
    return await work();
  } catch (error) {
    return error;
  }
};

export const verdict = ({ outcome, code, stage, execution }) =>
  outcome === "denied" ? `${code} ${stage} ${execution}` : outcome;

export const verdictOf = (call) => call.then(verdict, verdict);

export async function appraise(url) {
  const handshake = new Handshake(Trust.unattested(), { maxAgeMs: 300_000 });
  const offer = await fetch(url + handshake.path);
  return handshake.finish(offer.status, await offer.arrayBuffer());
}

/** `deliver` posts the same bytes each time; `rewrap` puts the message in a fresh envelope. */
export async function capture(peer) {
  const message = await identity.buildMessage(peer, "read");
  const wrap = () => new PendingResponse(peer, message, { timeoutMs: 300_000 });
  const pending = wrap();
  const deliver = async (url, body = pending.requestBytes) => {
    const response = await fetch(url + TASK_PATH, { method: "POST", body });
    return [response.status, new Uint8Array(await response.arrayBuffer())];
  };
  const rewrap = async (url) => {
    const fresh = wrap();
    return settled(async () => fresh.verify(...(await deliver(url, fresh.requestBytes))));
  };
  return { deliver, rewrap, outcome: (reply) => settled(() => pending.verify(...reply)) };
}
