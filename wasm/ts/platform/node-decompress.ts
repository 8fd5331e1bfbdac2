/** Node's `DecompressionStream` has no brotli before version 22, and reads far ahead. */

import { pipeline } from "node:stream";
import * as zlib from "node:zlib";
import type { Bytes } from "../generated/base.js";
import type { Decompress } from "./current.js";

const DECODERS = {
  gzip: zlib.createGunzip,
  deflate: zlib.createInflate,
  "deflate-raw": zlib.createInflateRaw,
  brotli: zlib.createBrotliDecompress,
  // From Node 22 on.
  zstd: (): zlib.Gunzip => Reflect.get(zlib, "createZstdDecompress")(),
};

/** @internal */
export const decompress: Decompress = async function* (format, pieces): AsyncGenerator<Bytes> {
  // The pipeline's errors reach whoever reads from it. A `Buffer` may share its memory with others.
  for await (const piece of pipeline(pieces, DECODERS[format](), () => {})) {
    yield new Uint8Array(piece);
  }
};
