/** The timer that lets the core wipe its secrets on time while no request comes. */

/** On Workers a timer ends with its request, so one that is this late will never fire. */
const LOST_AFTER_MS = 1000;

/** @internal */
export class Wiper {
  #dueAt: number | undefined;

  constructor(private readonly core: { wipeExpired(): number | undefined }) {}

  /** Call this whenever the core may have taken a secret. */
  watch(): void {
    if (this.#dueAt === undefined || performance.now() > this.#dueAt + LOST_AFTER_MS) this.#wipe();
  }

  #wipe(): void {
    this.#dueAt = undefined;
    const milliseconds = this.core.wipeExpired();
    if (milliseconds === undefined) return;
    const dueAt = performance.now() + milliseconds;
    this.#dueAt = dueAt;
    const timer: number | { unref(): void } = setTimeout(() => {
      if (this.#dueAt === dueAt) this.#wipe();
    }, Math.ceil(milliseconds));
    // A process that has nothing else to do may end, which wipes them too.
    if (typeof timer === "object") timer.unref();
  }
}
