/** What the application's functions return or throw, as answers for the core. */

import { bridged } from "../errors.js";
import type { Bytes, DeliveryAnswer } from "../generated/callee.js";
import { text } from "../input.js";
import { encode } from "../json.js";
import { native } from "../native.js";
import { itemsOf, Sealed } from "./sealed.js";
import { Readable, ReadableDenial } from "./task.js";

/** Passes an error to `onError`, and never fails or waits. */
export type Report = (error: unknown) => void;

/** For a handler's result that is not a sealed task's output. @internal */
export function handled(result: unknown, report: Report): DeliveryAnswer {
  if (result instanceof Readable) {
    return { kind: "Handled", readable_data: readableJson(result.data) };
  }
  if (result === undefined || result === null) return { kind: "Handled", readable_data: undefined };
  if (result instanceof Sealed) {
    itemsOf(result).close().catch(report);
    throw new TypeError("`Sealed` output needs a sealed task: check `task.sealed`");
  }
  throw new TypeError("a handler returns nothing, `new Readable(data)` or `new Sealed(output)`");
}

/** For what a policy or a handler threw. @internal */
export function refused(error: unknown, report: Report): DeliveryAnswer {
  try {
    if (!(error instanceof ReadableDenial)) throw error;
    return {
      kind: "Denied",
      status: error.status,
      code: text("the code", error.code),
      message: text("the message", error.message),
      detail: readableJson(error.detail),
    };
  } catch (failure) {
    report(failure);
    return { kind: "Failed" };
  }
}

/** The core would refuse bad JSON too, but without telling `onError` why. */
function readableJson(value: unknown): Bytes {
  const json = encode(value, (_, flaw) => new TypeError(`the reply's data has ${flaw}`));
  return bridged(() => native.canonicalize(json));
}
