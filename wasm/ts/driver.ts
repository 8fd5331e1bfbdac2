/** The one loop that carries out the core's steps, for every kind of call. */

import { bridged, errorFrom } from "./errors.js";
import type { Call } from "./generated/base.js";
import { invalid, number, view } from "./input.js";
import { type Signer, signWith } from "./keys.js";
import { type Attester, appraise, attest, type Verifier } from "./offer.js";
import type { LostReply, NotSent } from "./outcome.js";
import type * as Records from "./records.js";
import type { Carrier, Progress } from "./transport.js";

export interface CancelOptions {
  /** Cancels the call, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Receives the outcome of a cancelled call before it rejects: did the task leave? */
  onCancel?: ((outcome: NotSent | LostReply) => void) | undefined;
}

export const CANCEL_OPTIONS = ["signal", "onCancel"];

/** What answers the steps. The core asks for nothing that a call was not set up with. */
export interface Host {
  carrier?: Carrier;
  verifier?: Verifier | undefined;
  attester?: Attester | undefined;
  signer?: Signer;
}

/** Runs a call to its end, and frees it. `T` is what that kind of call completes with. @internal */
export async function drive<T>(
  start: () => Records.Started,
  host: Host,
  { signal, onCancel }: CancelOptions,
): Promise<T> {
  if (signal && typeof signal.addEventListener !== "function") {
    throw invalid("the signal must be an AbortSignal");
  }
  if (onCancel && typeof onCancel !== "function") throw invalid("onCancel must be a function");

  let { call, step } = bridged(start);
  try {
    while (step.kind !== "done") step = await carryOut(call, step, host, { signal, onCancel });
    return step.value as T;
  } finally {
    call.free();
  }
}

async function carryOut(
  call: Call,
  step: Records.Question,
  host: Host,
  { signal, onCancel }: CancelOptions,
): Promise<Records.Step> {
  const progress: Progress = { maybeSent: false, fault: "other" };
  const result = await within(call.remainingMs(), signal, (stop) =>
    ask(call, step, host as Answering, progress, stop),
  );
  if ("value" in result) return bridged(result.value);

  const stopped = "stopped" in result ? result.stopped : undefined;
  const ownError = "cause" in result && step.kind !== "http" ? result : undefined;
  const outcome = errorFrom(call.abandon(stopped ?? progress.fault, progress.maybeSent), ownError);
  if (stopped !== "cancelled") throw outcome;
  onCancel?.(outcome as NotSent | LostReply);
  throw signal?.reason;
}

type Answering = { [Part in keyof Host]-?: NonNullable<Host[Part]> };

/** Returns how to advance the call. A late answer must not touch it, as it has been freed. */
async function ask(
  call: Call,
  step: Records.Question,
  host: Answering,
  progress: Progress,
  signal: AbortSignal,
): Promise<() => Records.Step> {
  switch (step.kind) {
    case "http": {
      const reply = await host.carrier({ ...step.value, signal }, progress);
      const [status, body] = [number(reply.status), view(reply.body)];
      if (!body) throw new TypeError("the transport's reply has no bytes as its body");
      return () => call.reply(status, body);
    }
    case "appraise": {
      const measurement = await appraise(host.verifier, step.value, signal);
      return () => call.measurement(measurement);
    }
    case "attest": {
      const evidence = await attest(host.attester, step.value, signal);
      return () => call.evidence(...evidence);
    }
    case "sign": {
      const signature = await signWith(host.signer, step.value);
      return () => call.signature(signature);
    }
  }
}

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
