/** An app's HTTP response, as it came out of a sealed call. */

import { type Authentication, authenticationFrom } from "../authentication.js";
import type { ResponseStep } from "../driver.js";
import { headerPairs } from "../headers.js";
import { INTERNAL, internalOnly } from "../internal.js";
import type { Receipt } from "../receipt.js";

/** What a response shares with its clones. */
interface State {
  head: ResponseStep;
  url: string;
  /** What the body's stream failed with, once it has. */
  failure: unknown;
  watch: { receipt: Receipt | null };
}

/** Whether a `Response` with this status, to this method, can have a body. @internal */
export function hasBody(method: string, status: number): boolean {
  return method !== "HEAD" && ![204, 205, 304].includes(status);
}

/**
 * A response from the appraised peer. **Its body is whole only if it is read to its end:** one that
 * was cut off, or that ends in a denial, fails with that `CallError`.
 */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the constructor assigns those members.
export class SealedResponse extends Response {
  override readonly url: string;
  override readonly headers: Headers;
  readonly #state: State;

  /** Only the library can make one. */
  constructor(token: symbol, body: ReadableStream | null, state: object);
  constructor(token: symbol, body: ReadableStream | null, state: State) {
    internalOnly(token);
    const { response, authentication } = state.head;
    // A browser would drop `set-cookie` from the response's own copy.
    const headers = new Headers(headerPairs(response.headers));
    super(body, { status: response.status, headers });
    Object.assign(this, authenticationFrom(authentication));
    this.url = state.url;
    this.headers = headers;
    this.#state = state;
  }

  static {
    // Chromium's own methods turn a stream's error into a `TypeError`, which callers retry.
    for (const name of ["arrayBuffer", "blob", "bytes", "formData", "json", "text"] as const) {
      const read: (() => Promise<unknown>) | undefined = Response.prototype[name];
      if (!read) continue;
      Object.defineProperty(SealedResponse.prototype, name, {
        configurable: true,
        writable: true,
        value(this: SealedResponse) {
          return read.call(this).catch((error) => Promise.reject(this.#state.failure ?? error));
        },
      });
    }
  }

  /** If the request asked for one, it is here once the body has been read to its end. */
  get receipt(): Receipt | null {
    return this.#state.watch.receipt;
  }

  override clone(): SealedResponse {
    return new SealedResponse(INTERNAL, super.clone().body, this.#state);
  }
}

export interface SealedResponse extends Authentication {}
