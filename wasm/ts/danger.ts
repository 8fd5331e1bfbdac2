/** What can defeat the contract. An application has no ordinary use for any of it. */

import { bridged } from "./errors.js";
import { type Peer, type PendingResponse, peerFrom, pendingFrom } from "./exchange.js";
import { type BytesLike, bytes, checkOptions, json, millis, optional, text } from "./input.js";
import { native } from "./runtime.js";

/**
 * A peer with `hardware` assurance on your word alone, for an offer that you appraised by other
 * means. Nothing is checked. Building a task needs the `challenge` of that handshake.
 */
export function vouchForPeer(
  publicKey: string,
  options: { measurement: string; challenge?: string | undefined; maxAgeMs?: number | undefined },
): Peer {
  checkOptions(options, ["measurement", "challenge", "maxAgeMs"]);
  const terms = [
    text("the public key", publicKey, "invalid_key"),
    text("the measurement", options.measurement),
    optional(text, "the challenge", options.challenge),
    millis(options.maxAgeMs),
  ] as const;
  return peerFrom(bridged(() => native.vouchForPeer(...terms)));
}

/**
 * A pending response from a test vector's fixed secrets. Whoever knows `callerSecret` can forge
 * the reply, so the assurance is always `none`.
 */
export function pendingFromSecrets(
  peerKey: string,
  message: object | BytesLike,
  options: { callerSecret: BytesLike; session: BytesLike; timeoutMs?: number | undefined },
): PendingResponse {
  checkOptions(options, ["callerSecret", "session", "timeoutMs"]);
  const terms = [
    text("the public key", peerKey, "invalid_key"),
    json("the message", message),
    bytes("callerSecret", options.callerSecret, "invalid_key"),
    bytes("the session", options.session),
    millis(options.timeoutMs),
  ] as const;
  return pendingFrom(bridged(() => native.pendingFromSecrets(...terms)));
}
