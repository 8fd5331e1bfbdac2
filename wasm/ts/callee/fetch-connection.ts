/** A `Request`, and the `Response` to it. */

import type { Bytes, HeaderFields } from "../generated/callee.js";
import { headerFieldsOf, headerPairs } from "../headers.js";
import { Connection, type ResponseStart, targetBelow } from "./connection.js";

/** How much output may wait for the server to take it. */
const QUEUE_BYTES = 64 << 10;

/** @internal */
export class FetchConnection extends Connection {
  readonly method: string;
  readonly target: string;
  readonly hasBody: boolean;
  #isOver = false;
  #upload: ReadableStreamDefaultReader<Bytes> | undefined;
  #output: ReadableStreamDefaultController<Bytes> | undefined;

  constructor(
    private readonly request: Request,
    private readonly send: (response: Response) => void,
    basePath: string,
  ) {
    super();
    const { pathname, search } = new URL(request.url);
    this.method = request.method;
    this.target = targetBelow(basePath, pathname + search);
    this.hasBody = Boolean(request.body);
    request.signal.addEventListener("abort", () => this.signalLeft());
    this.hasLeft = request.signal.aborted;
  }

  header(name: string): string | undefined {
    return this.request.headers.get(name) ?? undefined;
  }

  headers(): HeaderFields[] {
    return headerFieldsOf(this.request.headers);
  }

  waitToStart(): undefined {}

  async readPiece(): Promise<Bytes | undefined> {
    this.#upload ??= this.request.body?.getReader();
    const piece = await this.#upload?.read();
    // A cancelled stream ends like a whole one.
    if (this.#isOver) throw new Error("the response has ended");
    return piece?.value;
  }

  /** The request's signal is all that there is to go by. */
  async checkCaller(): Promise<void> {}

  respond(response: ResponseStart): void {
    this.#stopReading();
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
    if (this.hasLeft) return undefined;
    if (bytes.length > 0) this.#output?.enqueue(bytes);
    return (this.#output?.desiredSize ?? 0) > 0 ? undefined : this.waitForRoom();
  }

  finish(): void {
    this.#stopReading();
    if (this.hasLeft) this.abort();
    else this.#output?.close();
  }

  abort(): void {
    this.#stopReading();
    if (this.#output) this.#output.error(new Error("the response was broken off"));
    else this.send(Response.error());
  }

  #stopReading(): void {
    this.#isOver = true;
    this.#upload?.cancel().catch(() => {});
  }

  #send({ status, headers }: ResponseStart, body: BodyInit | null): void {
    this.send(new Response(body, { status, headers: headerPairs(headers) }));
  }
}
