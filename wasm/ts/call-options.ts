/** The options of a client's calls. */

import type { CancelOptions } from "./driver.js";
import type { SealedSecretsFields, TaskFields } from "./generated/base.js";
import { givenHeaders, type HeadersLike } from "./headers.js";
import { type Identity, type IdentityParts, identityParts } from "./identity.js";
import {
  type BytesLike,
  contents,
  flag,
  invalid,
  longContents,
  natural,
  optional,
  strings,
} from "./input.js";
import {
  CANCEL_OPTIONS,
  MESSAGE_OPTIONS,
  TASK_OPTIONS,
  type TaskOptions,
  taskFields,
} from "./task.js";

export interface CallOptions extends CancelOptions {
  /** Bounds the whole call, handshake included: at most 300,000, and 30,000 by default. */
  timeoutMs?: number | undefined;
  /** For this call, in place of the client's of the same names. Anyone on the path can read them. */
  headers?: HeadersLike | undefined;
}

export interface SendOptions extends TaskOptions, CallOptions {
  /**
   * Who sends this task, in place of the client's own identity. A handler gives `task.identity` to
   * act for its user. `null` and `undefined` are refused, so that users never become one.
   */
  identity?: Identity;
}

export interface SealedOptions extends Omit<SendOptions, "messageFields"> {
  /** Bytes, or text as UTF-8. The callee sets the limit: 64 MiB by default. */
  payload?: BytesLike | string | undefined;
  /** Bounds the whole call: at most 24 hours, and by default 30,000, or 600,000 for a stream. */
  timeoutMs?: number | undefined;
  /** Bounds each wait for an authenticated chunk, from the reply's headers on: 60,000 by default. */
  idleTimeoutMs?: number | undefined;
  /** Bounds each item of a stream, or a plain call's whole output: 64 MiB by default. */
  maxOutputBytes?: number | undefined;
  /**
   * The capabilities with which the agent may call others for this user. **A grant holds at every
   * agent** that trusts the same root and serves one of them.
   */
  grant?: readonly string[] | ReadonlySet<string> | undefined;
  /** How long the grant holds; until this call's deadline by default. */
  grantLifetimeMs?: number | undefined;
  /** Asks for a receipt. Nothing is sent to an agent that gives none. */
  receipt?: boolean | undefined;
}

/** The option that only `danger` can set. @internal */
export const FIXED_SECRETS = Symbol();

type AnyOptions = SendOptions & SealedOptions & { [FIXED_SECRETS]?: SealedSecretsFields };

const OF_CALLS = ["timeoutMs", "headers"];
const OF_SEALING = ["idleTimeoutMs", "maxOutputBytes", "grant", "grantLifetimeMs", "receipt"];

/** What each method takes. @internal */
export const OPTION_NAMES = {
  connect: [...OF_CALLS, ...CANCEL_OPTIONS],
  base: [...OF_CALLS, "identity", ...MESSAGE_OPTIONS],
  sealed: [...OF_CALLS, "identity", ...OF_SEALING, ...TASK_OPTIONS],
};

/** All but the identity, which {@link givenIdentity} reads. @internal */
export function callFields(capability: string, options: AnyOptions, isSealed: boolean): TaskFields {
  return {
    ...taskFields(capability, options, isSealed ? longContents : contents),
    headers: givenHeaders(options.headers),
    timeout: options.timeoutMs,
    grant: optional(strings, "the grant", options.grant),
    grant_lifetime: options.grantLifetimeMs,
    receipt: flag("receipt", options.receipt),
    idle_timeout: options.idleTimeoutMs,
    max_output_bytes: optional(natural, "maxOutputBytes", options.maxOutputBytes),
    fixed_secrets: options[FIXED_SECRETS],
  };
}

/** The identity that one call has in place of its client's, if the option is there. @internal */
export function givenIdentity(options: SendOptions): IdentityParts | undefined {
  if (!("identity" in options)) return undefined;
  const { identity } = options;
  if (identity !== null && identity !== undefined) return identityParts(identity);
  throw invalid(`the identity is ${identity}: a task has one only if its caller gave a grant`);
}
