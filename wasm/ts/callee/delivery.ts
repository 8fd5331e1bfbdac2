/** The one loop that carries out a delivery's steps. */

import { within } from "../driver.js";
import { bridged } from "../errors.js";
import type { Delivery } from "../generated/callee.js";
import { number, strings, text } from "../input.js";
import { encode } from "../json.js";
import { type Attester, appraise, attest, type Verifier } from "../offer.js";
import type * as Records from "../records.js";
import { INTERNAL, native } from "../runtime.js";
import { bridge, type Store } from "./stores.js";
import { type Handler, type Policy, Readable, ReadableDenial, Task, TaskRequest } from "./task.js";

/** What answers the steps. The core asks for nothing that the callee was not set up with. */
export interface Host {
  handler: Handler;
  policy: Policy | undefined;
  attester: Attester | undefined;
  verifier: Verifier | undefined;
  store: Store | undefined;
  onError: (error: unknown) => void;
}

type Answering = { [Part in keyof Host]: NonNullable<Host[Part]> };
type ReadBody = (signal: AbortSignal) => Promise<Uint8Array>;
type Question = Exclude<Records.DeliveryStep, { kind: "respond" }>;

/**
 * Runs a delivery to its response, and frees it. A caller that hangs up stops nothing: the reply
 * is kept for its resend.
 * @internal
 */
export async function deliver(
  { delivery, step }: Records.Delivering,
  host: Host,
  readBody: ReadBody,
): Promise<Records.Response> {
  try {
    while (step.kind !== "respond") {
      step = await carryOut(delivery, step, host as Answering, readBody)
        // A logger that fails or hangs must not keep the caller from its answer.
        .catch((error) => void (async () => host.onError(error))().catch(() => {}))
        .then((next) => next ?? delivery.failed());
    }
    return step.value;
  } finally {
    delivery.free();
  }
}

async function carryOut(
  delivery: Delivery,
  step: Question,
  host: Answering,
  readBody: ReadBody,
): Promise<Records.DeliveryStep> {
  switch (step.kind) {
    case "readBody": {
      // A failure here is the peer's, and may quote it, so it is not reported.
      const body = await within(step.value, undefined, readBody);
      return "value" in body ? delivery.body(body.value) : delivery.failed();
    }
    case "store": {
      const run = async () => host.store.execute(step.value);
      return delivery.stored(storeReply(await inTime("the store", bridge().storeTimeoutMs(), run)));
    }
    case "sleep":
      await new Promise((wake) => setTimeout(wake, step.value));
      return delivery.slept();
    case "attest": {
      const run = (signal: AbortSignal) => attest(host.attester, step.value, signal);
      const evidence = await inTime("the attester", bridge().attesterTimeoutMs(), run);
      return delivery.evidence(...evidence);
    }
    case "appraise":
      return delivery.measurement(await appraise(host.verifier, step.value, unending()));
    case "authorize":
      return orDenial(delivery, async () => {
        const allowed = await host.policy(new TaskRequest(INTERNAL, step.value));
        return delivery.capabilities(strings("the policy's capabilities", allowed));
      });
    case "handle":
      return orDenial(delivery, async () => {
        const result = await host.handler(new Task(INTERNAL, step.value));
        if (result instanceof Readable) return delivery.handled(readableJson(result.data));
        if (result === undefined || result === null) return delivery.handled();
        throw new TypeError("a handler returns nothing, or its data as `new Readable(data)`");
      });
  }
}

async function inTime<T>(
  what: string,
  milliseconds: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const result = await within(milliseconds, undefined, work);
  if ("value" in result) return result.value;
  throw "cause" in result ? result.cause : new DOMException(what, "TimeoutError");
}

async function orDenial(
  delivery: Delivery,
  work: () => Promise<Records.DeliveryStep>,
): Promise<Records.DeliveryStep> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof ReadableDenial)) throw error;
    const [code, message] = [text("the code", error.code), text("the message", error.message)];
    return delivery.denied(number(error.status), code, message, readableJson(error.detail));
  }
}

/** The core would refuse bad JSON too, but without telling `onError` why. */
function readableJson(value: unknown): Uint8Array {
  const json = encode(value, (_, flaw) => new TypeError(`the reply's data has ${flaw}`));
  return bridged(() => native.canonicalize(json));
}

/** A kept reply can be longer than the arguments that `strings` takes. */
function storeReply(reply: unknown): string[] {
  if (Array.isArray(reply) && [...reply].every((word) => typeof word === "string")) return reply;
  throw new TypeError("a store's reply must be an array of strings");
}

function unending(): AbortSignal {
  return new AbortController().signal;
}
