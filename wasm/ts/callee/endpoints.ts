/** An agent's endpoints, for `fetch`-style servers and for `node:http`. */

import { bridged } from "../errors.js";
import type * as Bridge from "../generated/callee.js";
import { ChannelKey, channelStateOf } from "../responder.js";
import { nodeContext } from "./addresses.js";
import type { Connection } from "./connection.js";
import { type Application, deliver } from "./delivery.js";
import { FetchConnection } from "./fetch-connection.js";
import { NodeConnection, type NodeRequest, type NodeResponse } from "./node-connection.js";
import type { Configuration } from "./options.js";
import type { Revocations } from "./revocations.js";
import { calleeBuild } from "./stores.js";

/** `context` is whatever the server passed to `fetch` after the request. */
type ApplicationFor = (context: unknown[]) => Application;

/** In milliseconds, under Node's names. */
interface ServerOptions {
  handshakeTimeout: number;
  headersTimeout: number;
  keepAliveTimeout: number;
  connectionsCheckingInterval: number;
}

/** What a `Callee` and a `Gateway` share. */
export abstract class Endpoints {
  readonly #configuration: Configuration;
  readonly #applicationFor: ApplicationFor;

  /** @internal */
  constructor(configuration: Configuration, applicationFor: ApplicationFor) {
    this.#configuration = configuration;
    this.#applicationFor = applicationFor;
  }

  /** The channel key that handshakes offer now, in hex. */
  get publicKey(): string {
    return this.#configuration.core.publicKey();
  }

  /** The key that signs receipts now, in hex, for auditors to pin. It follows from the channel key. */
  get signer(): string {
    return this.#configuration.core.signer();
  }

  /** Offers `key` from now on. Calls under the old key are served until their challenges expire. */
  rotateKey(key: ChannelKey = ChannelKey.generate()): void {
    this.#configuration.core.rotateKey(channelStateOf(key));
  }

  /** Adds a newer snapshot's statements, or throws `InvalidRevocation`. Known ones stay. */
  updateRevocations(snapshot: Revocations): void {
    this.#configuration.revocations.update(snapshot);
  }

  /**
   * The agent as a `Request → Response` function.
   *
   * It learns that a waiting task's caller has left from the request's `signal`. Workers abort that
   * only with the compatibility flag `enable_request_signal`.
   */
  readonly fetch: (request: Request, ...context: unknown[]) => Promise<Response> = (
    request,
    ...context
  ) =>
    // A sealed call's response comes before its delivery has ended.
    new Promise((respond, fail) => {
      this.#serve(
        new FetchConnection(request, respond, this.#configuration.basePath),
        context,
      ).catch(fail);
    });

  /** For `createServer` of `node:http` or `node:https`, whose own limits do not suit an agent. */
  get serverOptions(): ServerOptions {
    const { head_timeout, idle_timeout } = calleeBuild().calleeConstants();
    return {
      handshakeTimeout: head_timeout,
      headersTimeout: head_timeout,
      keepAliveTimeout: idle_timeout,
      connectionsCheckingInterval: head_timeout / 10,
    };
  }

  /** The agent as a listener for `node:http` or Express. Put no body parser in front of it. */
  readonly listener = async (request: NodeRequest, response: NodeResponse): Promise<void> => {
    const context = [nodeContext(request)];
    await this.#serve(new NodeConnection(request, response, this.#configuration), context);
  };

  async #serve(connection: Connection, context: unknown[]): Promise<void> {
    const { core, host } = this.#configuration;
    const { method, target } = connection;
    const [path = "", ...query] = target.split("?");
    const head: Bridge.HeadFields = {
      method,
      path,
      query: query.join("?"),
      origin: connection.header("origin"),
      content_length: connection.header("content-length"),
    };
    const turn = connection.waitToStart();
    if (turn) await turn;
    const started = bridged(() => core.receive(head));
    await deliver(started, { ...host, ...this.#applicationFor(context) }, connection);
  }
}
