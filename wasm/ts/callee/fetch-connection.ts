/** A `Request`, and the `Response` to it. */

import { messageReadLimit, readStream } from "../body.js";
import { headerPairs } from "../carrier.js";
import type { Bytes } from "../generated/callee.js";
import { Connection, type ResponseStart } from "./connection.js";

/** How much output may wait for the server to take it. */
const QUEUE_BYTES = 64 << 10;

/** @internal */
export class FetchConnection extends Connection {
  #upload: ReadableStreamDefaultReader<Bytes> | undefined;
  #output: ReadableStreamDefaultController<Bytes> | undefined;

  constructor(
    private readonly request: Request,
    private readonly send: (response: Response) => void,
  ) {
    super();
  }

  readBody(signal: AbortSignal): Promise<Bytes> {
    return readStream(this.request.body, messageReadLimit(), signal);
  }

  async readPiece(): Promise<Bytes | undefined> {
    this.#upload ??= this.request.body?.getReader();
    return (await this.#upload?.read())?.value;
  }

  respond(response: ResponseStart): void {
    this.#send(response, response.body.length > 0 ? response.body : null);
  }

  begin(response: ResponseStart): void {
    const source: UnderlyingDefaultSource<Bytes> = {
      start: (controller) => {
        this.#output = controller;
      },
      pull: () => this.signalRoom(),
      cancel: () => this.signalLeft(),
    };
    const queue = { highWaterMark: QUEUE_BYTES, size: (bytes: Bytes) => bytes.length };
    this.#send(response, new ReadableStream(source, queue));
  }

  write(bytes: Bytes): Promise<void> | undefined {
    this.#output?.enqueue(bytes);
    return (this.#output?.desiredSize ?? 0) > 0 ? undefined : this.waitForRoom();
  }

  finish(): void {
    if (!this.hasLeft) this.#output?.close();
  }

  abort(): void {
    if (this.#output) this.#output.error(new Error("the caller left"));
    else this.send(Response.error());
  }

  #send({ status, headers }: ResponseStart, body: BodyInit | null): void {
    // Nothing more of the request is read.
    this.#upload?.cancel().catch(() => {});
    this.send(new Response(body, { status, headers: headerPairs(headers) }));
  }
}
