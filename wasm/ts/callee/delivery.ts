/** The one loop that carries out a delivery's steps. */

import { within } from "../deadline.js";
import { bridged } from "../errors.js";
import type { Bytes, DeliveryAnswer, DeliveryStep, StartedDelivery } from "../generated/callee.js";
import { strings, text } from "../input.js";
import { INTERNAL } from "../internal.js";
import { encode } from "../json.js";
import { native } from "../native.js";
import { type Attester, appraise, attest, type Verifier } from "../offer.js";
import type { Store } from "./stores.js";
import { type Handler, type Policy, Readable, ReadableDenial, Task, TaskRequest } from "./task.js";

/** What answers the steps. */
export interface Host {
  handler: Handler;
  policy: Policy | undefined;
  attester: Attester | undefined;
  verifier: Verifier | undefined;
  store: Store | undefined;
  onError: (error: unknown) => void;
}

/** The core asks for nothing that the callee was not set up with, so a part that it needs is there. */
type CompleteHost = { [Part in keyof Host]: NonNullable<Host[Part]> };
type ReadBody = (signal: AbortSignal) => Promise<Bytes>;
type Question = Exclude<DeliveryStep, { kind: "Respond" }>;

/**
 * Runs a delivery to its response, and frees it. A caller that hangs up stops nothing: the reply
 * is kept for its resend.
 * @internal
 */
export async function deliver(
  { delivery, step }: StartedDelivery,
  host: Host,
  readBody: ReadBody,
): Promise<Extract<DeliveryStep, { kind: "Respond" }>> {
  try {
    while (step.kind !== "Respond") {
      const given = await answer(step, host as CompleteHost, readBody).catch((error) => {
        report(host, error).catch(() => {});
        return { kind: "Failed" } as const;
      });
      step = delivery.advance(given);
    }
    return step;
  } finally {
    delivery.free();
  }
}

/** Never awaited: a logger that fails or hangs must not keep the caller from its answer. */
async function report(host: Host, error: unknown): Promise<void> {
  return host.onError(error);
}

async function answer(
  step: Question,
  host: CompleteHost,
  readBody: ReadBody,
): Promise<DeliveryAnswer> {
  switch (step.kind) {
    case "ReadBody": {
      // A failure here is the peer's, and may quote it, so it is not reported.
      const read = await within(step.timeout, undefined, readBody);
      return "value" in read ? { kind: "Body", body: read.value } : { kind: "Failed" };
    }
    case "Store": {
      const run = async () => host.store.execute(step.command);
      return { kind: "Stored", reply: storeReply(await orTimeout("the store", step.timeout, run)) };
    }
    case "Sleep":
      await new Promise((wake) => setTimeout(wake, step.time));
      return { kind: "Slept" };
    case "Attest": {
      const run = (signal: AbortSignal) => attest(host.attester, step.binding, signal);
      return { kind: "Evidence", evidence: await orTimeout("the attester", step.timeout, run) };
    }
    case "Appraise": {
      const neverAborted = new AbortController().signal;
      const measurement = await appraise(host.verifier, step.offer, neverAborted);
      return { kind: "Measurement", measurement };
    }
    case "Authorize":
      return orDenial(async () => {
        const allowed = await host.policy(new TaskRequest(INTERNAL, step.request));
        return { kind: "Capabilities", allowed: strings("the policy's capabilities", allowed) };
      });
    case "Handle":
      return orDenial(async () => {
        const result = await host.handler(new Task(INTERNAL, step.task));
        if (result instanceof Readable)
          return { kind: "Handled", readable_data: readableJson(result.data) };
        if (result === undefined || result === null)
          return { kind: "Handled", readable_data: undefined };
        throw new TypeError("a handler returns nothing, or its data as `new Readable(data)`");
      });
  }
}

async function orTimeout<T>(
  what: string,
  milliseconds: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const result = await within(milliseconds, undefined, work);
  if ("value" in result) return result.value;
  throw "cause" in result ? result.cause : new DOMException(what, "TimeoutError");
}

async function orDenial(work: () => Promise<DeliveryAnswer>): Promise<DeliveryAnswer> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof ReadableDenial)) throw error;
    return {
      kind: "Denied",
      status: error.status,
      code: text("the code", error.code),
      message: text("the message", error.message),
      detail: readableJson(error.detail),
    };
  }
}

/** The core would refuse bad JSON too, but without telling `onError` why. */
function readableJson(value: unknown): Bytes {
  const json = encode(value, (_, flaw) => new TypeError(`the reply's data has ${flaw}`));
  return bridged(() => native.canonicalize(json));
}

/** Unlike `strings`, this sets no limit on length: one word may hold a whole kept reply. */
function storeReply(reply: unknown): string[] {
  const words = Array.isArray(reply) ? [...reply] : undefined;
  if (words?.every((word) => typeof word === "string")) return words;
  throw new TypeError("a store's reply must be an array of strings");
}
