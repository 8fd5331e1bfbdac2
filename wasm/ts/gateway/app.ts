/** An HTTP app of either kind, as one function from a request to a response. */

import type { Bytes, HeaderFields } from "../generated/callee.js";
import type { Source } from "../source.js";

/**
 * An Express app, or an object with one of two functions: `fetch` takes a `Request` and returns a
 * `Response`, and `listener` takes the request and the response of `node:http`.
 *
 * An Express app or a listener needs Node. It gets each request through memory, so it must not
 * listen on a port of its own. Its socket has the outer connection's addresses, so `req.ip` works.
 *
 * `fetch` also gets the further arguments of `gateway.fetch`. If those include the caller's own
 * connection, the app must not use it, since it is not sealed. Under `gateway.listener` it gets `{
 * incoming: { socket } }` with the addresses alone, for Hono's `getConnInfo`.
 */
export type App =
  | { fetch(request: Request, ...context: never[]): Response | Promise<Response> }
  | { listener: Listener }
  | (Listener & { listen: unknown });

// biome-ignore lint/suspicious/noExplicitAny: Node's own types would need `@types/node`.
export type Listener = (request: any, response: any) => unknown;

/** @internal */
export interface AppRequest {
  method: string;
  origin: URL;
  target: string;
  /** Without `host`. They include the body's `content-length`, if it is known. */
  headers: HeaderFields[];
  body: Bytes | ReadableStream<Bytes> | undefined;
  /** Aborts when nobody waits for the response any more. A read of its body then ends. */
  signal: AbortSignal;
  /** What the server passed to `fetch` after the request. */
  context: unknown[];
  /** Receives the object that the app is about to be given as its request. */
  onRequest(request: object): void;
}

/** @internal */
export interface AppResponse {
  status: number;
  headers: HeaderFields[];
  /** It throws unless the app ended it. */
  body: Source;
}

/** @internal */
export type RunApp = (request: AppRequest) => Promise<AppResponse>;
