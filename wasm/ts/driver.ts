/** The one loop that carries out a call's steps. */

import { type Carrier, Connection, type Progress } from "./carrier.js";
import { within } from "./deadline.js";
import { bridged, startingCall } from "./errors.js";
import type {
  Bytes,
  Call,
  CallAnswer,
  CallCompletion,
  CallStep,
  IdentityFields,
  StartedCall,
} from "./generated/base.js";
import { invalid } from "./input.js";
import { type Signer, signWith } from "./keys.js";
import { type Attester, appraise, attest, type Verifier } from "./offer.js";
import type { LostReply, NotSent } from "./outcome.js";

export interface CancelOptions {
  /** Cancels the call, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Receives the outcome of a cancelled call before it rejects: did the task leave? */
  onCancel?: ((outcome: NotSent | LostReply) => void) | undefined;
}

/** What answers the steps. The core asks for nothing that a call was not set up with. @internal */
export interface Host extends CancelOptions {
  carrier?: Carrier;
  identify?: (
    signal: AbortSignal,
  ) => Promise<{ signer: Signer | undefined; fields: IdentityFields }>;
  verifier?: Verifier | undefined;
  attester?: Attester | undefined;
  signer?: Signer | undefined;
}

/** A call that has not started. @internal */
export interface Planned {
  start: () => StartedCall;
  host: Host;
}

/** @internal */
export type ResponseStep = Extract<CallStep, { kind: "Response" }>;
/** @internal */
export type Completion<Kind> = Extract<CallCompletion, { kind: Kind }>;

type Question = Exclude<CallStep, { kind: "Response" | "Items" | "Done" }>;

const CANCELLED: Progress = { fault: "cancelled", maybe_sent: true };

/** Runs a call that hands over nothing before its end. `Kind` is how it completes. @internal */
export async function complete<Kind extends CallCompletion["kind"]>(
  planned: Planned,
): Promise<Completion<Kind>> {
  return (await drive(planned, new AbortController()).next()).value as Completion<Kind>;
}

/**
 * Runs a call, and yields an HTTP response's head and a stream's items on the way. However it ends,
 * it frees the call and aborts `end`, which hangs up on a reply that has not ended. Aborting `end`
 * from outside cancels the call.
 * @internal
 */
export async function* drive(
  { start, host }: Planned,
  end: AbortController,
): AsyncGenerator<ResponseStep | Bytes, CallCompletion> {
  const connection = new Connection(host.carrier ?? {}, end.signal);
  let { call, step } = startCall(start, host);
  let isHandingOver = false;
  try {
    follow(host.signal, end);
    while (step.kind !== "Done") {
      if (step.kind !== "Response" && step.kind !== "Items") {
        step = await carryOut(call, step, host, connection, end.signal);
        continue;
      }
      isHandingOver = true;
      for (const output of step.kind === "Items" ? step.items : [step]) {
        if (!end.signal.aborted) yield output;
      }
      isHandingOver = false;
      // The application sets the pace, so only a cancellation can fail this step.
      step = end.signal.aborted
        ? interrupt(call, CANCELLED, host)
        : bridged(() => call.advance({ kind: "Taken" }));
    }
    return step.completion;
  } finally {
    // The loop's own body may have met the cancellation, and so left the loop.
    const outcome = isHandingOver && host.signal?.aborted && cancelledOutcome(call);
    call.free();
    end.abort();
    if (outcome) host.onCancel?.(outcome);
  }
}

function startCall(start: () => StartedCall, { signal, onCancel }: Host): StartedCall {
  return startingCall(() => {
    if (signal && typeof signal.addEventListener !== "function") {
      throw invalid("the signal must be an AbortSignal");
    }
    if (onCancel && typeof onCancel !== "function") throw invalid("onCancel must be a function");
    return start();
  });
}

/** Apart from the generator, so that the application's signal does not keep a dropped one alive. */
function follow(signal: AbortSignal | undefined, end: AbortController): void {
  if (!signal) return;
  const abort = (): void => end.abort();
  signal.addEventListener("abort", abort);
  end.signal.addEventListener("abort", () => signal.removeEventListener("abort", abort));
  if (signal.aborted) abort();
}

/** Gives a step its time, or until `ended` aborts, and returns the next. */
async function carryOut(
  call: Call,
  step: Question,
  host: Host,
  connection: Connection,
  ended: AbortSignal,
): Promise<CallStep> {
  const progress: Progress = { fault: undefined, maybe_sent: false };
  const result = await within(call.remaining(), ended, (stop) =>
    answer(step, host, connection, progress, stop),
  );
  if ("value" in result) return bridged(() => call.advance(result.value));
  if ("stopped" in result) return interrupt(call, { ...progress, fault: result.stopped }, host);
  // A transport's error may quote the peer, so it never becomes a cause.
  const isOwnError = step.kind !== "Http" && step.kind !== "Read";
  return interrupt(call, progress, host, isOwnError ? result : undefined);
}

/** It is not given the call, which may have been freed by the time that a late answer comes. */
async function answer(
  step: Question,
  host: Host,
  connection: Connection,
  progress: Progress,
  stop: AbortSignal,
): Promise<CallAnswer> {
  switch (step.kind) {
    case "Identify": {
      const { signer, fields } = await (host as Required<Host>).identify(stop);
      // Each call has a host of its own.
      host.signer = signer;
      return { kind: "Identity", identity: fields };
    }
    case "Sleep":
      await new Promise((wake) => setTimeout(wake, Math.ceil(step.time)));
      return { kind: "Slept" };
    case "Http":
      return connection.send(step.request, progress, stop);
    case "Read":
      return connection.read(progress);
    case "Appraise": {
      const measurement = await appraise(host.verifier as Verifier, step.offer, stop);
      return { kind: "Measurement", measurement };
    }
    case "Attest": {
      const evidence = await attest(host.attester as Attester, step.binding, stop);
      return { kind: "Evidence", evidence };
    }
    case "Sign":
      return { kind: "Signature", signature: await signWith(host.signer as Signer, step.bytes) };
  }
}

/** Throws the outcome of a step that gave no answer, unless a sealed verdict stands. */
function interrupt(
  call: Call,
  interruption: Progress,
  { signal, onCancel }: CancelOptions,
  ownError?: { cause: unknown },
): CallStep {
  try {
    return bridged(() => call.advance({ kind: "Interrupted", interruption }), ownError);
  } catch (outcome) {
    if (interruption.fault !== "cancelled" || !signal?.aborted) throw outcome;
    onCancel?.(outcome as NotSent | LostReply);
    throw signal.reason;
  }
}

function cancelledOutcome(call: Call): LostReply | undefined {
  try {
    interrupt(call, CANCELLED, {});
    return undefined;
  } catch (outcome) {
    return outcome as LostReply;
  }
}
