/** Requests over `fetch`, for browsers, Workers and service bindings. */

import { readStream } from "./body.js";
import type { Carrier } from "./carrier.js";
import { callback, invalid } from "./input.js";
import { MAX_MESSAGE_BYTES } from "./json.js";
import { platform } from "./platform/current.js";
import type {
  HttpReply,
  HttpRequest,
  NetworkOptions,
  StreamingReply,
  StreamingTransport,
} from "./transport.js";

type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** A transport over a `fetch` function, such as a Worker's service binding. */
export function fetchTransport(send: Fetch): StreamingTransport {
  if (callback("the function to send with", send) === globalThis.fetch) {
    throw invalid("leave `transport` out to use the platform's own HTTP");
  }
  return Object.assign((request: HttpRequest) => exchange(send, request), {
    stream: (request: HttpRequest) => open(send, request),
  });
}

/** @internal */
export function fetchCarrier({ caRoots, proxy }: NetworkOptions): Carrier {
  if (caRoots ?? proxy) throw invalid("caRoots and proxy work on Node only");
  return {
    open: (request, progress) => {
      // `fetch` never says whether a failed request left.
      progress.maybe_sent = true;
      return open(fetch, request);
    },
  };
}

async function exchange(send: Fetch, request: HttpRequest): Promise<HttpReply> {
  // The extra byte shows that a reply is too large.
  const readLimit = request.readLimit ?? MAX_MESSAGE_BYTES + 1;
  const { status, body } = await start(send, request);
  return { status, body: await readStream(body, readLimit, request.signal) };
}

async function open(send: Fetch, request: HttpRequest): Promise<StreamingReply> {
  const { status, headers, body } = await start(send, request);
  return { status, contentType: headers.get("content-type"), body };
}

function start(send: Fetch, request: HttpRequest): Promise<Response> {
  const { url, method, headers, body, signal } = request;
  return send(url, {
    method,
    ...upload([...headers, ["Accept-Encoding", "identity"]], body),
    signal,
    // Workers refuse this option before the compatibility date 2024-11-11. They can do without it,
    // since every GET has a fresh nonce in its URL.
    ...(platform.name !== "workerd" && { cache: "no-store" }),
    credentials: "omit",
    // Workers refuse "error".
    redirect: "manual",
  });
}

/**
 * Node's `fetch` sends a POST again after a 421, unless its body is a stream. A bundler may pick this
 * build for Node, so only the running platform can tell. Browsers take no such body over HTTP/1.1.
 */
function upload(headers: [string, string][], body: HttpRequest["body"]): RequestInit {
  const isNode =
    platform.name !== "workerd" &&
    !("document" in globalThis) &&
    Object.prototype.toString.call(Reflect.get(globalThis, "process")) === "[object process]";
  if (!body || !isNode) return { headers, body: body ?? null };
  const stream = { body: new Blob([body]).stream(), duplex: "half" };
  return { headers: [...headers, ["Content-Length", `${body.length}`]], ...stream };
}
