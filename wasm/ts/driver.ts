/** Carries out the steps that every kind of call has. */

import { type Carrier, httpRequest, type Progress } from "./carrier.js";
import { within } from "./deadline.js";
import { bridged, startingCall } from "./errors.js";
import type { Call, CallAnswer, CallCompletion, CallStep, StartedCall } from "./generated/base.js";
import { invalid, view } from "./input.js";
import { type Signer, signWith } from "./keys.js";
import { type Attester, appraise, attest, type Verifier } from "./offer.js";
import type { LostReply, NotSent } from "./outcome.js";

export interface CancelOptions {
  /** Cancels the call, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Receives the outcome of a cancelled call before it rejects: did the task leave? */
  onCancel?: ((outcome: NotSent | LostReply) => void) | undefined;
}

export const CANCEL_OPTIONS = ["signal", "onCancel"];

/** What answers the steps. @internal */
export interface Host {
  carrier?: Pick<Carrier, "exchange" | "classify">;
  verifier?: Verifier | undefined;
  attester?: Attester | undefined;
  signer?: Signer;
}

/** The core asks for nothing that a call was not set up with, so a part that it needs is there. */
type CompleteHost = { [Part in keyof Host]-?: NonNullable<Host[Part]> };

type Question = Extract<CallStep, { kind: "Http" | "Appraise" | "Attest" | "Sign" }>;

/** The steps that run the application's own functions. */
const OWN_STEPS = ["Appraise", "Attest", "Sign"];

/** What a sentence calls the options that may be at fault. @internal */
export const SETTINGS = { ca_roots: "caRoots", proxy: "the proxy option" };

/** Runs a call to its end, and frees it. `Kind` is how a call with that goal completes. @internal */
export async function drive<Kind extends CallCompletion["kind"]>(
  start: () => StartedCall,
  host: Host,
  { signal, onCancel }: CancelOptions,
): Promise<Extract<CallCompletion, { kind: Kind }>> {
  const cancel = { signal, onCancel };
  let { call, step } = startCall(start, cancel);
  try {
    while (step.kind !== "Done") {
      const question = step as Question;
      step = await carryOut(call, question, cancel, signal, (progress, stop) =>
        answer(question, host, progress, stop),
      );
    }
    return step.completion as Extract<CallCompletion, { kind: Kind }>;
  } finally {
    call.free();
  }
}

/** @internal */
export function startCall(
  start: () => StartedCall,
  { signal, onCancel }: CancelOptions,
): StartedCall {
  return startingCall(() => {
    if (signal && typeof signal.addEventListener !== "function") {
      throw invalid("the signal must be an AbortSignal");
    }
    if (onCancel && typeof onCancel !== "function") throw invalid("onCancel must be a function");
    return start();
  });
}

/** Gives `work` the step's time, or until `cancelled` aborts, and returns the next step. @internal */
export async function carryOut(
  call: Call,
  step: CallStep,
  cancel: CancelOptions,
  cancelled: AbortSignal | undefined,
  work: (progress: Progress, stop: AbortSignal) => Promise<CallAnswer>,
): Promise<CallStep> {
  const progress: Progress = { fault: undefined, maybe_sent: false };
  const result = await within(call.remaining(), cancelled, (stop) => work(progress, stop));
  if ("value" in result) return bridged(() => call.advance(result.value));
  if ("stopped" in result) return interrupt(call, { ...progress, fault: result.stopped }, cancel);
  // A transport's error may quote the peer, so it never becomes a cause.
  return interrupt(call, progress, cancel, OWN_STEPS.includes(step.kind) ? result : undefined);
}

/** Throws the outcome of a step that gave no answer, unless a sealed verdict stands. @internal */
export function interrupt(
  call: Call,
  interruption: Progress,
  { signal, onCancel }: CancelOptions,
  ownError?: { cause: unknown },
): CallStep {
  try {
    return bridged(
      () => call.advance({ kind: "Interrupted", interruption, settings: SETTINGS }),
      ownError,
    );
  } catch (outcome) {
    if (interruption.fault !== "Cancelled" || !signal?.aborted) throw outcome;
    onCancel?.(outcome as NotSent | LostReply);
    throw signal.reason;
  }
}

/**
 * It is not given the call, which may have been freed by the time that a late answer comes.
 * @internal
 */
export async function answer(
  step: Question,
  parts: Host,
  progress: Progress,
  signal: AbortSignal,
): Promise<CallAnswer> {
  const host = parts as CompleteHost;
  switch (step.kind) {
    case "Http": {
      const { read_limit } = step.request;
      const request = httpRequest(step.request, signal);
      const reply = await classified(
        host.carrier,
        progress,
        host.carrier.exchange(request, read_limit, progress, step.request),
      );
      return {
        kind: "Reply",
        status: reply?.status,
        body: view(reply?.body, read_limit),
        content_encoding: reply?.contentEncoding,
      };
    }
    case "Appraise":
      return {
        kind: "Measurement",
        measurement: await appraise(host.verifier, step.offer, signal),
      };
    case "Attest":
      return { kind: "Evidence", evidence: await attest(host.attester, step.binding, signal) };
    case "Sign":
      return { kind: "Signature", signature: await signWith(host.signer, step.bytes) };
  }
}

/** Notes in `progress` why the carrier's `work` failed, if it does. @internal */
export async function classified<T>(
  carrier: Pick<Carrier, "classify">,
  progress: Progress,
  work: T | Promise<T>,
): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (carrier.classify) progress.fault = carrier.classify(error, progress.fault);
    throw error;
  }
}
