/** One way to read and to close each kind of stream that JavaScript has. */

export type Streamable<T> = Iterable<T> | AsyncIterable<T> | ReadableStream<T>;

/** @internal */
export interface Source {
  next(): IteratorResult<unknown> | Promise<IteratorResult<unknown>>;
  close(): Promise<unknown>;
}

interface NodeStream {
  on(event: "error", listener: () => void): void;
  destroy(): void;
}

/** @internal */
export function isStreamable(value: unknown): value is Streamable<unknown> {
  if (typeof value !== "object" || value === null) return false;
  return "getReader" in value || Symbol.asyncIterator in value || Symbol.iterator in value;
}

/** @internal */
export function sourceOf(stream: Streamable<unknown>): Source {
  // A stream's own iterator would not close during a read, and Safari's streams have none.
  if ("getReader" in stream) {
    const reader = stream.getReader();
    // Cancelling fails again with the error that a read has had.
    return { next: () => reader.read(), close: () => reader.cancel().catch(() => {}) };
  }
  const iterator =
    Symbol.asyncIterator in stream ? stream[Symbol.asyncIterator]() : stream[Symbol.iterator]();
  const nodeStream = "pipe" in stream ? (stream as Partial<NodeStream>) : undefined;
  // An error with no listener ends the process, and the iterator listens only once it is read.
  nodeStream?.on?.("error", () => {});
  const close = async () => {
    // Nor would the iterator of one of Node's streams close during a read.
    nodeStream?.destroy?.();
    return iterator.return?.();
  };
  return { next: () => iterator.next(), close };
}
