/** Undoing the `Content-Encoding` of an app's response, as `fetch` does. */

import type { Bytes } from "../generated/base.js";
import { constants } from "../native.js";
import { UnauthenticatedReply } from "../outcome.js";
import { type Format, platform } from "../platform/current.js";

/** A body piece by piece. @internal */
export type Pieces = AsyncIterator<Bytes, void>;

const FORMATS = new Map<string, Format>([
  ["gzip", "gzip"],
  ["x-gzip", "gzip"],
  ["deflate", "deflate"],
  ["br", "brotli"],
  ["zstd", "zstd"],
]);
const MAX_CODINGS = 5;
/** Past the usual limit on a body, it may only be so many times its size as sent. */
const MAX_GROWTH = 100;
/** A browser inflates each piece whole, however little of it is read. */
const SLICE_BYTES = 4096;

/** The body that `sent` encodes. It ends only once `sent` has, which takes the verdict. @internal */
export function decoded(sent: Pieces, contentEncoding: string | null): Pieces {
  const names = (contentEncoding ?? "").toLowerCase().split(",");
  const formats = names.map((name) => FORMATS.get(name.trim()));
  // Servers also put names there that are no codings.
  if (!formats.every((format) => format !== undefined)) return sent;
  return decode(new Sent(sent), formats.reverse());
}

/** The body as it was sent. A decoder can neither close it nor hide its failure. */
class Sent {
  size = 0;
  #last: Promise<unknown> = Promise.resolve();

  constructor(private readonly source: Pieces) {}

  async *pieces(): AsyncGenerator<Bytes> {
    for (let next = await this.#next(); !next.done; next = await this.#next()) {
      this.size += next.value.length;
      yield next.value;
    }
  }

  #next(): Promise<IteratorResult<Bytes, void>> {
    const next = this.#last.then(() => this.source.next());
    this.#last = next;
    return next;
  }
}

async function* decode(sent: Sent, formats: Format[]): AsyncGenerator<Bytes, void> {
  if (formats.length > MAX_CODINGS) throw unreadable("has too many content encodings");
  yield* formats.reduce((encoded, format) => bounded(undo(encoded, format), sent), sent.pieces());
  // A decoder may stop at the end of its format.
  for await (const _ of sent.pieces());
}

/** Every layer needs this, since a huge one may decode to nothing. */
async function* bounded(layer: AsyncGenerator<Bytes>, sent: Sent): AsyncGenerator<Bytes> {
  let size = 0;
  for await (const piece of layer) {
    size += piece.length;
    if (size > Math.max(constants.max_request_bytes, MAX_GROWTH * sent.size)) {
      throw new UnauthenticatedReply("too_large", "the app's response decompresses to too much");
    }
    yield piece;
  }
}

async function* undo(encoded: AsyncGenerator<Bytes>, format: Format): AsyncGenerator<Bytes> {
  let first = await encoded.next();
  while (!first.done && first.value.length === 0) first = await encoded.next();
  if (first.done) return;
  const start = first.value;
  let failure: unknown;
  async function* all(): AsyncGenerator<Bytes> {
    yield start;
    try {
      yield* encoded;
    } catch (error) {
      failure = error;
      throw error;
    }
  }
  // Some servers leave zlib's header out, whose low bits are always 8.
  const isRaw = format === "deflate" && (start[0] as number) % 16 !== 8;
  try {
    yield* (platform.decompress ?? decompress)(isRaw ? "deflate-raw" : format, all());
  } catch {
    throw failure ?? unreadable(`is not valid ${format}, or this platform cannot decode that`);
  }
}

async function* decompress(format: Format, pieces: AsyncIterable<Bytes>): AsyncGenerator<Bytes> {
  const { readable, writable } = new DecompressionStream(format as CompressionFormat);
  const [reader, writer] = [readable.getReader(), writable.getWriter()];
  const write = async (): Promise<void> => {
    for await (const piece of pieces) {
      for (let at = 0; at < piece.length; at += SLICE_BYTES) {
        await writer.write(piece.subarray(at, at + SLICE_BYTES));
      }
    }
    await writer.close();
  };
  // The reader gets the error.
  write()
    .catch((error) => writer.abort(error))
    .catch(() => {});
  for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
}

function unreadable(flaw: string): UnauthenticatedReply {
  return new UnauthenticatedReply("malformed_body", `the app's response ${flaw}`);
}
