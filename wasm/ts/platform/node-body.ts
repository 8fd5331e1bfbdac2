/** Reading a reply on Node, which leaves decompression to us. */

import type { ClientRequest, IncomingMessage } from "node:http";
import { pipeline, type Readable } from "node:stream";
import { createGunzip, createInflate } from "node:zlib";

import { native } from "../native.js";

/** @internal */
export function answerTo(outgoing: ClientRequest, event: string): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    outgoing.on(event, resolve).on("error", reject).on("close", reject);
  });
}

/** @internal */
export async function* decodedPieces(response: IncomingMessage): AsyncGenerator<Uint8Array> {
  yield* pieces(decoded(response));
}

/** A body piece by piece. While nobody asks for one, Node stops reading the socket. @internal */
export async function* pieces(body: Readable): AsyncGenerator<Uint8Array> {
  try {
    yield* body;
  } catch (error) {
    // Node's iterator drops what arrived before a break, which may be items or the verdict.
    const buffered = body.read();
    if (buffered) yield buffered;
    throw error;
  }
}

/** @internal */
export function encodingOf(response: IncomingMessage): string | undefined {
  return response.headers["content-encoding"];
}

function decoded(response: IncomingMessage): Readable {
  // The pipeline's errors reach whoever reads from it.
  const ignore = () => {};
  switch (native.contentCoding(encodingOf(response) ?? "")) {
    case "identity":
      return response;
    case "gzip":
      return pipeline(response, createGunzip(), ignore);
    case "deflate":
      return pipeline(response, createInflate(), ignore);
  }
}
