/** An agent's endpoints, for `fetch`-style servers and for `node:http`. */

import { bridged } from "../errors.js";
import type * as Bridge from "../generated/callee.js";
import { ChannelKey, channelStateOf } from "../responder.js";
import { deliver, type Host } from "./delivery.js";
import { FetchConnection } from "./fetch-connection.js";
import { NodeConnection, type NodeRequest, type NodeResponse } from "./node-connection.js";
import { type CalleeOptions, configure } from "./options.js";
import type { Handler } from "./task.js";

/** Admits delegated tasks, runs each at most once, and answers with authenticated replies. */
export class Callee {
  readonly #core: Bridge.Callee;
  readonly #host: Host;
  readonly #basePath: string;

  /** Throws `InvalidConfiguration` for settings that cannot work. */
  constructor(handler: Handler, options: CalleeOptions) {
    const { core, host, basePath } = configure(handler, options);
    this.#core = core;
    this.#host = host;
    this.#basePath = basePath;
  }

  /** The channel key that handshakes offer now, in hex. */
  get publicKey(): string {
    return this.#core.publicKey();
  }

  /** Offers `key` from now on. Calls under the old key are served until their challenges expire. */
  rotateKey(key: ChannelKey = ChannelKey.generate()): void {
    this.#core.rotateKey(channelStateOf(key));
  }

  /** The agent as a `Request → Response` function. */
  readonly fetch = async (request: Request): Promise<Response> => {
    const { pathname, search } = new URL(request.url);
    const header = (name: string) => request.headers.get(name);
    const started = this.#receive(request.method, pathname + search, header);
    // A sealed call's response comes before its delivery has ended.
    return new Promise((respond, fail) => {
      deliver(started, this.#host, new FetchConnection(request, respond)).catch(fail);
    });
  };

  /** The agent as a listener for `node:http` or Express. Put no body parser in front of it. */
  readonly listener = async (request: NodeRequest, response: NodeResponse): Promise<void> => {
    const header = (name: "origin" | "content-length") => request.headers[name];
    const started = this.#receive(request.method ?? "", request.url ?? "", header);
    await deliver(started, this.#host, new NodeConnection(request, response));
  };

  #receive(
    method: string,
    target: string,
    header: (name: "origin" | "content-length") => string | null | undefined,
  ): Bridge.StartedDelivery {
    const below = target.startsWith(this.#basePath) ? target.slice(this.#basePath.length) : "";
    const [path = "", ...query] = below.split("?");
    const head = {
      method,
      path,
      query: query.join("?"),
      origin: header("origin") ?? undefined,
      content_length: header("content-length") ?? undefined,
    };
    return bridged(() => this.#core.receive(head));
  }
}
