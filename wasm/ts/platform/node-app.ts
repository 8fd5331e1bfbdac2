/** Runs an app that is a listener of `node:http`, with Node's own server and client, and no port. */

import { createServer, request as httpRequest, type IncomingMessage } from "node:http";
import { pipeline } from "node:stream";
import { addressesIn } from "../callee/addresses.js";
import { unusable } from "../callee/observers.js";
import type { AppRequest, Listener, RunApp } from "../gateway/app.js";
import { headerFieldsOfRaw, headerPairs } from "../headers.js";
import { MemorySocket } from "./memory-socket.js";
import { answerTo, pieces } from "./node-body.js";

/** Above the profile's limit on a head, so that the core alone decides. */
const maxHeaderSize = 512 << 10;

/** @internal */
export function listenerApp(listener: Listener): RunApp {
  return async (request) => {
    const { signal } = request;
    signal.throwIfAborted();
    const [ours, theirs] = MemorySocket.pair();
    Object.assign(theirs, addressesIn(request.context));
    // Express reads the scheme from this.
    Object.assign(theirs, { encrypted: request.origin.protocol === "https:" });
    const close = async (): Promise<void> => void ours.destroy();
    signal.addEventListener("abort", close);

    let thrown: { error: unknown } | undefined;
    let listening: Promise<void> | undefined;
    const server = createServer({ maxHeaderSize });
    server.maxHeadersCount = 0;
    server.once("request", (incoming, response) => {
      request.onRequest(incoming);
      const listen = async () => void (await listener(incoming, response));
      listening = listen().catch((error) => {
        thrown = { error };
        close();
      });
    });
    server.emit("connection", theirs);

    const fail = async (): Promise<never> => {
      // The task keeps its turn for as long as a listener works on for a caller that has left.
      if (signal.aborted) await listening;
      if (thrown) throw thrown.error;
      throw signal.aborted ? signal.reason : unusable("the app broke its response off");
    };
    const response = await send(ours, request).catch(fail);
    const chunks = pieces(response);
    // Without a length or chunks, a body that was broken off ends like a whole one.
    const isFramed =
      "content-length" in response.headers || "transfer-encoding" in response.headers;
    const isBrokenOff = () => !isFramed && !theirs.writableEnded;
    const next = async () => {
      const chunk = await chunks.next().catch(fail);
      // A listener may end a body that broke off as if it were whole, and throw only afterwards.
      if (chunk.done && !("content-length" in response.headers)) await listening;
      return chunk.done && (thrown || isBrokenOff()) ? fail() : chunk;
    };
    const headers = headerFieldsOfRaw(response.rawHeaders);
    return { status: response.statusCode ?? 0, headers, body: { next, close } };
  };
}

async function send(socket: MemorySocket, request: AppRequest): Promise<IncomingMessage> {
  const { method, target: path, body } = request;
  const headers = ["host", request.origin.host, ...headerPairs(request.headers).flat()];
  if (body && !request.headers.some(({ name }) => name === "content-length")) {
    headers.push("transfer-encoding", "chunked");
  }
  headers.push("connection", "close");
  const createConnection = () => socket;
  const outgoing = httpRequest({ createConnection, method, path, headers, maxHeaderSize });
  outgoing.maxHeadersCount = 0;
  if (body instanceof ReadableStream)
    pipeline(body as AsyncIterable<Uint8Array>, outgoing, () => {});
  else outgoing.end(body);
  return answerTo(outgoing, "response");
}
