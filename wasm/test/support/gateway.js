// Gateways, and clients of them.

import { Gateway } from "ca2a-response/callee";
import { root } from "./fixtures.js";

export function gateway(app, settings) {
  const usual = { capability: "read", trustedIssuers: [root.publicKey], manyUsers: true };
  return new Gateway(app, { ...usual, ...settings });
}

/** A response's body that never ends. `made` counts its pieces, and `closed` waits for its end. */
export function endlessBody(piece) {
  const state = { made: 0 };
  state.closed = new Promise((cancel) => {
    const pull = (body) => {
      state.made++;
      body.enqueue(piece);
    };
    state.stream = new ReadableStream({ pull, cancel });
  });
  return state;
}
