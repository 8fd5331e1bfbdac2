/** What can defeat the contract. An application has no ordinary use for any of it. */

import { FIXED_SECRETS, type SealedOptions } from "./call-options.js";
import { bridged } from "./errors.js";
import { type Peer, type PendingResponse, peerFrom, pendingFrom } from "./exchange.js";
import {
  type BytesLike,
  bytes,
  checkOptions,
  json,
  millisOrDefault,
  optional,
  text,
} from "./input.js";
import { native } from "./native.js";

/**
 * A peer with `hardware` assurance on your word alone, for an offer that you appraised by other
 * means. Nothing is checked. Building a task needs the `challenge` of that handshake.
 */
export function vouchForPeer(
  publicKey: string,
  options: { measurement: string; challenge?: string | undefined; maxAgeMs?: number | undefined },
): Peer {
  checkOptions(options, ["measurement", "challenge", "maxAgeMs"]);
  const fields = {
    public_key: text("the public key", publicKey, "invalid_key"),
    measurement: text("the measurement", options.measurement),
    challenge: optional(text, "the challenge", options.challenge),
    max_age: millisOrDefault(options.maxAgeMs),
  };
  return peerFrom(bridged(() => native.vouchForPeer(fields)));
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
  const fields = {
    peer_key: text("the public key", peerKey, "invalid_key"),
    message: json("the message", message),
    caller_secret: bytes("callerSecret", options.callerSecret, "invalid_key"),
    session: bytes("the session", options.session),
    timeout: millisOrDefault(options.timeoutMs),
  };
  return pendingFrom(bridged(() => native.pendingFromSecrets(fields)));
}

/**
 * A sealed call's options, with a test vector's fixed secrets, of 32 and 64 bytes. Whoever knows
 * either can read the request and forge the reply, so the assurance is always `none`.
 */
export function withSealedSecrets(
  options: SealedOptions,
  secrets: { handshakeSecret: BytesLike; keySeed: BytesLike },
): SealedOptions {
  checkOptions(secrets, ["handshakeSecret", "keySeed"]);
  const fields = {
    handshake_secret: bytes("handshakeSecret", secrets.handshakeSecret),
    key_seed: bytes("keySeed", secrets.keySeed),
  };
  return { ...options, ...{ [FIXED_SECRETS]: fields } };
}
