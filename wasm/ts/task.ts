/** What a caller asks for. */

import type { CancelOptions, Host } from "./driver.js";
import type { SealedSecretsFields, TaskFields } from "./generated/base.js";
import { givenHeaders, type HeadersLike } from "./headers.js";
import {
  type BytesLike,
  callback,
  contents,
  json,
  longContents,
  natural,
  optional,
  text,
} from "./input.js";
import type { Attester } from "./offer.js";

export interface CallOptions extends CancelOptions {
  /** Bounds the whole call, handshake included: at most 300,000, and 30,000 by default. */
  timeoutMs?: number | undefined;
  /** For this call, in place of the client's of the same names. Anyone on the path can read them. */
  headers?: HeadersLike | undefined;
}

export interface TaskOptions extends CancelOptions {
  /** Bytes, or text as UTF-8, that only the appraised key can open. About 785,000 bytes fit. */
  payload?: BytesLike | string | undefined;
  /** The name of the provenance record; a fresh one by default. It is not an idempotency key. */
  recordId?: string | undefined;
  /** The previous hop's `record_hash`. */
  parentRecordHash?: string | null | undefined;
  /**
   * More A2A message fields, such as `parts`. Anyone on the path can read them, and the holder
   * proof does not cover them.
   */
  messageFields?: object | BytesLike | undefined;
  /** Attests the caller too. */
  attester?: Attester | undefined;
}

export interface SendOptions extends TaskOptions, CallOptions {}

export interface SealedOptions extends Omit<SendOptions, "messageFields"> {
  /** Bytes, or text as UTF-8. The callee sets the limit: 64 MiB by default. */
  payload?: BytesLike | string | undefined;
  /** Bounds the whole call: at most 24 hours, and by default 30,000, or 600,000 for a stream. */
  timeoutMs?: number | undefined;
  /** Bounds each wait for an authenticated chunk, from the reply's headers on: 60,000 by default. */
  idleTimeoutMs?: number | undefined;
  /** Bounds each item of a stream, or a plain call's whole output: 64 MiB by default. */
  maxOutputBytes?: number | undefined;
}

/** The option that only `danger` can set. @internal */
export const FIXED_SECRETS = Symbol();

type AnyOptions = SendOptions & SealedOptions & { [FIXED_SECRETS]?: SealedSecretsFields };
type Names = (keyof AnyOptions & string)[];

const OF_CANCELLING: Names = ["signal", "onCancel"];
const OF_CALLS: Names = ["timeoutMs", "headers"];
const OF_TASKS: Names = ["payload", "recordId", "parentRecordHash", "attester", ...OF_CANCELLING];

/** What each function takes. @internal */
export const OPTION_NAMES: Record<"cancel" | "connect" | "message" | "base" | "sealed", Names> = {
  cancel: OF_CANCELLING,
  connect: [...OF_CALLS, ...OF_CANCELLING],
  message: ["messageFields", ...OF_TASKS],
  base: [...OF_CALLS, "messageFields", ...OF_TASKS],
  sealed: [...OF_CALLS, "idleTimeoutMs", "maxOutputBytes", ...OF_TASKS],
};

/** @internal */
export function taskFields(capability: string, options: AnyOptions, isSealed = false): TaskFields {
  return {
    capability: text("the capability", capability),
    payload: optional(isSealed ? longContents : contents, "the payload", options.payload),
    record_id: optional(text, "recordId", options.recordId),
    parent_record_hash: optional(text, "parentRecordHash", options.parentRecordHash),
    attest_caller: optional(callback, "the attester", options.attester) !== undefined,
    headers: givenHeaders(options.headers),
    timeout: options.timeoutMs,
    message_fields: optional(json, "the message", options.messageFields),
    idle_timeout: options.idleTimeoutMs,
    max_output_bytes: optional(natural, "maxOutputBytes", options.maxOutputBytes),
    http: undefined,
    redirected_from: undefined,
    fixed_secrets: options[FIXED_SECRETS],
  };
}

/** The options that stay on this side. @internal */
export function hostParts({ attester, signal, onCancel }: TaskOptions): Host {
  return { attester, signal, onCancel };
}
