/** A sealed task's handler, whose results the core asks for one by one. */

import type { Bytes, DeliveryAnswer } from "../generated/callee.js";
import { longView } from "../input.js";
import type { Source } from "../source.js";
import { handled, type Report, refused } from "./answers.js";
import { itemsOf, Sealed } from "./sealed.js";

const CLOSED_EARLY = "ERR_STREAM_PREMATURE_CLOSE";

/** It asks a stream for an item only when polled, so output goes at the reader's pace. @internal */
export class RunningHandler {
  /** Present while the handler's stream is open. */
  #items: Source | undefined;
  #isClosed = false;
  #isBusy = false;
  #result: DeliveryAnswer | undefined;
  #wake: ((answer: DeliveryAnswer) => void) | undefined;

  constructor(
    run: () => unknown,
    private readonly report: Report,
  ) {
    this.#work(() => this.#start(run));
  }

  /** The next result, or `Quiet` if there is none in time. */
  poll(milliseconds: number): Promise<DeliveryAnswer> {
    if (!this.#isBusy && !this.#result) this.#work(() => this.#nextItem());
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.#wake?.({ kind: "Quiet" }), milliseconds);
      this.#wake = (answer) => {
        clearTimeout(timer);
        this.#wake = undefined;
        resolve(answer);
      };
      this.#handOver();
    });
  }

  /** Ends a poll, and closes the handler's stream, now or once it has one. Nothing else stops. */
  close(): void {
    this.#isClosed = true;
    this.#wake?.({ kind: "CallerLeft" });
    this.#items?.close().catch(this.report);
    this.#items = undefined;
  }

  async #work(next: () => Promise<DeliveryAnswer>): Promise<void> {
    this.#isBusy = true;
    try {
      this.#result = await next();
    } catch (error) {
      this.#result = refused(error, this.report);
    }
    this.#isBusy = false;
    this.#handOver();
  }

  #handOver(): void {
    if (!this.#wake || !this.#result) return;
    this.#wake(this.#result);
    this.#result = undefined;
  }

  async #start(run: () => unknown): Promise<DeliveryAnswer> {
    const result = await run();
    if (!(result instanceof Sealed)) return handled(result, this.report);
    this.#items = itemsOf(result);
    if (this.#isClosed) this.close();
    return this.#nextItem();
  }

  async #nextItem(): Promise<DeliveryAnswer> {
    let next: IteratorResult<unknown> | undefined;
    try {
      next = await this.#items?.next();
    } catch (error) {
      // Closing one of Node's streams fails the read that is under way.
      if (!this.#isClosed || (error as { code?: unknown })?.code !== CLOSED_EARLY) throw error;
    }
    if (!next || this.#isClosed) return { kind: "CallerLeft" };
    if (!next.done) return { kind: "Item", bytes: itemBytes(next.value) };
    this.#items = undefined;
    return { kind: "Handled", readable_data: undefined };
  }
}

function itemBytes(item: unknown): Bytes {
  const bytes = longView(item);
  if (bytes) return bytes;
  throw new TypeError("an item of output must be bytes, or a string with no lone surrogate");
}
