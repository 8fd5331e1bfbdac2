/** The error for bad input. It is apart from errors.ts, since a part of an outcome throws it too. */

import type { BridgeError } from "./generated/base.js";
import type { InvalidInputReason } from "./reasons.js";

/**
 * A key, a chain, a policy or a client cannot be read or made. It is no outcome of a call, and says
 * nothing of whether some task has run.
 */
export class InvalidInput extends Error {
  constructor(
    readonly reason: InvalidInputReason,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

/** Whether the bridge threw this, to describe an error. @internal */
export function isRecord(thrown: unknown): thrown is BridgeError {
  return Object.getPrototypeOf(thrown) === Object.prototype;
}
