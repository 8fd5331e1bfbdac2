/** The one loop that carries out a delivery's steps. */

import { within } from "../deadline.js";
import type {
  Bytes,
  DeliveryAnswer,
  DeliveryStep,
  ScreenFields,
  StartedDelivery,
} from "../generated/callee.js";
import { strings } from "../input.js";
import { INTERNAL } from "../internal.js";
import { constants } from "../native.js";
import { type Attester, appraise, attest, type Verifier } from "../offer.js";
import { refused } from "./answers.js";
import type { Connection } from "./connection.js";
import { HeldDelivery } from "./held-delivery.js";
import type { Observers } from "./observers.js";
import type { Queue } from "./queue.js";
import { RunningHandler } from "./running-handler.js";
import type { Store } from "./stores.js";
import { type Handler, type Policy, TaskRequest } from "./task.js";
import type { Wiper } from "./wiper.js";

/** What a `Callee` or a `Gateway` does with the requests that the core lets through. @internal */
export interface Application {
  handler: Handler;
  /** The further capabilities that a gateway's request needs. */
  screen?: (screened: ScreenFields) => Promise<string[]>;
  servePublic?: (connection: Connection) => Promise<void>;
}

/** What answers the other steps. @internal */
export interface Host {
  policy: Policy | undefined;
  attester: Attester | undefined;
  verifier: Verifier | undefined;
  store: Store | undefined;
  refreshRevocations: (() => Promise<void>) | undefined;
  queue: Queue;
  wiper: Wiper;
  observers: Observers;
}

/** The core asks for nothing that the callee was not set up with, so a part that it needs is there. */
type CompleteHost = { [Part in keyof Parts]-?: NonNullable<Parts[Part]> };
type Parts = Host & Application;
type Step<Kind> = Extract<DeliveryStep, { kind: Kind }>;

const DONE = { kind: "Done" } as const;
const FAILED = { kind: "Failed" } as const;
const CALLER_LEFT = { kind: "CallerLeft" } as const;

/** A caller needs no credential to make the core ask for these. */
const STEPS_FOR_ANYONE = new Set(["Attest", "Store", "RefreshRevocations"]);

/**
 * Runs a delivery to its end, and frees it. Once a handler has started, a caller that hangs up
 * stops only its stream: a base reply is kept for its resend.
 * @internal
 */
export async function deliver(
  started: StartedDelivery,
  host: Host & Application,
  connection: Connection,
): Promise<void> {
  const delivery = new HeldDelivery(started.delivery, host.queue, host.observers);
  let handler: RunningHandler | undefined;
  try {
    for (let { step } = started; ; ) {
      host.wiper.watch();
      let given: DeliveryAnswer;
      switch (step.kind) {
        case "Respond":
          delivery.report();
          return connection.respond(step.response);
        case "Finish": {
          const keepingReceipt = delivery.report();
          // Workers may drop whatever is still running when the response ends.
          if (keepingReceipt) await within(constants.receipt_wait, undefined, () => keepingReceipt);
          return connection.finish();
        }
        case "Abort":
          delivery.report();
          return connection.abort();
        case "Public":
          return await host.servePublic?.(connection);
        case "Read":
          given = await read(step.timeout, connection);
          break;
        case "Wait":
          if (step.timeout > 0) await waitForTurn(step, host.queue, connection);
          await connection.checkCaller();
          given = connection.hasLeft ? CALLER_LEFT : DONE;
          break;
        case "Begin":
          connection.begin(step.response);
          given = await write(step.response.body, step.timeout, connection);
          break;
        case "Write":
          given = await write(step.bytes, step.timeout, connection);
          break;
        case "Start":
          handler = new RunningHandler(host.handler, step.task, host.observers.failed);
          if (step.timeout !== undefined) connection.onLeft = () => handler?.close();
          given = await poll(handler, step.timeout, connection);
          break;
        case "Poll":
          given = await poll(handler, step.timeout, connection);
          break;
        default: {
          const { kind } = step;
          given = await answer(step, host as CompleteHost).catch((error) => {
            if (STEPS_FOR_ANYONE.has(kind)) host.observers.failedForAnyone(kind, error);
            else host.observers.failed(error);
            return FAILED;
          });
        }
      }
      step = delivery.advance(given);
    }
  } finally {
    handler?.close();
    // A handler that outlives its caller still holds the payload, and so its turn and its room.
    if (handler) await handler.idle();
    delivery.end();
  }
}

/** A failure here is the peer's, and may quote it, so it is not reported. */
async function read(milliseconds: number, connection: Connection): Promise<DeliveryAnswer> {
  const result = await within(milliseconds, undefined, () => connection.readPiece());
  if (!("value" in result)) return FAILED;
  if (result.value) return { kind: "Bytes", bytes: result.value };
  // The request may have lain unread while a handler kept the process busy.
  await connection.checkCaller();
  return connection.hasLeft ? FAILED : { kind: "End" };
}

/** With no time limit, the handler's result is wanted even if the caller has left. */
function poll(
  handler: RunningHandler | undefined,
  milliseconds: number | undefined,
  connection: Connection,
): DeliveryAnswer | Promise<DeliveryAnswer> {
  const isWanted = milliseconds === undefined || !connection.hasLeft;
  return handler && isWanted ? handler.poll(milliseconds) : CALLER_LEFT;
}

async function waitForTurn(
  step: Step<"Wait">,
  queue: Queue,
  connection: Connection,
): Promise<void> {
  if (connection.hasLeft) return;
  const giveUp = (): void => queue.wake(step.ticket);
  connection.onLeft = giveUp;
  await within(step.timeout, undefined, () => queue.whenDue(step.ticket));
  giveUp();
}

/** Most writes find room, and then cost no timer. */
function write(
  bytes: Bytes,
  milliseconds: number,
  connection: Connection,
): DeliveryAnswer | Promise<DeliveryAnswer> {
  if (connection.hasLeft) return CALLER_LEFT;
  const room = connection.write(bytes);
  if (!room) return DONE;
  return within(milliseconds, undefined, () => room).then((result) =>
    "value" in result && !connection.hasLeft ? DONE : CALLER_LEFT,
  );
}

async function answer(
  step: Step<
    "Store" | "Sleep" | "RefreshRevocations" | "Attest" | "Appraise" | "Authorize" | "Screen"
  >,
  host: CompleteHost,
): Promise<DeliveryAnswer> {
  switch (step.kind) {
    case "Store": {
      const run = async () => host.store.execute(step.command);
      return { kind: "Stored", reply: storeReply(await orTimeout("the store", step.timeout, run)) };
    }
    case "Sleep":
      await new Promise((wake) => setTimeout(wake, step.time));
      return DONE;
    case "RefreshRevocations":
      await orTimeout("the revocations", step.timeout, host.refreshRevocations);
      return DONE;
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
      try {
        const allowed = await host.policy(new TaskRequest(INTERNAL, step.request));
        return { kind: "Capabilities", names: strings("the policy's capabilities", allowed) };
      } catch (error) {
        return refused(error, host.observers.failed);
      }
    case "Screen":
      try {
        return { kind: "Capabilities", names: await host.screen(step.screened) };
      } catch (error) {
        return refused(error, host.observers.failed);
      }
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

/** Unlike `strings`, this sets no limit on length: one word may hold a whole kept reply. */
function storeReply(reply: unknown): string[] {
  const words = Array.isArray(reply) ? [...reply] : undefined;
  if (words?.every((word) => typeof word === "string")) return words;
  throw new TypeError("a store's reply must be an array of strings");
}
