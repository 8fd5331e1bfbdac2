/** The library's own view of HTTP: a transport that also reports how far a request got. */

import type { CallAnswer, FaultName, InterruptionFields, RequestFields } from "./generated/base.js";
import { headerPairs } from "./headers.js";
import { view } from "./input.js";
import { type Source, sourceOf } from "./source.js";
import {
  ConnectFailed,
  type HttpReply,
  type HttpRequest,
  type StreamingReply,
  type StreamingTransport,
  type Transport,
} from "./transport.js";

/** What to tell the core if the request ends now. A deadline can end it at any moment. @internal */
export type Progress = InterruptionFields;

type Carry<Reply> = (
  request: HttpRequest,
  progress: Progress,
  fields: RequestFields,
) => Promise<Reply>;

/** It has one function or both, and each keeps `progress` up to date. @internal */
export interface Carrier {
  /** Stops at the reply's headers. Until the body has ended, the request's signal hangs up. */
  open?: Carry<StreamingReply & { contentEncoding?: string | undefined }>;
  /** Waits for the whole reply. If there is an `open` too, that takes the streamed ones. */
  exchange?: Carry<HttpReply>;
  /** Names the fault behind one of this carrier's errors, given how far the request got. */
  classify?: (error: unknown, stage: FaultName | undefined) => FaultName | undefined;
}

/** @internal */
export function carrierOver(transport: Transport & Partial<StreamingTransport>): Carrier {
  const stream = typeof transport.stream === "function" && transport.stream.bind(transport);
  return { exchange: tracked(transport), ...(stream && { open: tracked(stream) }) };
}

function tracked<Reply>(send: (request: HttpRequest) => Reply | Promise<Reply>): Carry<Reply> {
  return async (request, progress) => {
    progress.maybe_sent = true;
    try {
      return await send(request);
    } catch (error) {
      if (error instanceof ConnectFailed) progress.maybe_sent = false;
      throw error;
    }
  };
}

/** One call's requests. It reads only when asked, so a slow application slows the callee. @internal */
export class Connection {
  #body: Source | undefined;
  /** Hangs up on the latest request. */
  #latest: AbortController | undefined;

  constructor(
    private readonly carrier: Carrier,
    ended: AbortSignal,
  ) {
    ended.addEventListener("abort", () => this.#latest?.abort());
  }

  /** `stop` aborts if this step is given up. */
  async send(fields: RequestFields, progress: Progress, stop: AbortSignal): Promise<CallAnswer> {
    const { open, exchange } = this.carrier;
    // A renewal that was given up may still be open.
    this.#latest?.abort();
    this.#latest = new AbortController();
    const { signal } = this.#latest;
    if (exchange && !(open && fields.is_streamed)) {
      const limit = fields.is_streamed && { readLimit: fields.read_limit };
      const request = { ...httpRequest(fields, fields.is_streamed ? signal : stop), ...limit };
      const reply = await exchange(request, progress, fields);
      return { kind: "Reply", status: reply?.status, body: view(reply?.body, fields.read_limit) };
    }
    const opening = (open as NonNullable<typeof open>)(
      httpRequest(fields, signal),
      progress,
      fields,
    );
    const reply = await this.#classified(opening, progress);
    this.#hold(sourceOf(reply.body ?? []), signal);
    return {
      kind: "Head",
      status: reply.status,
      content_type: reply.contentType ?? undefined,
      content_encoding: reply.contentEncoding,
    };
  }

  async read(progress: Progress): Promise<CallAnswer> {
    progress.maybe_sent = true;
    const { done, value } = await this.#classified((this.#body as Source).next(), progress);
    if (done) return { kind: "End" };
    const bytes = view(value, Infinity);
    if (!bytes) throw new TypeError("a piece of the body is not bytes");
    return { kind: "Bytes", bytes };
  }

  /** A transport may ignore its signal, and even answer after it has aborted. */
  #hold(body: Source, signal: AbortSignal): void {
    const close = (): void => void body.close().catch(() => {});
    signal.addEventListener("abort", close);
    if (signal.aborted) close();
    else this.#body = body;
  }

  /** Notes in `progress` why the carrier's `work` failed, if it does. */
  async #classified<T>(work: T | Promise<T>, progress: Progress): Promise<T> {
    try {
      return await work;
    } catch (error) {
      if (this.carrier.classify) progress.fault = this.carrier.classify(error, progress.fault);
      throw error;
    }
  }
}

function httpRequest(request: RequestFields, signal: AbortSignal): HttpRequest {
  return {
    method: request.method as HttpRequest["method"],
    url: request.url,
    headers: headerPairs(request.headers),
    body: request.body,
    signal,
  };
}
