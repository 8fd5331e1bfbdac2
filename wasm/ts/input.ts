/** Checks on the application's arguments, for what would change silently on the way to Rust. */

import { InvalidInput } from "./invalid-input.js";
import { encode, isPlainObject, MAX_MESSAGE_BYTES, utf8 } from "./json.js";
import { constants } from "./native.js";
import type { InvalidInputReason as Reason } from "./reasons.js";

/** Bytes, as the library takes them. A Node `Buffer` is a `Uint8Array`. */
export type BytesLike = Uint8Array | ArrayBuffer;

type Bytes = Uint8Array<ArrayBuffer>;

export const LONE_SURROGATE = /\p{Surrogate}/u;

export function invalid(sentence: string, reason: Reason = "invalid_input"): InvalidInput {
  return new InvalidInput(reason, sentence);
}

export function text(what: string, value: unknown, reason?: Reason): string {
  if (typeof value !== "string") throw invalid(`${what} must be a string`, reason);
  if (value.length > MAX_MESSAGE_BYTES) {
    throw invalid(`${what} has more than 1,048,576 bytes`, "too_large");
  }
  if (LONE_SURROGATE.test(value)) throw invalid(`${what} has a lone surrogate`, reason);
  return value;
}

/** Enough for the core to refuse something as too large. */
export const PAST_THE_LIMIT = MAX_MESSAGE_BYTES + 1;

/**
 * The value as bytes, or `undefined` if it is anything else or was transferred away. Wasm memory
 * never shrinks, so the view ends just past the size limit.
 */
export function view(value: unknown, limit = PAST_THE_LIMIT): Bytes | undefined {
  // `instanceof` would fail for bytes from another realm, such as a test runner's.
  const tag = Object.prototype.toString.call(value);
  try {
    const whole = tag === "[object ArrayBuffer]" ? new Uint8Array(value as ArrayBuffer) : value;
    if (whole === value && tag !== "[object Uint8Array]") return undefined;
    return (whole as Bytes).subarray(0, limit);
  } catch {
    // The buffer was transferred away.
    return undefined;
  }
}

export function bytes(what: string, value: unknown, reason?: Reason): Bytes {
  const found = view(value);
  if (!found) throw invalid(`${what} must be a Uint8Array or an ArrayBuffer`, reason);
  return found;
}

/** Bytes, or a string as UTF-8. */
export function contents(what: string, value: unknown, reason?: Reason): Bytes {
  const found = typeof value === "string" ? view(utf8(text(what, value, reason))) : view(value);
  if (!found) throw invalid(`${what} must be a string, a Uint8Array or an ArrayBuffer`, reason);
  return found;
}

/** Like {@link view}, but never cut, and it takes a string with no lone surrogate as UTF-8. */
export function longView(value: unknown): Bytes | undefined {
  if (typeof value !== "string") return view(value, Infinity);
  return LONE_SURROGATE.test(value) ? undefined : utf8(value);
}

/** Like {@link contents}, but of any length. */
export function longContents(what: string, value: unknown): Bytes {
  const found = longView(value);
  if (!found) throw invalid(`${what} must be bytes, or a string with no lone surrogate`);
  return found;
}

/** JSON bytes as they are, or a value to write as JSON. */
export function json(what: string, value: unknown, reason?: Reason): Bytes {
  return view(value) ?? encode(value, (own, flaw) => invalid(`${what} has ${flaw}`, reason ?? own));
}

/** Like {@link json}, but a string is JSON text, as it was read from a file. */
export function jsonFile(what: string, value: unknown, reason?: Reason): Bytes {
  return typeof value === "string" ? contents(what, value, reason) : json(what, value, reason);
}

/** The core refuses by name whatever is not a time that it allows, so this checks nothing. */
export function millisOrDefault(value: number | undefined): number {
  return value === undefined ? constants.default_timeout : value;
}

export function natural(what: string, value: unknown, reason?: Reason): number {
  if (Number.isSafeInteger(value) && (value as number) >= 0) return value as number;
  throw invalid(`${what} must be a whole number from 0 to 2^53 - 1`, reason);
}

export function strings(what: string, value: unknown, reason?: Reason): string[] {
  // A lone string is iterable too, and would turn into its letters.
  if (typeof value !== "object" || value === null || !(Symbol.iterator in value)) {
    throw invalid(`${what} must be an array of strings`, reason);
  }
  return Array.from(value as Iterable<unknown>, (item) => text(`each of ${what}`, item, reason));
}

export function flag(name: string, value: unknown = false): boolean {
  if (typeof value === "boolean") return value;
  throw invalid(`\`${name}\` must be true or false`);
}

export function callback<T>(what: string, value: T): T {
  if (typeof value !== "function") throw invalid(`${what} must be a function`);
  return value;
}

/** `null` and `undefined` both leave an option out. */
export function optional<V, T>(
  check: (what: string, value: V, reason?: Reason) => T,
  what: string,
  value: V | null | undefined,
  reason?: Reason,
): T | undefined {
  return value === undefined || value === null ? undefined : check(what, value, reason);
}

/** A misspelt option would otherwise be ignored: `timeout` for `timeoutMs`, say. */
export function checkOptions(options: unknown, known: string[], reason?: Reason): void {
  if (!isPlainObject(options))
    throw invalid(`the options must be an object: ${known.join(", ")}`, reason);
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw invalid(
      `the option ${JSON.stringify(unknown)} is not one of ${known.join(", ")}`,
      reason,
    );
  }
}
