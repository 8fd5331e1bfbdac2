/** A request and a response of `node:http`. */

import type { Bytes, HeaderFields } from "../generated/callee.js";
import { headerFieldsOfRaw } from "../headers.js";
import { platform } from "../platform/current.js";
import { Connection, type ResponseStart, targetBelow } from "./connection.js";
import type { Configuration } from "./options.js";

/** The parts of Node's `IncomingMessage` and `ServerResponse` in use, so that users need no `@types/node`. */
export interface NodeRequest extends AsyncIterable<Uint8Array> {
  readonly method?: string | undefined;
  readonly url?: string | undefined;
  readonly complete: boolean;
  readonly rawHeaders?: readonly string[];
  readonly readableDidRead?: boolean;
  readonly socket?: { readonly writableEnded?: boolean } | null;
  /** With HTTP/2, where a body needs no header. */
  readonly stream?: { readonly endAfterHeaders?: boolean };
  /** Where Express has mounted the listener, which it has taken off `url`. */
  readonly baseUrl?: string;
  readonly headers: { origin?: string | undefined; "content-length"?: string | undefined };
}

export interface NodeResponse extends Partial<StreamingParts> {
  statusCode: number;
  setHeader(name: string, value: string): unknown;
  end(body: Uint8Array): unknown;
}

/** What a stand-in for a response may lack, if it serves base calls alone. */
interface StreamingParts {
  readonly destroyed: boolean;
  readonly writableFinished: boolean;
  on(event: "close" | "drain", listener: () => void): unknown;
  appendHeader(name: string, value: string): unknown;
  write(bytes: Uint8Array): boolean;
  destroy(): unknown;
}

/**
 * Node sends nothing, and serves nobody else, until the event loop turns, which a handler that
 * never waits would prevent. Writes within this time share one turn, and so one system call.
 */
const TURN_MS = 2;

/** Node reads this much of a body whether or not it is asked to. */
const READ_AHEAD_BYTES = 64 << 10;

const BODY_TAKEN =
  "a request's body had already been read, so it was refused. Mount the listener before any body " +
  "parser, such as express.json()";
const OUTSIDE_BASE_PATH =
  "a request was not below `basePath`. Under app.use(path), leave `basePath` out or give that path";

/** @internal */
export class NodeConnection extends Connection {
  readonly method: string;
  readonly target: string;
  readonly #request: NodeRequest;
  readonly #response: NodeResponse & StreamingParts;
  readonly #pieces: AsyncIterator<Uint8Array>;
  readonly #configuration: Configuration;
  readonly #isBodyTaken: boolean;
  #lastTurn = -Infinity;

  constructor(request: NodeRequest, response: NodeResponse, configuration: Configuration) {
    super();
    this.#request = request;
    this.#response = response as NodeResponse & StreamingParts;
    this.#pieces = request[Symbol.asyncIterator]();
    this.#isBodyTaken = request.readableDidRead ?? false;
    this.method = request.method ?? "";
    this.#configuration = configuration;
    this.target = this.#findTarget();
    response.on?.("close", () => this.signalLeft());
    this.hasLeft = response.destroyed ?? false;
  }

  get hasBody(): boolean {
    const framing = ["content-length", "transfer-encoding"];
    const isFramed = this.headers().some(({ name }) => framing.includes(name));
    return isFramed || this.#request.stream?.endAfterHeaders === false;
  }

  header(name: "origin" | "content-length"): string | undefined {
    return this.#request.headers[name];
  }

  headers(): HeaderFields[] {
    // HTTP/2 lists the request's line among its headers.
    const all = headerFieldsOfRaw(this.#request.rawHeaders ?? []);
    return all.filter(({ name }) => !name.startsWith(":"));
  }

  /** Node would read a burst's bodies faster than they are judged, and so fill the core's budget. */
  waitToStart(): Promise<void> | undefined {
    const isLarge = Number(this.header("content-length")) > READ_AHEAD_BYTES;
    return isLarge ? platform.ownTurn?.("new") : undefined;
  }

  async readPiece(): Promise<Bytes | undefined> {
    if (this.#isBodyTaken) {
      this.#configuration.host.observers.advise(BODY_TAKEN);
      throw new Error(BODY_TAKEN);
    }
    return (await this.#pieces.next()).value;
  }

  async checkCaller(): Promise<void> {
    // The first turn may come before Node looks at its sockets again.
    await platform.ownTurn?.("begun");
    await platform.ownTurn?.("begun");
    // Node ends a socket when its caller does, and closes the response only some turns later.
    if (this.#request.socket?.writableEnded) this.signalLeft();
  }

  respond(start: ResponseStart): void {
    this.#setHead(start);
    // Otherwise Node would go on reading a body that was refused.
    if (!this.#request.complete && start.status >= 400) {
      this.#response.setHeader("connection", "close");
    }
    this.#end(start.body);
  }

  begin(start: ResponseStart): void {
    this.#setHead(start);
    this.#response.on("drain", () => this.signalRoom());
  }

  write(bytes: Bytes): Promise<void> | undefined {
    if (this.hasLeft) return undefined;
    const room = this.#response.write(bytes) ? undefined : this.waitForRoom();
    return performance.now() - this.#lastTurn < TURN_MS ? room : this.#afterTurn(room);
  }

  finish(): void {
    this.#end(new Uint8Array());
  }

  abort(): void {
    this.#response.destroy();
  }

  #findTarget(): string {
    const { basePath, host } = this.#configuration;
    const { url = "", baseUrl: mount = "" } = this.#request;
    if (!mount || !basePath) return targetBelow(basePath, url);
    const below = targetBelow(basePath, mount + url) || targetBelow(basePath, url);
    if (!below) host.observers.advise(OUTSIDE_BASE_PATH);
    return below;
  }

  /** Node would keep the unsent bytes for as long as the caller stays and does not read. */
  #end(bytes: Bytes): void {
    const response = this.#response;
    response.end(bytes);
    if (this.hasLeft || response.writableFinished !== false) return;
    const timer = setTimeout(() => response.destroy(), this.#configuration.writeTimeoutMs);
    response.on("close", () => clearTimeout(timer));
  }

  async #afterTurn(room: Promise<void> | undefined): Promise<void> {
    await new Promise((resolve) => setImmediate(resolve));
    this.#lastTurn = performance.now();
    await room;
  }

  #setHead({ status, headers }: ResponseStart): void {
    this.#response.statusCode = status;
    const seen = new Set<string>();
    for (const { name, value } of headers) {
      if (seen.has(name)) this.#response.appendHeader(name, value);
      else this.#response.setHeader(name, value);
      seen.add(name);
    }
  }
}
