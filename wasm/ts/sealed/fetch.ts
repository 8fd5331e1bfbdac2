/** A `fetch` whose every request travels whole inside a sealed call. */

import { readStream } from "../body.js";
import { OPTION_NAMES, type SealedOptions } from "../call-options.js";
import { drive, type Planned, type ResponseStep } from "../driver.js";
import type { AppRequestFields, Bytes } from "../generated/base.js";
import { headerFieldsOf, headerPairs } from "../headers.js";
import { callback, invalid, optional } from "../input.js";
import { INTERNAL } from "../internal.js";
import { endWhenCollected, keepAlive } from "../lifetime.js";
import { NotSent } from "../outcome.js";
import type { Receipt } from "../receipt.js";
import { decoded, type Pieces } from "./decoding.js";
import { type OwnOptions, ownOptionsIn } from "./own-options.js";
import { ReceiptWatch } from "./receipt-watch.js";
import { hasBody, SealedResponse } from "./response.js";

/**
 * Takes what `fetch` takes. Any outcome but `accepted` is thrown, by the call or by its body.
 *
 * The app's own 404 or 500 is a response like any other. A request's body is read whole before the
 * call starts. The response is read at your pace, and cancelling its body hangs up. A response with
 * no body resolves only after the agent has accepted.
 *
 * It keeps no cookies, and asks the app for no compression. If the app compresses anyway, the body
 * is decoded: gzip and deflate everywhere, and brotli and zstd where the platform can. Reading it
 * fails with `malformed_body` if it cannot be decoded, and with `too_large` once it is over both 64
 * MiB and 100 times its size as sent. A receipt covers the bytes as sent.
 *
 * With `new OpenAI({ baseURL, fetch })`, our `CallError` is the `cause` of that package's
 * `APIConnectionError`, unless the package takes the error for a timeout.
 */
export interface SealedFetch {
  (input: string | URL | Request, init?: SealedRequestInit): Promise<SealedResponse>;
  /** The agent's URL. Requests go at or below it, and relative ones are resolved against it. */
  readonly baseUrl: string;
}

/**
 * They apply to each request. `timeoutMs` includes the body. By default it is 600,000, and does not
 * end an event stream.
 */
export interface SealedFetchOptions
  extends Omit<SealedOptions, "payload" | "signal" | "maxOutputBytes"> {
  /**
   * Gets each receipt, a denial's too, for an SDK that hides the response. It cannot fail a
   * request.
   *
   * Set `receipt` with it. It is not awaited, and what it throws is logged. Readers often leave an
   * event stream just before its receipt comes. So with this option, cancelling a body first waits
   * up to 2 seconds, unless more output comes.
   */
  onReceipt?: ((receipt: Receipt) => void) | undefined;
}

/**
 * `fetch`'s own options, and those that one request may have in place of its function's.
 *
 * Those are `identity`, `grant`, `grantLifetimeMs` and `receipt`. A `Request` object cannot hold
 * them.
 */
export interface SealedRequestInit extends RequestInit, OwnOptions {}

/** @internal */
export const FETCH_OPTIONS = [...OPTION_NAMES.sealed, "onReceipt"].filter(
  (name) => !["payload", "signal", "maxOutputBytes"].includes(name),
);

type Prepare = (request: AppRequestFields, options: SealedOptions) => Planned;

/** @internal */
export function sealedFetch(
  agentUrl: string,
  options: SealedFetchOptions,
  prepare: Prepare,
): SealedFetch {
  if (optional(callback, "onReceipt", options.onReceipt) && options.receipt === undefined) {
    throw invalid("`onReceipt` needs `receipt`: true, or false if only some requests ask for one");
  }
  return Object.assign(fetchFrom(agentUrl, options, prepare), { baseUrl: agentUrl });
}

function fetchFrom(
  agentUrl: string,
  { onReceipt, ...common }: SealedFetchOptions,
  prepare: Prepare,
) {
  return async (
    input: string | URL | Request,
    init?: SealedRequestInit,
  ): Promise<SealedResponse> => {
    const request = parse(agentUrl, input, init);
    const { method, url } = request;
    const signal = init?.signal ?? request.signal;
    // Before any wait, since `init` may be used again for another user.
    const own = ownOptionsIn(init);
    const payload = await readBody(request, signal);
    // Compression would let a response's size tell of its content.
    const headers = headerFieldsOf(request.headers).filter(
      ({ name }) => name !== "accept-encoding",
    );
    headers.push({ name: "accept-encoding", value: "identity" });

    const end = new AbortController();
    keepAlive(end, [input, request]);
    const options = { ...common, ...own, payload, signal };
    const watch = new ReceiptWatch(options.receipt ? onReceipt : undefined);
    const output = watch.over(drive(prepare({ method, target: url, headers }, options), end));
    const head = (await output.next()).value as ResponseStep;
    const state = { head, url: url.replace(/#.*/, ""), failure: undefined as unknown, watch };
    if (!hasBody(method, head.response.status)) {
      // No body is left to fail, so the verdict comes first.
      for await (const _ of output);
      return new SealedResponse(INTERNAL, null, state);
    }

    endWhenCollected(output, end);
    const coding = new Headers(headerPairs(head.response.headers)).get("content-encoding");
    const pieces = decoded(output as Pieces, coding);
    const hangUp = async (): Promise<void> => {
      // The generator alone would first wait for a read that is under way.
      end.abort();
      await output.return();
    };
    const source: UnderlyingDefaultSource<Bytes> = {
      async pull(body) {
        const { done, value } = await pieces.next().catch((error) => {
          state.failure = error;
          hangUp().catch(() => {});
          throw error;
        });
        if (done) body.close();
        else body.enqueue(value);
      },
      async cancel() {
        await watch.linger(output);
        await hangUp();
      },
    };
    return new SealedResponse(INTERNAL, new ReadableStream(source, { highWaterMark: 0 }), state);
  };
}

function parse(agentUrl: string, input: string | URL | Request, init: RequestInit | undefined) {
  try {
    const baseUrl = new URL(agentUrl).href.replace(/\/*$/, "/");
    const given = input instanceof Request ? input : new URL(input, baseUrl);
    // A `Request` may stand in for `init`. Otherwise a streamed body needs `duplex`.
    const options = init instanceof Request ? init : init && { duplex: "half", ...init };
    return new Request(given, options);
  } catch (cause) {
    throw new NotSent("invalid_input", "the arguments do not make a `Request`", { cause });
  }
}

/** A payload's record starts with its length, so the whole body is read before the call starts. */
async function readBody(request: Request, signal: AbortSignal): Promise<Bytes | undefined> {
  try {
    // Firefox's requests have no `body`.
    const stream = request.body ?? (await request.blob()).stream();
    const body = await readStream(stream, Infinity, signal);
    return body.length > 0 ? body : undefined;
  } catch (cause) {
    // The call reports a cancellation, as it does at any other step.
    if (signal.aborted) return undefined;
    throw new NotSent("invalid_input", "the request's body could not be read", { cause });
  }
}
