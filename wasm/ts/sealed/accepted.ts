/** The result of a plain sealed call. */

import type { Bytes, SealedFields } from "../generated/base.js";
import type { JsonValue } from "../json.js";
import { Accepted } from "../outcome.js";
import { type Receipt, receiptFrom } from "../receipt.js";

/** An acceptance with its whole private output. Printing it, or its JSON, shows none of that. */
export class SealedAccepted extends Accepted {
  readonly #items: readonly Bytes[];
  readonly #receipt: Receipt | null;
  #output: Bytes | undefined;

  /** Only the library can make one. */
  constructor(token: symbol, fields: object);
  constructor(token: symbol, fields: SealedFields) {
    super(token, fields.accepted);
    this.#items = Object.freeze(fields.items);
    this.#receipt = receiptFrom(fields.receipt);
    Object.freeze(this);
  }

  /** If the call asked for one. */
  get receipt(): Receipt | null {
    return this.#receipt;
  }

  /** Each item, as the handler gave it. */
  get items(): readonly Uint8Array<ArrayBuffer>[] {
    return this.#items;
  }

  /** The items, joined. */
  get output(): Uint8Array<ArrayBuffer> {
    this.#output ??= joined(this.#items);
    return this.#output;
  }

  /** The output as text. Throws a `TypeError` unless it is UTF-8. */
  text(): string {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(this.output);
  }

  /**
   * The output as ordinary JSON, floats included. Throws a `SyntaxError` if it is not.
   * `Data` is the type that you expect, and is not checked.
   */
  json<Data = JsonValue>(): Data {
    try {
      return JSON.parse(this.text());
    } catch {
      // The engine's own error would quote the output.
      throw new SyntaxError("the output is not JSON");
    }
  }
}

function joined(items: readonly Bytes[]): Bytes {
  if (items.length === 1) return items[0] as Bytes;
  const output = new Uint8Array(items.reduce((sum, item) => sum + item.length, 0));
  let at = 0;
  for (const item of items) {
    output.set(item, at);
    at += item.length;
  }
  return output;
}
