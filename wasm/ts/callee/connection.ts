/** One HTTP request and its response, whichever server carries them. */

import type { Bytes, HeaderFields } from "../generated/callee.js";

/** @internal */
export interface ResponseStart {
  status: number;
  headers: HeaderFields[];
  body: Bytes;
}

/** @internal */
export function targetBelow(basePath: string, target: string): string {
  return target.startsWith(basePath) ? target.slice(basePath.length) : "";
}

/** @internal */
export abstract class Connection {
  /** Whether the caller has hung up. */
  hasLeft = false;
  onLeft: (() => void) | undefined;
  #onRoom: (() => void) | undefined;

  abstract readonly method: string;
  /** The path and the query below the base path, or nothing if the request is not for there. */
  abstract readonly target: string;
  abstract readonly hasBody: boolean;
  abstract header(name: "origin" | "content-length"): string | undefined;
  /** Every header of the request, with its name in lower case. */
  abstract headers(): HeaderFields[];
  /** Returns a promise if the request should wait, unread, for those that have begun. */
  abstract waitToStart(): Promise<void> | undefined;
  /** The next bytes of the request's body, or `undefined` at its end. */
  abstract readPiece(): Promise<Bytes | undefined>;
  /** Brings `hasLeft` up to date, since a server notices only while it is idle. */
  abstract checkCaller(): Promise<void>;
  /** Sends a whole response. */
  abstract respond(response: ResponseStart): void;
  /** Sends the status and headers of a response whose body `write` sends. */
  abstract begin(response: ResponseStart): void;
  /** Returns a promise if the next write must wait. It settles too when the caller leaves. */
  abstract write(bytes: Bytes): Promise<void> | undefined;
  abstract finish(): void;
  /** Breaks the response off. */
  abstract abort(): void;

  protected waitForRoom(): Promise<void> {
    return new Promise((resolve) => {
      this.#onRoom = resolve;
    });
  }

  protected signalRoom(): void {
    this.#onRoom?.();
  }

  protected signalLeft(): void {
    this.hasLeft = true;
    this.signalRoom();
    this.onLeft?.();
  }
}
