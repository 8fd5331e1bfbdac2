/** What an application can say about how its requests travel. */

import { nameErrors } from "./errors.js";
import type { BytesLike } from "./input.js";
import type { Streamable } from "./source.js";

export interface HttpRequest {
  readonly method: "GET" | "POST";
  readonly url: string;
  readonly headers: [name: string, value: string][];
  readonly body: Uint8Array<ArrayBuffer> | undefined;
  /** Aborts at the deadline, when the call is cancelled, and when a sealed call has ended. */
  readonly signal: AbortSignal;
  /** For a sealed reply, the bytes after which reading may stop, in place of `MAX_MESSAGE_BYTES`. */
  readonly readLimit?: number | undefined;
}

export interface HttpReply {
  readonly status: number;
  /** Decompressed. Reading may stop once it is longer than `MAX_MESSAGE_BYTES`. */
  readonly body: BytesLike;
}

/**
 * Sends a request at most once, and follows no redirect. If it throws anything but
 * {@link ConnectFailed}, the task may have left. Its errors are dropped, as they may quote the peer.
 *
 * Without a `stream` method it still serves `sendSealedTask`, if it reads up to the request's
 * `readLimit`. A reply whose body is not bytes makes the call a `LostReply`.
 */
export type Transport = (request: HttpRequest) => HttpReply | Promise<HttpReply>;

export interface StreamingReply {
  readonly status: number;
  /** The `Content-Type` header. */
  readonly contentType: string | null | undefined;
  /** Decompressed, in pieces of bounded size. A body that breaks off must throw, not end. */
  readonly body: Streamable<BytesLike> | null;
}

/** A transport that can also carry a sealed stream. */
export interface StreamingTransport extends Transport {
  /** Sends a sealed call's POST under the same rules, and answers at the reply's headers. */
  stream(request: HttpRequest): StreamingReply | Promise<StreamingReply>;
}

/** A transport throws this when it knows that no byte of the request left. */
export class ConnectFailed extends Error {}

nameErrors({ ConnectFailed });

export interface NetworkOptions {
  /** Node only: PEM certificates to trust instead of Node's own roots. */
  caRoots?: string | BytesLike | undefined;
  /**
   * Node only: the URL of an HTTP or HTTPS proxy that allows `CONNECT`.
   *
   * Proxy variables in the environment are ignored.
   */
  proxy?: string | URL | undefined;
}
