/**
 * Node's carrier. It keeps connections, never sends a task twice, and knows when a request that
 * failed has sent nothing.
 */

import type { IncomingMessage } from "node:http";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Carrier, Progress } from "../carrier.js";
import type { RequestFields } from "../generated/base.js";
import type { HttpRequest, NetworkOptions } from "../transport.js";
import { decodedPieces, encodingOf } from "./node-body.js";
import { classify } from "./node-faults.js";
import { Connection } from "./node-pool.js";
import { Route } from "./node-route.js";
import { inLine, ownTurn } from "./node-turns.js";

/** A reply at its headers, and the connection that has the rest. */
interface Begun {
  response: IncomingMessage;
  connection: Connection;
}

/** @internal */
export function nodeCarrier(options: NetworkOptions): Carrier {
  const route = new Route(options);
  const open: Carrier["open"] = async (request, progress, fields) => {
    const isHandshake = request.method === "GET";
    const start = () => begin(route, request, progress, fields);
    const begun = await (isHandshake ? inLine(request.url.replace(/\?.*/, ""), start) : start());
    const { response } = begun;
    return {
      status: response.statusCode ?? 0,
      contentType: response.headers["content-type"],
      contentEncoding: encodingOf(response),
      body: piecesThenKeep(begun, isHandshake),
    };
  };
  return { open, classify };
}

async function begin(
  route: Route,
  request: HttpRequest,
  progress: Progress,
  reuse: RequestFields,
): Promise<Begun> {
  const { signal } = request;
  const url = new URL(request.url);
  const destination = route.destination(url);
  const sendOn = async (connection: Connection): Promise<Begun> => {
    progress.maybe_sent = true;
    progress.fault = "hung_up";
    const response = await connection.send(url, request);
    progress.fault = undefined;
    return { response, connection };
  };

  // Between two turns Node looks at its sockets, and so sees a close that came while it was busy.
  if (!reuse.is_repeatable) await nextTurn();
  await ownTurn(request.method === "GET" ? "new" : "begun");
  signal.throwIfAborted();
  const kept = Connection.take(destination, reuse.max_connection_idle);
  try {
    if (kept) return await sendOn(kept);
  } catch (error) {
    if (!reuse.is_repeatable || signal.aborted) throw error;
  }
  return sendOn(new Connection(destination, await route.connect(url, progress, signal)));
}

/** If the body is not read to its end, the request's signal closes the connection. */
async function* piecesThenKeep(
  { response, connection }: Begun,
  isHandshake: boolean,
): AsyncGenerator<Uint8Array> {
  yield* decodedPieces(response);
  await connection.keep();
  // The core now seals the task, which is most of a call's work.
  if (isHandshake) await ownTurn("begun");
}
