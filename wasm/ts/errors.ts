/** The errors that are not outcomes, and the one place where the bridge's records become errors. */

import type { BridgeError } from "./generated/base.js";
import { INTERNAL } from "./internal.js";
import { InvalidInput, isRecord } from "./invalid-input.js";
import { Denied, LostReply, NotSent, ProfileNotOffered, UnauthenticatedReply } from "./outcome.js";
import type {
  InvalidInputReason,
  LostReason,
  NotSentReason,
  UnauthenticatedReason,
} from "./reasons.js";

/**
 * JSON that the profile refuses.
 *
 * The profile takes plain objects, arrays, strings, booleans, `null` and safe integers, which may
 * be `bigint`s. It refuses fractions, lone surrogates, and whatever `JSON.stringify` would change
 * or drop. A key named `__proto__` is ordinary data.
 */
export class InvalidJson extends Error {
  constructor(
    readonly reason:
      | "too_large"
      | "too_deep"
      | "invalid_utf8"
      | "syntax"
      | "not_an_integer"
      | "unsafe_integer"
      | "lone_surrogate"
      | "duplicate_key",
    message: string,
    /** The way to the offending value, such as `$.parts[0].score`. */
    readonly path: string,
  ) {
    super(message);
  }
}

/** An envelope that cannot be answered with a MAC. It gets an unsigned 400. */
export class InvalidRequest extends Error {
  constructor(
    readonly reason:
      | "too_large"
      | "invalid_json"
      | "malformed_request"
      | "unknown_profile"
      | "wrong_peer"
      | "weak_key",
    message: string,
  ) {
    super(message);
  }
}

/** An answer that no caller would accept, so it was not made. */
export class InvalidReply extends Error {
  constructor(
    readonly reason:
      | "invalid_json"
      | "too_large"
      | "malformed_body"
      | "bad_status"
      | "already_used"
      | "wrong_process",
    message: string,
  ) {
    super(message);
  }
}

/** Hardware evidence that did not pass. */
export class InvalidEvidence extends Error {
  constructor(
    /** The check that failed, such as `chain`, `signature` or `debug`. */
    readonly check: string,
    message: string,
  ) {
    super(message);
  }
}

/** A receipt that did not pass. Its message quotes nothing of the receipt. */
export class InvalidReceipt extends Error {
  constructor(
    /** The first check that failed. */
    readonly check: "format" | "signer" | "signature" | "chain" | "proof" | "content",
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

/** Settings with which a callee cannot work. */
export class InvalidConfiguration extends Error {}

/** Sets each class's `name` on its prototype, so that stack traces show it after minification. */
export function nameErrors(classes: Record<string, { prototype: Error }>): void {
  for (const [value, { prototype }] of Object.entries(classes)) {
    Object.defineProperty(prototype, "name", { value, writable: true, configurable: true });
  }
}

nameErrors({ Denied, LostReply, NotSent, ProfileNotOffered, UnauthenticatedReply });
nameErrors({ InvalidConfiguration, InvalidEvidence, InvalidInput });
nameErrors({ InvalidJson, InvalidReceipt, InvalidReply, InvalidRequest });

/**
 * `options` holds the error of the host's own verifier, attester or signer. A test holds each
 * union of reasons to the core's.
 * @internal
 */
export function errorFrom(error: BridgeError, options?: { cause: unknown }): Error {
  const { sentence } = error;
  switch (error.kind) {
    case "Denied":
      return new Denied(INTERNAL, error);
    case "UnauthenticatedReply":
      return new UnauthenticatedReply(
        error.reason as UnauthenticatedReason,
        sentence,
        error.unverified_status,
      );
    case "LostReply":
      return new LostReply(error.reason as LostReason, sentence);
    case "NotSent":
      if (error.reason === "profile_not_offered") return new ProfileNotOffered(sentence);
      return new NotSent(error.reason as NotSentReason, sentence, options);
    case "InvalidInput":
      return new InvalidInput(error.reason as InvalidInputReason, sentence, options);
    case "InvalidJson":
      return new InvalidJson(error.reason as InvalidJson["reason"], sentence, error.path);
    case "InvalidRequest":
      return new InvalidRequest(error.reason as InvalidRequest["reason"], sentence);
    case "InvalidReply":
      return new InvalidReply(error.reason as InvalidReply["reason"], sentence);
    case "InvalidEvidence":
      return new InvalidEvidence(error.check, sentence);
    case "InvalidReceipt":
      return new InvalidReceipt(error.check as InvalidReceipt["check"], sentence, options);
    case "InvalidConfiguration":
      return new InvalidConfiguration(sentence);
  }
}

/** Runs a call into the bridge, and raises the record that it may throw as an error. */
export function bridged<T>(call: () => T, options?: { cause: unknown }): T {
  try {
    return call();
  } catch (thrown) {
    throw isRecord(thrown) ? errorFrom(thrown, options) : thrown;
  }
}

/** Runs the start of a call. Nothing has been sent, so bad input is that call's outcome. */
export function startingCall<T>(start: () => T): T {
  try {
    return bridged(start);
  } catch (error) {
    throw error instanceof InvalidInput ? new NotSent(error.reason, error.message) : error;
  }
}
