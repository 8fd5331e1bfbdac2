/** JavaScript values as JSON text. This refuses what JSON cannot hold; the core checks the rest. */

export type JsonValue = null | boolean | number | string | JsonValue[] | JsonObject;

export interface JsonObject {
  [key: string]: JsonValue;
}

export const MAX_MESSAGE_BYTES = 1 << 20;

/** Only stops a cycle. The core applies the profile's own, lower limit on nesting. */
const CYCLE_DEPTH = 70;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

export function utf8(text: string): Uint8Array<ArrayBuffer> {
  return encoder.encode(text);
}

/** For text that the core has checked. `JSON.parse` keeps a `__proto__` key as data. */
export function decode<Value extends JsonValue = JsonObject>(json: Uint8Array): Value {
  return JSON.parse(decoder.decode(json));
}

/** `flaw` ends a sentence that starts with "the message has". */
export type Refuse = (reason: "invalid_json" | "too_large", flaw: string) => Error;

/**
 * Unlike `JSON.stringify`, this changes and drops nothing. Fractions and lone surrogates are
 * written as they are, for the core to refuse.
 */
export function encode(root: unknown, refuse: Refuse): Uint8Array<ArrayBuffer> {
  const path: (string | number)[] = [];
  let out = "";

  const fail = (flaw: string): never => {
    throw refuse("invalid_json", `${flaw} at $${path.slice(0, 16).map(segment).join("")}`);
  };

  const member = (key: string | number, value: unknown): void => {
    if (path.push(key) > CYCLE_DEPTH) fail("a cycle, or nesting deeper than 64 levels,");
    write(value);
    path.pop();
  };

  const write = (value: unknown): void => {
    if (out.length + (typeof value === "string" ? value.length : 0) > MAX_MESSAGE_BYTES) {
      throw refuse("too_large", "more than 1,048,576 bytes");
    }
    if (typeof value === "string") {
      out += quoted(value);
    } else if (typeof value === "number") {
      if (!Number.isFinite(value)) fail(`${value}, which JSON cannot hold,`);
      // Large numbers print with an exponent, and would be refused for the wrong cause.
      out += Math.abs(value) < 1e21 ? value : BigInt(value);
    } else if (value === null || typeof value === "boolean" || typeof value === "bigint") {
      out += value;
    } else if (Array.isArray(value)) {
      out += "[";
      for (let index = 0; index < value.length; index++) {
        if (index > 0) out += ",";
        member(index, value[index]);
      }
      out += "]";
    } else if (isPlainObject(value)) {
      let separator = "";
      out += "{";
      for (const key of Object.keys(value)) {
        out += `${separator}${quoted(key)}:`;
        separator = ",";
        member(key, value[key]);
      }
      out += "}";
    } else {
      const what = typeof value === "object" ? "an object that is not plain" : typeof value;
      fail(`${what}, which JSON cannot hold,`);
    }
  };

  write(root);
  return utf8(out);
}

/** An object literal or a null-prototype object, from any realm. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

const NEEDS_ESCAPE = /[^ !#-[\]-\ud7ff]/;

function quoted(text: string): string {
  return NEEDS_ESCAPE.test(text) ? JSON.stringify(text) : `"${text}"`;
}

function segment(key: string | number): string {
  if (typeof key === "number") return `[${key}]`;
  return /^\w{1,80}$/.test(key) ? `.${key}` : `[${JSON.stringify(key.slice(0, 80))}]`;
}
