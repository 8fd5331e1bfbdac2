/** A handler's private output. */

import { type BytesLike, view } from "../input.js";
import { isStreamable, type Source, type Streamable, sourceOf } from "../source.js";

type Item = BytesLike | string;

/** @internal */
export let itemsOf: (output: Sealed) => Source;

/**
 * Output that only the caller can read. For a task that is not `sealed`, it is never released.
 *
 * That task is denied with `HANDLER_FAILED`. If a stream throws, the caller gets the items so far,
 * and then a denial at the stage `handler`.
 *
 * When the caller leaves, a stream is closed. A generator that is in an `await` closes only at its
 * next `yield`, and counts against `payloadBudget` until then. So give `task.signal` to whatever it
 * waits for.
 */
export class Sealed {
  readonly #items: Streamable<unknown>;

  /** One item, or a stream of them that is read at the caller's pace. Text goes as UTF-8. */
  constructor(result: Item | Streamable<Item>) {
    if (typeof result === "string" || ArrayBuffer.isView(result) || view(result)) {
      this.#items = [result];
    } else if (isStreamable(result)) {
      this.#items = result;
    } else {
      throw new TypeError("Sealed takes bytes, a string or a stream of them: see Sealed.json");
    }
  }

  static {
    itemsOf = (output) => sourceOf(output.#items);
  }

  /** One item of ordinary JSON, as `JSON.stringify` writes it. NaN and infinities are refused. */
  static json(value: unknown): Sealed {
    const json: string | undefined = JSON.stringify(value, refuseNonFinite);
    if (json === undefined) throw new TypeError(`JSON cannot hold ${typeof value}`);
    return new Sealed(json);
  }
}

function refuseNonFinite(_key: string, value: unknown): unknown {
  if (typeof value !== "number" || Number.isFinite(value)) return value;
  throw new TypeError("JSON cannot hold NaN or an infinity");
}
