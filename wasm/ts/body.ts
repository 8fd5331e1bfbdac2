/** Reading an HTTP body in bounded memory. */

export async function readStream(
  stream: ReadableStream<Uint8Array> | null,
  limit: number,
  signal: AbortSignal,
): Promise<Uint8Array<ArrayBuffer>> {
  // Safari's streams are not async iterables.
  const reader = stream?.getReader();
  const cancel = (): void => void reader?.cancel().catch(() => {});
  signal.addEventListener("abort", cancel);
  if (signal.aborted) cancel();
  const body = await readChunks(async () => (await reader?.read())?.value, limit).finally(() => {
    signal.removeEventListener("abort", cancel);
    cancel();
  });
  // A cancelled stream ends like a whole one.
  signal.throwIfAborted();
  return body;
}

/** Joins chunks until there are no more, or `limit` bytes have come. */
async function readChunks(
  next: () => Promise<Uint8Array | undefined>,
  limit: number,
): Promise<Uint8Array<ArrayBuffer>> {
  // One buffer, so that a peer cannot multiply the memory by sending a byte at a time.
  let buffer = new Uint8Array();
  let length = 0;
  while (length < limit) {
    const chunk = (await next())?.subarray(0, limit - length);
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
