/**
 * A delivery's handle, which is freed even if its loop never goes on.
 *
 * When a caller leaves, Workers can drop a request with all its timers and promises. Its payload
 * would then keep its room in the budget for good, so each new request frees the overdue ones.
 */

import type {
  Delivery,
  DeliveryAnswer,
  DeliveryStep,
  StartedDelivery,
} from "../generated/callee.js";
import { platform } from "../platform/current.js";

/** How late a step's timer must be to count as dropped. */
const GRACE_MS = 5000;

/** @internal */
export class HeldDelivery {
  static readonly #onWorkers = new Set<HeldDelivery>();

  #delivery: Delivery | undefined;
  #overdueAt = Infinity;

  constructor({ delivery, step }: StartedDelivery) {
    this.#delivery = delivery;
    if (platform.name !== "workerd") return;
    const now = Date.now();
    for (const held of HeldDelivery.#onWorkers) if (held.#overdueAt < now) held.free();
    this.#expect(step);
  }

  advance(answer: DeliveryAnswer): DeliveryStep {
    const step = this.#delivery?.advance(answer) ?? { kind: "Abort" };
    if (platform.name === "workerd") this.#expect(step);
    return step;
  }

  free(): void {
    HeldDelivery.#onWorkers.delete(this);
    this.#delivery?.free();
    this.#delivery = undefined;
  }

  /** A payload is held only in steps with a time limit, and after `Abort`, which keeps the last. */
  #expect(step: DeliveryStep): void {
    if ("timeout" in step) {
      this.#overdueAt = Date.now() + step.timeout + GRACE_MS;
      HeldDelivery.#onWorkers.add(this);
    } else if (step.kind !== "Abort") {
      HeldDelivery.#onWorkers.delete(this);
    }
  }
}
