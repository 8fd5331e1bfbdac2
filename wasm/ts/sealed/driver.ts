/** The steps that only a sealed call has: its POST, its reads, and handing output over. */

import { type Carrier, httpRequest, type Progress } from "../carrier.js";
import {
  answer,
  type CancelOptions,
  carryOut,
  classified,
  type Host,
  interrupt,
  SETTINGS,
  startCall,
} from "../driver.js";
import { bridged } from "../errors.js";
import type {
  Bytes,
  CallAnswer,
  CallCompletion,
  CallStep,
  InnerResponseFields,
  StartedCall,
} from "../generated/base.js";
import { view } from "../input.js";
import type { LostReply } from "../outcome.js";
import { type Source, sourceOf } from "../source.js";

/** @internal */
export interface SealedCall {
  start: () => StartedCall;
  host: Host & { carrier: Carrier };
  cancel: CancelOptions;
}

const CANCELLED: Progress = { fault: "Cancelled", maybe_sent: true };

/** @internal */
export type Completion = Extract<CallCompletion, { kind: "SealedAccepted" }>;

/**
 * Runs a sealed call, and yields an HTTP response's head and a stream's items on the way. However
 * it ends, it frees the call and aborts `end`, which hangs up on a reply that has not ended.
 * Aborting `end` from outside cancels the call.
 * @internal
 */
export async function* driveSealed(
  { start, host, cancel }: SealedCall,
  end: AbortController,
): AsyncGenerator<InnerResponseFields | Bytes, Completion> {
  const connection = new Connection(host.carrier, end.signal);
  let { call, step } = startCall(start, cancel);
  let isHandingOver = false;
  try {
    follow(cancel.signal, end);
    while (step.kind !== "Done") {
      const current = step;
      if (current.kind === "Output") {
        isHandingOver = true;
        if (current.response && !end.signal.aborted) yield current.response;
        for (const item of current.items) if (!end.signal.aborted) yield item;
        isHandingOver = false;
        // The application sets the pace, so only a cancellation can fail this step.
        step = end.signal.aborted
          ? interrupt(call, CANCELLED, cancel)
          : bridged(() => call.advance({ kind: "Taken" }));
      } else {
        step = await carryOut(call, current, cancel, end.signal, (progress, stop) =>
          current.kind === "Post" || current.kind === "Read"
            ? connection.answer(current, progress)
            : answer(current, host, progress, stop),
        );
      }
    }
    return step.completion as Completion;
  } finally {
    // The loop's own body may have met the cancellation, and so left the loop.
    const outcome = isHandingOver && cancel.signal?.aborted && cancelledOutcome(call);
    call.free();
    end.abort();
    if (outcome) cancel.onCancel?.(outcome);
  }
}

function cancelledOutcome(call: StartedCall["call"]): LostReply | undefined {
  try {
    bridged(() =>
      call.advance({ kind: "Interrupted", interruption: CANCELLED, settings: SETTINGS }),
    );
    return undefined;
  } catch (outcome) {
    return outcome as LostReply;
  }
}

/** Apart from the generator, so that the application's signal does not keep a dropped one alive. */
function follow(signal: AbortSignal | undefined, end: AbortController): void {
  if (!signal) return;
  const abort = (): void => end.abort();
  signal.addEventListener("abort", abort);
  end.signal.addEventListener("abort", () => signal.removeEventListener("abort", abort));
  if (signal.aborted) abort();
}

/** The POST and its reply. It reads only when asked, so a slow application slows the callee. */
class Connection {
  #body: Source | undefined;

  constructor(
    private readonly carrier: Carrier,
    private readonly ended: AbortSignal,
  ) {}

  async answer(
    step: Extract<CallStep, { kind: "Post" | "Read" }>,
    progress: Progress,
  ): Promise<CallAnswer> {
    if (step.kind === "Read") {
      progress.maybe_sent = true;
      const { done, value } = await classified(
        this.carrier,
        progress,
        (this.#body as Source).next(),
      );
      if (done) return { kind: "BodyEnd" };
      const bytes = view(value, Infinity);
      if (!bytes) throw new TypeError("a piece of the body is not bytes");
      return { kind: "BodyBytes", bytes };
    }
    const request = httpRequest(step.request, this.ended);
    const opening = this.carrier.open(request, step.request.read_limit, progress, step.request);
    const reply = await classified(this.carrier, progress, opening);
    this.#body = closing(sourceOf(reply.body ?? []), this.ended);
    return {
      kind: "Headers",
      status: reply.status,
      content_type: reply.contentType ?? undefined,
      content_encoding: reply.contentEncoding,
    };
  }
}

/** A transport may ignore its signal, and even answer after it has aborted. */
function closing(body: Source, ended: AbortSignal): Source {
  const close = (): void => void body.close().catch(() => {});
  if (ended.aborted) close();
  ended.addEventListener("abort", close);
  return body;
}
