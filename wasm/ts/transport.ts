/** What carries requests, and the carrier over `fetch`. */

import { nameErrors } from "./errors.js";
import { type BytesLike, callback, invalid } from "./input.js";
import { MAX_MESSAGE_BYTES } from "./json.js";
import type * as Records from "./records.js";

export interface HttpRequest {
  readonly method: "GET" | "POST";
  readonly url: string;
  readonly headers: [name: string, value: string][];
  readonly body: Uint8Array<ArrayBuffer> | undefined;
  /** Aborts at the deadline, and when the call is cancelled. */
  readonly signal: AbortSignal;
}

export interface HttpReply {
  readonly status: number;
  /** Decompressed. Reading may stop once it is longer than `MAX_MESSAGE_BYTES`. */
  readonly body: BytesLike;
}

/**
 * Sends a request at most once, and follows no redirect. If it throws anything but
 * {@link ConnectFailed}, the task may have left. Its errors are dropped, as they may quote the peer.
 */
export type Transport = (request: HttpRequest) => HttpReply | Promise<HttpReply>;

/** A transport throws this when it knows that no byte of the request left. */
export class ConnectFailed extends Error {}

nameErrors({ ConnectFailed });

export interface NetworkOptions {
  /** Node only: PEM certificates to trust instead of Node's own roots. */
  caRoots?: string | BytesLike | undefined;
  /** Node only: the URL of an HTTP or HTTPS proxy that allows `CONNECT`. */
  proxy?: string | URL | undefined;
}

/** What is known about a request so far. A deadline can end it at any moment. */
export interface Progress {
  maybeSent: boolean;
  fault: Records.Fault;
}

/** A transport that keeps `progress` up to date. */
export type Carrier = (request: HttpRequest, progress: Progress) => Promise<HttpReply>;

export function carrierOver(transport: Transport): Carrier {
  return async (request, progress) => {
    progress.maybeSent = true;
    try {
      return await transport(request);
    } catch (error) {
      if (error instanceof ConnectFailed) {
        progress.maybeSent = false;
        progress.fault = "connect";
      }
      throw error;
    }
  };
}

/**
 * A transport over a `fetch` function, such as a Worker's service binding. Do not give it Node's
 * own `fetch`, which sends a POST again after a 421.
 */
export function fetchTransport(
  send: (url: string, init: RequestInit) => Promise<Response>,
): Transport {
  if (callback("the function to send with", send) === globalThis.fetch) {
    throw invalid("leave `transport` out to use the platform's own HTTP");
  }
  return async ({ url, method, headers, body, signal }) => {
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
    return { status: response.status, body: await readStream(response.body, signal) };
  };
}

export function fetchCarrier({ caRoots, proxy }: NetworkOptions): Carrier {
  if (caRoots ?? proxy) throw invalid("caRoots and proxy work on Node only");
  return carrierOver(fetchTransport((url, init) => fetch(url, init)));
}

export async function readStream(
  stream: ReadableStream<Uint8Array> | null,
  signal: AbortSignal,
): Promise<Uint8Array> {
  // Safari's streams are not async iterables.
  const reader = stream?.getReader();
  const cancel = (): void => void reader?.cancel().catch(() => {});
  signal.addEventListener("abort", cancel);
  const body = await readBounded(async () => (await reader?.read())?.value).finally(cancel);
  // A cancelled stream ends like a whole one.
  signal.throwIfAborted();
  return body;
}

/** Joins chunks until there are no more, or one byte too many. */
export async function readBounded(
  next: () => Promise<Uint8Array | undefined>,
): Promise<Uint8Array> {
  // One buffer, so that a peer cannot multiply the memory by sending a byte at a time.
  let buffer = new Uint8Array();
  let length = 0;
  while (length <= MAX_MESSAGE_BYTES) {
    const chunk = (await next())?.subarray(0, MAX_MESSAGE_BYTES + 1 - length);
    if (!chunk) break;
    if (length + chunk.length > buffer.length) {
      const grown = new Uint8Array(2 * length + chunk.length);
      grown.set(buffer);
      buffer = grown;
    }
    buffer.set(chunk, length);
    length += chunk.length;
  }
  return buffer.subarray(0, length);
}
