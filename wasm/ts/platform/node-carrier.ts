/**
 * Node's carrier. It keeps connections, never sends a task twice, and knows when a request that
 * failed has sent nothing.
 */

import { type ClientRequest, request as httpRequest, type IncomingMessage } from "node:http";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Carrier, Progress } from "../carrier.js";
import type { HttpRequest, NetworkOptions } from "../transport.js";
import { answerTo, decodedPieces, encodingOf } from "./node-body.js";
import { classify } from "./node-faults.js";
import { Pool, type TripOptions } from "./node-pool.js";
import { Route } from "./node-route.js";
import { inLine, ownTurn } from "./node-turns.js";

/** A reply at its headers, and the request that it answers. */
interface Begun {
  response: IncomingMessage;
  outgoing: ClientRequest;
}

/** Made at the first request, when the core that has its limits is installed. */
let pool: Pool | undefined;

/** @internal */
export function nodeCarrier(options: NetworkOptions): Carrier {
  const route = new Route(options);
  const open: Carrier["open"] = async (request, progress, fields) => {
    const isHandshake = request.method === "GET";
    const start = () => begin(route, request, progress, fields.is_repeatable);
    const begun = await (isHandshake ? inLine(request.url.replace(/\?.*/, ""), start) : start());
    const { response } = begun;
    return {
      status: response.statusCode ?? 0,
      contentType: response.headers["content-type"],
      contentEncoding: encodingOf(response),
      body: piecesOf(begun, isHandshake),
    };
  };
  return { open, classify };
}

async function begin(
  route: Route,
  request: HttpRequest,
  progress: Progress,
  isRepeatable: boolean,
): Promise<Begun> {
  pool ??= new Pool();
  const { method, signal } = request;
  const url = new URL(request.url);
  const options: TripOptions = {
    method,
    path: url.pathname + url.search,
    headers: headersOf(url, request),
    signal,
    trip: { route, url, progress, signal },
  };

  // Between two turns Node looks at its sockets, and so sees a close that came while it was busy.
  if (!isRepeatable) await nextTurn();
  await ownTurn(method === "GET" ? "new" : "begun");
  signal.throwIfAborted();
  const outgoing = send(pool, options, request.body);
  try {
    return await replyTo(outgoing, progress);
  } catch (error) {
    if (!isRepeatable || !outgoing.reusedSocket || signal.aborted) throw error;
  }
  // What broke the latest connection has probably broken the older ones too.
  pool.closeKept(options);
  return replyTo(send(pool, options, request.body), progress);
}

function send(agent: Pool, options: TripOptions, body: Uint8Array | undefined): ClientRequest {
  const { progress } = options.trip;
  const outgoing = httpRequest({ ...options, agent });
  // Node writes nothing before this event.
  outgoing.once("socket", (socket) => {
    progress.maybe_sent = true;
    progress.fault = "hung_up";
    agent.follow(outgoing, socket);
  });
  return outgoing.end(body);
}

async function replyTo(outgoing: ClientRequest, progress: Progress): Promise<Begun> {
  const response = await answerTo(outgoing, "response");
  progress.fault = undefined;
  return { response, outgoing };
}

/** If the body is not read to its end, the request's signal closes the connection. */
async function* piecesOf(
  { response, outgoing }: Begun,
  isHandshake: boolean,
): AsyncGenerator<Uint8Array> {
  yield* decodedPieces(response);
  // Over TLS, a quick reply can come a turn before Node notes that the request has left. Until
  // then it has not kept the connection, and the end of the call would close it.
  if (!outgoing.writableFinished) await nextTurn();
  // The core now seals the task, which is most of a call's work.
  if (isHandshake) await ownTurn("begun");
}

function headersOf(url: URL, request: HttpRequest): string[] {
  const headers = [...request.headers.flat(), "Accept-Encoding", "identity"];
  if (!request.headers.some(([name]) => /^host$/i.test(name))) headers.unshift("Host", url.host);
  if (request.body) headers.push("Content-Length", `${request.body.length}`);
  return headers;
}
