/** Reading a reply's body on Node, which leaves decompression to us. */

import type { IncomingMessage } from "node:http";
import { pipeline, type Readable } from "node:stream";
import { createGunzip, createInflate } from "node:zlib";

import { readChunks } from "../body.js";
import { native } from "../native.js";

/** `limit` counts decoded bytes, so a small body cannot inflate past it. @internal */
export function readDecoded(response: IncomingMessage, limit: number): Promise<Uint8Array> {
  const chunks = decoded(response)[Symbol.asyncIterator]();
  return readChunks(async () => (await chunks.next()).value, limit);
}

function decoded(response: IncomingMessage): Readable {
  // The pipeline's errors reach whoever reads from it.
  const ignore = () => {};
  switch (native.contentCoding(response.headers["content-encoding"] ?? "")) {
    case "Identity":
      return response;
    case "Gzip":
      return pipeline(response, createGunzip(), ignore);
    case "Deflate":
      return pipeline(response, createInflate(), ignore);
  }
}
