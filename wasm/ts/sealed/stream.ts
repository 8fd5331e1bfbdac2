/** A sealed call whose output is read as it comes. */

import { type Completion, drive, type Planned } from "../driver.js";
import type { Bytes } from "../generated/base.js";
import { INTERNAL, internalOnly } from "../internal.js";
import { endWhenCollected } from "../lifetime.js";
import { Accepted } from "../outcome.js";
import { type Receipt, receiptFrom } from "../receipt.js";

/**
 * The items of a sealed reply, each authenticated and in order. **The output is whole only if the
 * iteration ends by itself:** any outcome but `accepted` is thrown from it.
 *
 * The call starts with the iteration, and leaving the loop early hangs up.
 *
 * It can be read once. An iterator that is dropped midway without `return()` holds its connection
 * until it is garbage-collected. When a connection breaks, Chromium drops the bytes that the page
 * has not read yet, so a slow reader gets fewer items there before its `LostReply`.
 */
export class SealedStream implements AsyncIterable<Uint8Array<ArrayBuffer>> {
  #prepare: (() => Planned) | undefined;
  #accepted: Accepted | null = null;
  #receipt: Receipt | null = null;

  /** Only a `Client` can make one. */
  constructor(token: symbol, prepare: object);
  constructor(token: symbol, prepare: () => Planned) {
    internalOnly(token);
    // The arguments are read now, since they may be used again. Any outcome is the iteration's.
    try {
      const planned = prepare();
      this.#prepare = () => planned;
    } catch (error) {
      this.#prepare = () => {
        throw error;
      };
    }
  }

  /** The acceptance once a whole reply has been read, and `null` in every other case. */
  get accepted(): Accepted | null {
    return this.#accepted;
  }

  /** The receipt of that acceptance, if the call asked for one. A `Denied` has its own. */
  get receipt(): Receipt | null {
    return this.#receipt;
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<Uint8Array<ArrayBuffer>> {
    // A second loop must neither send the task again nor pass for a whole, empty reply.
    if (!this.#prepare) throw new TypeError("a sealed stream can be read only once");
    const end = new AbortController();
    const items = this.#items(this.#prepare, end);
    this.#prepare = undefined;
    endWhenCollected(items, end);
    return {
      next: () => items.next(),
      return: () => {
        // The generator alone would first wait for a read that is under way.
        end.abort();
        return items.return();
      },
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }

  async *#items(prepare: () => Planned, end: AbortController): AsyncGenerator<Bytes, void> {
    // Only an HTTP request has output that is not bytes.
    const { reply } = yield* drive(prepare(), end) as AsyncGenerator<Bytes, Completion<"Sealed">>;
    this.#accepted = new Accepted(INTERNAL, reply.accepted);
    this.#receipt = receiptFrom(reply.receipt);
  }
}
