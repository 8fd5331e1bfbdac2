/** A `fetch` whose every request travels whole inside a sealed call. */

import { readStream } from "../body.js";
import { drive, type Planned, type ResponseStep } from "../driver.js";
import type { AppRequestFields, Bytes } from "../generated/base.js";
import { headerFieldsOf } from "../headers.js";
import { INTERNAL } from "../internal.js";
import { endWhenCollected, keepAlive } from "../lifetime.js";
import { NotSent } from "../outcome.js";
import { OPTION_NAMES, type SealedOptions } from "../task.js";
import { hasBody, SealedResponse } from "./response.js";

/** Takes what `fetch` takes. Any outcome but `accepted` is thrown, by the call or by its body. */
export interface SealedFetch {
  (input: string | URL | Request, init?: RequestInit): Promise<SealedResponse>;
  /** The agent's URL. Requests go at or below it, and relative ones are resolved against it. */
  readonly baseUrl: string;
}

/** They apply to each request. `timeoutMs` is 600,000 by default, and includes the body. */
export type SealedFetchOptions = Omit<SealedOptions, "payload" | "signal" | "maxOutputBytes">;

/** @internal */
export const FETCH_OPTIONS = OPTION_NAMES.sealed.filter(
  (name) => !["payload", "signal", "maxOutputBytes"].includes(name),
);

type Prepare = (request: AppRequestFields, given: SealedOptions) => Planned;

/** @internal */
export function sealedFetch(agentUrl: string, prepare: Prepare): SealedFetch {
  return Object.assign(fetchFrom(agentUrl, prepare), { baseUrl: agentUrl });
}

function fetchFrom(agentUrl: string, prepare: Prepare) {
  return async (input: string | URL | Request, init?: RequestInit): Promise<SealedResponse> => {
    const request = parse(agentUrl, input, init);
    const { method, url } = request;
    const signal = init?.signal ?? request.signal;
    const payload = await readBody(request, signal);
    // Nothing here decodes a response. Compression would also let its size tell of its content.
    const headers = headerFieldsOf(request.headers).filter(
      ({ name }) => name !== "accept-encoding",
    );
    headers.push({ name: "accept-encoding", value: "identity" });

    const end = new AbortController();
    keepAlive(end, [input, request]);
    const output = drive(prepare({ method, target: url, headers }, { payload, signal }), end);
    const head = (await output.next()).value as ResponseStep;
    const state = { head, url: url.replace(/#.*/, ""), failure: undefined as unknown };
    if (!hasBody(method, head.response.status)) {
      // No body is left to fail, so the verdict comes first.
      for await (const _ of output);
      return new SealedResponse(INTERNAL, null, state);
    }

    endWhenCollected(output, end);
    const source: UnderlyingDefaultSource<Bytes> = {
      async pull(body) {
        const { done, value } = await output.next().catch((error) => {
          state.failure = error;
          throw error;
        });
        if (done) body.close();
        else body.enqueue(value as Bytes);
      },
      async cancel() {
        // The generator alone would first wait for a read that is under way.
        end.abort();
        await output.return(undefined as never);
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

/** The proof covers the body's digest, so the whole body is read before the call starts. */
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
