/** The errors that are not outcomes, and the one place where the bridge's records become errors. */

import { Denied, LostReply, NotSent, UnauthenticatedReply } from "./outcome.js";
import type * as Records from "./records.js";
import { INTERNAL } from "./runtime.js";

/** JSON that the profile refuses. */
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

/** Settings with which a callee cannot work. */
export class InvalidConfiguration extends Error {}

/** Names errors on their prototypes, where a stack trace looks and a minifier does not. */
export function nameErrors(classes: Record<string, { prototype: Error }>): void {
  for (const [value, { prototype }] of Object.entries(classes)) {
    Object.defineProperty(prototype, "name", { value, writable: true, configurable: true });
  }
}

nameErrors({ Denied, LostReply, NotSent, UnauthenticatedReply });
nameErrors({ InvalidConfiguration, InvalidEvidence, InvalidJson, InvalidReply, InvalidRequest });

/** `options` holds the error of the host's own verifier, attester or signer, never a transport's. */
export function errorFrom(failure: Records.Failure, options?: { cause: unknown }): Error {
  switch (failure.kind) {
    case "denied":
      return new Denied(INTERNAL, failure);
    case "unauthenticated":
      return new UnauthenticatedReply(failure.reason, failure.message, failure.unverifiedStatus);
    case "lost":
      return new LostReply(failure.reason, failure.message);
    case "not_sent":
      return new NotSent(failure.reason, failure.message, options);
    case "invalid_json":
      return new InvalidJson(failure.reason, failure.message, failure.path);
    case "invalid_request":
      return new InvalidRequest(failure.reason, failure.message);
    case "invalid_reply":
      return new InvalidReply(failure.reason, failure.message);
    case "invalid_configuration":
      return new InvalidConfiguration(failure.message);
    case "invalid_evidence":
      return new InvalidEvidence(failure.reason, failure.message);
  }
}

/** Runs a call into the bridge, and raises the record that it may throw as an error. */
export function bridged<T>(call: () => T): T {
  try {
    return call();
  } catch (thrown) {
    const isRecord = Object.getPrototypeOf(thrown) === Object.prototype;
    throw isRecord ? errorFrom(thrown as Records.Failure) : thrown;
  }
}
