/** A request and a response of `node:http`. */

import { messageReadLimit, readChunks } from "../body.js";
import type { Bytes } from "../generated/callee.js";
import { Connection, type ResponseStart } from "./connection.js";

/** The parts of Node's `IncomingMessage` and `ServerResponse` in use, so that users need no `@types/node`. */
export interface NodeRequest extends AsyncIterable<Uint8Array> {
  readonly method?: string | undefined;
  readonly url?: string | undefined;
  readonly complete: boolean;
  readonly headers: { origin?: string | undefined; "content-length"?: string | undefined };
}

export interface NodeResponse extends Partial<SealedParts> {
  statusCode: number;
  setHeader(name: string, value: string): unknown;
  end(body: Uint8Array): unknown;
}

/** What only sealed calls use. */
interface SealedParts {
  readonly destroyed: boolean;
  on(event: "close" | "drain", listener: () => void): unknown;
  write(bytes: Uint8Array): boolean;
  destroy(): unknown;
}

/**
 * Node sends nothing, and serves nobody else, until the event loop turns, which a handler that
 * never waits would prevent. Writes within this time share one turn, and so one system call.
 */
const TURN_MS = 2;

/** @internal */
export class NodeConnection extends Connection {
  readonly #request: NodeRequest;
  readonly #response: NodeResponse & SealedParts;
  readonly #pieces: AsyncIterator<Uint8Array>;
  #lastTurn = -Infinity;

  constructor(request: NodeRequest, response: NodeResponse) {
    super();
    this.#request = request;
    this.#response = response as NodeResponse & SealedParts;
    this.#pieces = request[Symbol.asyncIterator]();
  }

  readBody(): Promise<Bytes> {
    return readChunks(() => this.readPiece(), messageReadLimit());
  }

  async readPiece(): Promise<Bytes | undefined> {
    return (await this.#pieces.next()).value;
  }

  respond(start: ResponseStart): void {
    this.#setHead(start);
    // Otherwise Node would go on reading a body that was refused.
    if (!this.#request.complete && start.status >= 400) {
      this.#response.setHeader("connection", "close");
    }
    this.#response.end(start.body);
  }

  begin(start: ResponseStart): void {
    this.#setHead(start);
    this.#response.on("drain", () => this.signalRoom());
    this.#response.on("close", () => this.signalLeft());
    if (this.#response.destroyed) this.signalLeft();
  }

  write(bytes: Bytes): Promise<void> | undefined {
    const room = this.#response.write(bytes) ? undefined : this.waitForRoom();
    return performance.now() - this.#lastTurn < TURN_MS ? room : this.#afterTurn(room);
  }

  finish(): void {
    this.#response.end(new Uint8Array());
  }

  abort(): void {
    this.#response.destroy();
  }

  async #afterTurn(room: Promise<void> | undefined): Promise<void> {
    await new Promise((resolve) => setImmediate(resolve));
    this.#lastTurn = performance.now();
    await room;
  }

  #setHead({ status, headers }: ResponseStart): void {
    this.#response.statusCode = status;
    for (const { name, value } of headers) this.#response.setHeader(name, value);
  }
}
