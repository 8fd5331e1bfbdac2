/** A receipt, as its holder keeps it. `ca2a-response/receipts` verifies one. */

import type { Bytes, ReceiptFields } from "./generated/base.js";
import { type BytesLike, bytes, LONE_SURROGATE, PAST_THE_LIMIT } from "./input.js";
import { INTERNAL, internalOnly } from "./internal.js";
import { InvalidInput, isRecord } from "./invalid-input.js";
import { utf8 } from "./json.js";
import { native } from "./native.js";

/** What a receipt commits to. */
export type ContentName = "payload" | "request" | "output" | "response" | "body";

/** @internal */
export let receiptFrom: (fields: ReceiptFields | undefined) => Receipt | null;

/**
 * Proof for a third party of who asked for what, and what the agent answered. One that was read
 * from a file proves nothing until it is verified. Printing it shows no head and no salt.
 */
export class Receipt {
  /** The digest of its request, in hex. It makes a good name for its file. */
  readonly requestSha256: string;
  /** The contents whose salts it has. */
  readonly salts: readonly ContentName[];
  readonly #fields: ReceiptFields;

  private constructor(token: symbol, fields: ReceiptFields) {
    internalOnly(token);
    this.requestSha256 = fields.request_sha256;
    this.salts = Object.freeze(fields.salts);
    this.#fields = fields;
    Object.freeze(this);
  }

  static {
    receiptFrom = (fields) => (fields ? new Receipt(INTERNAL, fields) : null);
  }

  /** Reads the contents of a receipt's file, or throws `InvalidInput`. This verifies nothing. */
  static fromJson(source: string | BytesLike): Receipt {
    return new Receipt(INTERNAL, read(source, []));
  }

  /** The content `request`. Only the receipt of your own HTTP request has it, and no file does. */
  get requestRecord(): Uint8Array<ArrayBuffer> | null {
    return this.#fields.request_record ?? null;
  }

  /** The content `response`, likewise. */
  get responseRecord(): Uint8Array<ArrayBuffer> | null {
    return this.#fields.response_record ?? null;
  }

  /** The same receipt, from which nobody can check or guess these contents: by default, any. */
  withoutSalts(...names: ContentName[]): Receipt {
    const { json, salts } = read(this.toJson(), names.length > 0 ? names : [...this.salts]);
    return new Receipt(INTERNAL, { ...this.#fields, json, salts });
  }

  /** The text of its file. **Whoever has a salt in it can test guesses of that content.** */
  toJson(): string {
    return this.#fields.json;
  }
}

const NOT_UTF8 = Uint8Array.of(0xff);

/** The core names every flaw of a file, so bad or long text only has to stay so. @internal */
export function receiptFile(source: unknown): Bytes {
  if (typeof source !== "string") return bytes("a receipt, unless it is text,", source);
  const start = source.slice(0, PAST_THE_LIMIT);
  return start === source && LONE_SURROGATE.test(source) ? NOT_UTF8 : utf8(start);
}

function read(source: unknown, withoutSalts: ContentName[]): ReceiptFields {
  const file = receiptFile(source);
  try {
    return native.readReceipt(file, withoutSalts);
  } catch (thrown) {
    throw isRecord(thrown) ? new InvalidInput("invalid_input", thrown.sentence) : thrown;
  }
}
