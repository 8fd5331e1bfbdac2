/** An agent's endpoints, for `fetch`-style servers and for `node:http`. */

import { messageReadLimit, readChunks, readStream } from "../body.js";
import { headerPairs } from "../carrier.js";
import { bridged } from "../errors.js";
import type * as Bridge from "../generated/callee.js";
import { ChannelKey, channelStateOf } from "../responder.js";
import { deliver, type Host } from "./delivery.js";
import { type CalleeOptions, configure } from "./options.js";
import type { Handler } from "./task.js";

/** The parts of Node's `IncomingMessage` and `ServerResponse` in use, so that users need no `@types/node`. */
interface NodeRequest extends AsyncIterable<Uint8Array> {
  readonly method?: string | undefined;
  readonly url?: string | undefined;
  readonly complete: boolean;
  readonly headers: { origin?: string | undefined; "content-length"?: string | undefined };
}

interface NodeResponse {
  statusCode: number;
  setHeader(name: string, value: string): unknown;
  end(body: Uint8Array): unknown;
}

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
    const read = (signal: AbortSignal) => readStream(request.body, messageReadLimit(), signal);
    const { status, headers, body } = await deliver(started, this.#host, read);
    return new Response(body.length > 0 ? body : null, { status, headers: headerPairs(headers) });
  };

  /** The agent as a listener for `node:http` or Express. Put no body parser in front of it. */
  readonly listener = async (request: NodeRequest, response: NodeResponse): Promise<void> => {
    const header = (name: "origin" | "content-length") => request.headers[name];
    const started = this.#receive(request.method ?? "", request.url ?? "", header);
    const chunks = request[Symbol.asyncIterator]();
    const read = () => readChunks(async () => (await chunks.next()).value, messageReadLimit());
    const { status, headers, body } = await deliver(started, this.#host, read);
    response.statusCode = status;
    for (const { name, value } of headers) response.setHeader(name, value);
    // Otherwise Node would go on reading a body that was refused.
    if (!request.complete && status >= 400) response.setHeader("connection", "close");
    response.end(body);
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
