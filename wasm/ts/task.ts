/** What a task asks for, however it is sent. */

import type { CancelOptions, Host } from "./driver.js";
import type { TaskFields } from "./generated/base.js";
import { type BytesLike, callback, contents, json, optional, text } from "./input.js";
import type { Attester } from "./offer.js";

export interface TaskOptions extends CancelOptions {
  /** Bytes, or text as UTF-8, that only the appraised key can open. About 785,000 bytes fit. */
  payload?: BytesLike | string | undefined;
  /** The name of the provenance record; a fresh one by default. It is not an idempotency key. */
  recordId?: string | undefined;
  /** The previous hop's `record_hash`. An identity that came with a grant brings its own. */
  parentRecordHash?: string | null | undefined;
  /**
   * More A2A message fields, such as `parts`. Anyone on the path can read them, and the holder
   * proof does not cover them.
   */
  messageFields?: object | BytesLike | undefined;
  /** Attests the caller too. */
  attester?: Attester | undefined;
}

/** @internal */
export const CANCEL_OPTIONS = ["signal", "onCancel"];
/** @internal */
export const TASK_OPTIONS = [
  "payload",
  "recordId",
  "parentRecordHash",
  "attester",
  ...CANCEL_OPTIONS,
];
/** @internal */
export const MESSAGE_OPTIONS = ["messageFields", ...TASK_OPTIONS];

/** A task, with none of a client's options. @internal */
export function taskFields(
  capability: string,
  options: TaskOptions,
  readPayload = contents,
): TaskFields {
  return {
    capability: text("the capability", capability),
    payload: optional(readPayload, "the payload", options.payload),
    record_id: optional(text, "recordId", options.recordId),
    parent_record_hash: optional(text, "parentRecordHash", options.parentRecordHash),
    attest_caller: optional(callback, "the attester", options.attester) !== undefined,
    message_fields: optional(json, "the message", options.messageFields),
    identity: undefined,
    headers: [],
    timeout: undefined,
    grant: undefined,
    grant_lifetime: undefined,
    receipt: false,
    idle_timeout: undefined,
    max_output_bytes: undefined,
    http: undefined,
    redirected_from: undefined,
    fixed_secrets: undefined,
  };
}

/** The options that stay on this side. @internal */
export function hostParts({ attester, signal, onCancel }: TaskOptions): Host {
  return { attester, signal, onCancel };
}
