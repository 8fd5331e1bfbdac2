/** What a caller asks for. */

import { CANCEL_OPTIONS, type CancelOptions } from "./driver.js";
import type { TaskFields } from "./generated/base.js";
import { type BytesLike, callback, contents, json, optional, text } from "./input.js";
import type { Attester } from "./offer.js";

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

export const TASK_OPTIONS = [
  "payload",
  "recordId",
  "parentRecordHash",
  "messageFields",
  "attester",
  ...CANCEL_OPTIONS,
];

/** @internal */
export function taskFields(capability: string, options: TaskOptions): TaskFields {
  return {
    capability: text("the capability", capability),
    payload: optional(contents, "the payload", options.payload),
    record_id: optional(text, "recordId", options.recordId),
    parent_record_hash: optional(text, "parentRecordHash", options.parentRecordHash),
    message_fields: optional(json, "the message", options.messageFields),
    attest_caller: optional(callback, "the attester", options.attester) !== undefined,
  };
}
