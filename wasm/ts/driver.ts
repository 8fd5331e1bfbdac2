/** The one loop that carries out the core's steps, for every kind of call. */

import { type Carrier, headerPairs, type Progress } from "./carrier.js";
import { within } from "./deadline.js";
import { bridged, errorFrom } from "./errors.js";
import type {
  Call,
  CallAnswer,
  CallCompletion,
  CallStep,
  RequestFields,
  StartedCall,
} from "./generated/base.js";
import { invalid, view } from "./input.js";
import { type Signer, signWith } from "./keys.js";
import { type Attester, appraise, attest, type Verifier } from "./offer.js";
import type { LostReply, NotSent } from "./outcome.js";
import type { HttpRequest } from "./transport.js";

export interface CancelOptions {
  /** Cancels the call, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Receives the outcome of a cancelled call before it rejects: did the task leave? */
  onCancel?: ((outcome: NotSent | LostReply) => void) | undefined;
}

export const CANCEL_OPTIONS = ["signal", "onCancel"];

/** What answers the steps. @internal */
export interface Host {
  carrier?: Carrier;
  verifier?: Verifier | undefined;
  attester?: Attester | undefined;
  signer?: Signer;
}

/** The core asks for nothing that a call was not set up with, so a part that it needs is there. */
type CompleteHost = { [Part in keyof Host]-?: NonNullable<Host[Part]> };

type Question = Exclude<CallStep, { kind: "Done" }>;

/** Runs a call to its end, and frees it. `Kind` is how a call with that goal completes. @internal */
export async function drive<Kind extends CallCompletion["kind"]>(
  start: () => StartedCall,
  host: Host,
  { signal, onCancel }: CancelOptions,
): Promise<Extract<CallCompletion, { kind: Kind }>> {
  if (signal && typeof signal.addEventListener !== "function") {
    throw invalid("the signal must be an AbortSignal");
  }
  if (onCancel && typeof onCancel !== "function") throw invalid("onCancel must be a function");

  let { call, step } = bridged(start);
  try {
    while (step.kind !== "Done") step = await carryOut(call, step, host, { signal, onCancel });
    return step.completion as Extract<CallCompletion, { kind: Kind }>;
  } finally {
    call.free();
  }
}

async function carryOut(
  call: Call,
  step: Question,
  host: Host,
  { signal, onCancel }: CancelOptions,
): Promise<CallStep> {
  const progress: Progress = { fault: undefined, maybe_sent: false };
  const result = await within(call.remaining(), signal, (stop) =>
    answer(step, host as CompleteHost, progress, stop),
  );
  if ("value" in result) return bridged(() => call.advance(result.value));

  const stopped = "stopped" in result ? result.stopped : undefined;
  // A transport's error may quote the peer, so it never becomes a cause.
  const ownError = "cause" in result && step.kind !== "Http" ? result : undefined;
  const interruption = { ...progress, fault: stopped ?? progress.fault };
  const outcome = errorFrom(call.abandon(interruption), ownError);
  if (stopped !== "Cancelled") throw outcome;
  onCancel?.(outcome as NotSent | LostReply);
  throw signal?.reason;
}

/** It is not given the call, which may have been freed by the time that a late answer comes. */
async function answer(
  step: Question,
  host: CompleteHost,
  progress: Progress,
  signal: AbortSignal,
): Promise<CallAnswer> {
  switch (step.kind) {
    case "Http": {
      const { read_limit } = step.request;
      const reply = await host.carrier(httpRequest(step.request, signal), read_limit, progress);
      return { kind: "Reply", status: reply?.status, body: view(reply?.body, read_limit) };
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

function httpRequest(request: RequestFields, signal: AbortSignal): HttpRequest {
  return {
    method: request.method as HttpRequest["method"],
    url: request.url,
    headers: headerPairs(request.headers),
    body: request.body,
    signal,
  };
}
