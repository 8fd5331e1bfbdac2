/** A task's handler, whose results the core asks for one by one. */

import type {
  AdmittedTaskFields,
  Bytes,
  DeliveryAnswer,
  HeaderFields,
} from "../generated/callee.js";
import { longView } from "../input.js";
import { INTERNAL } from "../internal.js";
import type { Source } from "../source.js";
import { handled, refused } from "./answers.js";
import { type Report, unusable } from "./observers.js";
import { itemsOf, Sealed } from "./sealed.js";
import { type Handler, Task } from "./task.js";

/** How a read that is under way fails when its stream is closed, or its signal aborts. */
function isFromClosing(error: unknown): boolean {
  const { name, code } = Object(error);
  return name === "AbortError" || code === "ERR_STREAM_PREMATURE_CLOSE";
}

/** The first item of a gateway's output. @internal */
export class ResponseHead {
  constructor(
    readonly status: number,
    readonly headers: HeaderFields[],
  ) {}
}

/** It asks a stream for an item only when polled, so output goes at the reader's pace. @internal */
export class RunningHandler {
  /** Present while the handler's stream is open. */
  #items: Source | undefined;
  #isClosed = false;
  readonly #streamClosed = new AbortController();
  /** Present while the handler runs. It never rejects. */
  #work: Promise<void> | undefined;
  #result: DeliveryAnswer | undefined;
  #wake: ((answer: DeliveryAnswer) => void) | undefined;

  constructor(
    handler: Handler,
    task: AdmittedTaskFields,
    private readonly report: Report,
  ) {
    this.#work = this.#settle(this.#start(handler, task));
  }

  /** The next result, or `Quiet` if there is none in time. */
  poll(milliseconds: number | undefined): Promise<DeliveryAnswer> {
    if (!this.#result) this.#work ??= this.#settle(this.#nextItem());
    return new Promise((resolve) => {
      const giveUp = () => this.#wake?.({ kind: "Quiet" });
      const timer = milliseconds === undefined ? undefined : setTimeout(giveUp, milliseconds);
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
    if (!this.#items) return;
    this.#items.close().catch(this.report);
    this.#items = undefined;
    this.#streamClosed.abort();
  }

  /** Settles once none of the handler's code is being waited for. */
  async idle(): Promise<void> {
    await this.#work;
  }

  async #settle(result: Promise<DeliveryAnswer>): Promise<void> {
    try {
      this.#result = await result;
    } catch (error) {
      this.#result = refused(error, this.report);
    }
    this.#work = undefined;
    this.#handOver();
  }

  #handOver(): void {
    if (!this.#wake || !this.#result) return;
    this.#wake(this.#result);
    this.#result = undefined;
  }

  async #start(handler: Handler, task: AdmittedTaskFields): Promise<DeliveryAnswer> {
    const result = await handler(new Task(INTERNAL, task, this.#streamClosed.signal));
    if (!(result instanceof Sealed && task.sealed)) return handled(result, this.report);
    this.#items = itemsOf(result);
    if (this.#isClosed) this.close();
    return this.#nextItem();
  }

  async #nextItem(): Promise<DeliveryAnswer> {
    let next: IteratorResult<unknown> | undefined;
    try {
      next = await this.#items?.next();
    } catch (error) {
      if (!this.#isClosed || !isFromClosing(error)) throw error;
    }
    if (!next || this.#isClosed) return { kind: "CallerLeft" };
    if (next.value instanceof ResponseHead) return { kind: "Response", response: next.value };
    if (!next.done) return { kind: "Item", bytes: itemBytes(next.value) };
    this.#items = undefined;
    return { kind: "Handled", readable_data: undefined };
  }
}

function itemBytes(item: unknown): Bytes {
  const bytes = longView(item);
  if (bytes) return bytes;
  throw unusable("an item of output must be bytes, or a string with no lone surrogate");
}
