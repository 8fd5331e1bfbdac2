/** A request for a public path, which reaches the app as nobody's. */

import type { Connection } from "../callee/connection.js";
import { type Report, unusable } from "../callee/observers.js";
import { calleeBuild } from "../callee/stores.js";
import { within } from "../deadline.js";
import type { Bytes } from "../generated/callee.js";
import { hasBody } from "../sealed/response.js";
import type { AppResponse } from "./app.js";
import { piecesOf, type Site } from "./site.js";

const NOTHING = new Uint8Array();

/**
 * The app gets the very target that the core judged, in a new request that has no header of the
 * outer connection. So it can be neither routed elsewhere nor upgraded.
 * @internal
 */
export async function servePublic(
  site: Site,
  outer: Connection,
  writeTimeoutMs: number,
  report: Report,
): Promise<void> {
  const headers = calleeBuild().relayedHeaders(outer.headers());
  if (!headers) return outer.respond({ status: 400, headers: [], body: NOTHING });
  const length = outer.header("content-length");
  if (length) headers.push({ name: "content-length", value: length });

  const over = new AbortController();
  outer.onLeft = () => over.abort();
  let hasBegun = false;
  try {
    const { method } = outer;
    const response = await site.ask({
      method,
      target: outer.target,
      headers,
      body: outer.hasBody ? uploadOf(outer) : undefined,
      signal: over.signal,
      onRequest: () => {},
    });
    const start = {
      status: response.status,
      headers: calleeBuild().relayedHeaders(response.headers) ?? invalidResponse(),
      body: NOTHING,
    };
    if (!hasBody(method, start.status)) {
      await response.body.close();
      const length = response.headers.find(({ name }) => name === "content-length");
      if (length && method === "HEAD") start.headers.push(length);
      return outer.respond(start);
    }
    outer.begin(start);
    hasBegun = true;
    const write = async (bytes: Bytes): Promise<boolean> => {
      const room = outer.hasLeft ? undefined : outer.write(bytes);
      const isInTime = !room || "value" in (await within(writeTimeoutMs, undefined, () => room));
      return isInTime && !outer.hasLeft;
    };
    if (await relay(response, write)) return outer.finish();
    over.abort();
    outer.abort();
  } catch (error) {
    if (!outer.hasLeft) report(error);
    over.abort();
    if (hasBegun) outer.abort();
    else outer.respond({ status: 500, headers: [], body: NOTHING });
  } finally {
    outer.onLeft = undefined;
  }
}

/** False if the reader left or stalled. */
async function relay(
  response: AppResponse,
  write: (bytes: Bytes) => Promise<boolean>,
): Promise<boolean> {
  // This sends the headers, which a quiet stream would otherwise hold back.
  if (!(await write(NOTHING))) return false;
  let length = 0;
  for await (const piece of piecesOf(response.body)) {
    length += piece.length;
    if (!(await write(piece))) return false;
  }
  // That header is not passed on, so only we can tell that the body is cut short.
  const stated = response.headers.find(({ name }) => name === "content-length");
  if (stated && Number(stated.value) !== length) {
    throw unusable("the response's body does not have its content-length");
  }
  return true;
}

function uploadOf(outer: Connection): ReadableStream<Bytes> {
  const pull = async (body: ReadableStreamDefaultController<Bytes>): Promise<void> => {
    const piece = await outer.readPiece();
    if (piece) body.enqueue(piece);
    else body.close();
  };
  return new ReadableStream({ pull }, { highWaterMark: 0 });
}

function invalidResponse(): never {
  throw unusable("the app's response has a header that HTTP cannot carry");
}
