/** A time limit on work that may ignore its signal. */

export type Bounded<T> = { value: T } | { cause: unknown } | { stopped: "timeout" | "cancelled" };

/** Stops waiting for `work` at the deadline or on cancellation, whether or not it listens. */
export function within<T>(
  milliseconds: number,
  cancel: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<Bounded<T>> {
  if (cancel?.aborted) return Promise.resolve({ stopped: "cancelled" });
  if (milliseconds <= 0) return Promise.resolve({ stopped: "timeout" });
  return new Promise((resolve) => {
    const controller = new AbortController();
    const finish = (result: Bounded<T>): void => {
      clearTimeout(timer);
      cancel?.removeEventListener("abort", cancelled);
      resolve(result);
      if ("stopped" in result) controller.abort();
    };
    const cancelled = (): void => finish({ stopped: "cancelled" });
    const timer = setTimeout(() => finish({ stopped: "timeout" }), Math.ceil(milliseconds));
    cancel?.addEventListener("abort", cancelled);
    work(controller.signal).then(
      (value) => finish({ value }),
      (cause) => finish({ cause }),
    );
  });
}
