/**
 * A delivery's handle, which is freed even if its loop never goes on.
 *
 * When a caller leaves, Workers can drop a request with all its timers and promises. Its task would
 * then keep its turn and its room in the budget for good. So each request there has a pulse, and
 * the living free those whose pulse has stopped.
 */

import type { Delivery, DeliveryAnswer, DeliveryStep } from "../generated/callee.js";
import { platform } from "../platform/current.js";
import type { Observers } from "./observers.js";
import type { Queue } from "./queue.js";

const PULSE_MS = 5000;
const DROPPED_AFTER_MS = 4 * PULSE_MS;

/** @internal */
export class HeldDelivery {
  static readonly #lastPulse = new Map<HeldDelivery, number>();

  #delivery: Delivery | undefined;
  #hasReported = false;
  #ticket: number | undefined;
  readonly #pulse: ReturnType<typeof setInterval> | undefined;

  constructor(
    delivery: Delivery,
    private readonly queue: Queue,
    private readonly observers: Observers,
  ) {
    this.#delivery = delivery;
    if (platform.name !== "workerd") return;
    this.#beat();
    this.#pulse = setInterval(() => this.#beat(), PULSE_MS);
  }

  advance(answer: DeliveryAnswer): DeliveryStep {
    const step = this.#delivery?.advance(answer) ?? { kind: "Abort" };
    if (step.kind === "Wait") this.#ticket = step.ticket;
    this.queue.wakeDue();
    return step;
  }

  /** Tells the observers how the delivery ended, unless they know. Returns `onReceipt`'s work. */
  report(): Promise<void> | undefined {
    if (this.#hasReported) return undefined;
    this.#hasReported = true;
    const report = this.#delivery?.report(this.observers.wantsRecords);
    return report && this.observers.ended(report);
  }

  /** Only the delivery's own request may call this, since a timer belongs to its request. */
  end(): void {
    clearInterval(this.#pulse);
    this.#free();
  }

  #free(): void {
    HeldDelivery.#lastPulse.delete(this);
    this.report();
    this.#delivery?.free();
    this.#delivery = undefined;
    if (this.#ticket !== undefined) this.queue.wake(this.#ticket);
    this.queue.wakeDue();
  }

  #beat(): void {
    const now = Date.now();
    HeldDelivery.#lastPulse.set(this, now);
    for (const [held, pulse] of HeldDelivery.#lastPulse) {
      if (now - pulse > DROPPED_AFTER_MS) held.#free();
    }
  }
}
