/** Node's `Agent`, which keeps the connections of all the clients in a process. */

import { Agent, type ClientRequest, type ClientRequestArgs, type IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Progress } from "../carrier.js";
import { constants } from "../native.js";
import type { Route } from "./node-route.js";

/** Which connection a request needs. It lives as long as a connection made for it. @internal */
export interface Trip {
  route: Route;
  url: URL;
  progress: Progress;
  signal: AbortSignal;
}

/** @internal */
export type TripOptions = ClientRequestArgs & { trip: Trip };

/** This process may pause while it connects, for longer than a server waits for a first byte. */
async function connectAlive({ route, url, progress, signal }: Trip): Promise<Socket> {
  const socket = await route.connect(url, progress, signal);
  // Between two turns Node looks at its sockets.
  await nextTurn();
  await nextTurn();
  if (socket.readable && socket.readableLength === 0) return socket;
  socket.destroy();
  return route.connect(url, progress, signal);
}

/** @internal */
export class Pool extends Agent {
  /**
   * Each connection whose reply has all arrived, the oldest first. An `Agent` limits only those of
   * one destination, by closing the newest, and overlooks a reply that the application never reads.
   */
  readonly #idle = new Set<Socket>();

  constructor() {
    super({
      keepAlive: true,
      // A task takes the connection that the request before it has just proved.
      scheduling: "lifo",
      timeout: constants.idle_connection_lifetime,
      // When TCP starts to probe. After Node's one second, a brief outage would lose a long call.
      keepAliveMsecs: constants.idle_connection_lifetime,
    });
  }

  override getName({ trip }: TripOptions): string {
    return trip.route.destination(trip.url);
  }

  /** The request gets the socket only when it is ready, so a failure until then has sent nothing. */
  override createConnection(
    { trip }: TripOptions,
    done?: (error: Error | null, socket: Socket) => void,
  ): undefined {
    const ready = (socket: Socket): void => done?.(null, this.#watched(socket));
    connectAlive(trip).then(ready, done as (error: Error) => void);
  }

  override reuseSocket(socket: Socket, request: ClientRequest): void {
    this.#idle.delete(socket);
    super.reuseSocket(socket, request);
  }

  /** Counts a request's connection as idle from the last byte of the reply, read or not. */
  follow(request: ClientRequest, socket: Socket): void {
    let response: IncomingMessage | undefined;
    request.once("response", (head) => {
      response = head;
    });
    const afterParsing = (): void => {
      if (response?.complete) this.#rest(socket.off("data", afterParsing));
    };
    socket.on("data", afterParsing);
  }

  /** Closes the kept connections that a request could take, so that it gets a new one. */
  closeKept(options: TripOptions): void {
    for (const socket of [...(this.freeSockets[this.getName(options)] ?? [])]) this.#close(socket);
  }

  /** An `Agent` would offer a connection that has had stray bytes, or that has begun to close. */
  #watched(socket: Socket): Socket {
    for (const event of ["data", "end", "timeout"]) {
      socket.on(event, () => this.#idle.has(socket) && this.#close(socket));
    }
    return socket.on("close", () => this.#idle.delete(socket));
  }

  #rest(socket: Socket): void {
    this.#idle.add(socket.unref().setTimeout(constants.idle_connection_lifetime));
    const [oldest] = this.#idle;
    if (oldest && this.#idle.size > constants.max_idle_connections) this.#close(oldest);
  }

  /** What has arrived of a reply can still be read. */
  #close(socket: Socket): void {
    this.#idle.delete(socket);
    // Otherwise the `Agent` holds it until `close`, which comes after a task could have taken it.
    socket.destroy().emit("agentRemove");
  }
}
