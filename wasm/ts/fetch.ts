/** Requests over `fetch`, for browsers, Workers and service bindings. */

import { messageReadLimit, readStream } from "./body.js";
import type { Carrier } from "./carrier.js";
import { callback, invalid } from "./input.js";
import type { HttpReply, HttpRequest, NetworkOptions, Transport } from "./transport.js";

type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/**
 * A transport over a `fetch` function, such as a Worker's service binding. Do not give it Node's
 * own `fetch`, which sends a POST again after a 421.
 */
export function fetchTransport(send: Fetch): Transport {
  if (callback("the function to send with", send) === globalThis.fetch) {
    throw invalid("leave `transport` out to use the platform's own HTTP");
  }
  return (request) => exchange(send, request, messageReadLimit());
}

/** @internal */
export function fetchCarrier({ caRoots, proxy }: NetworkOptions): Carrier {
  if (caRoots ?? proxy) throw invalid("caRoots and proxy work on Node only");
  return (request, readLimit, progress) => {
    // `fetch` never says whether a failed request left.
    progress.maybe_sent = true;
    return exchange(fetch, request, readLimit);
  };
}

async function exchange(send: Fetch, request: HttpRequest, readLimit: number): Promise<HttpReply> {
  const { url, method, headers, body, signal } = request;
  const response = await send(url, {
    method,
    headers: [...headers, ["Accept-Encoding", "identity"]],
    body: body ?? null,
    signal,
    cache: "no-store",
    credentials: "omit",
    // Workers refuse "error".
    redirect: "manual",
  });
  return { status: response.status, body: await readStream(response.body, readLimit, signal) };
}
