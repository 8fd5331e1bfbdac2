/** Who is behind a request, as a gateway's app and its `furtherCapability` see it. */

import { type Task, TaskRequest } from "../callee/task.js";
import type { Bytes, InnerRequestFields, ScreenFields } from "../generated/callee.js";
import { headerPairs } from "../headers.js";

/** Keyed on the request's own object, which nothing that a caller sends can reach. @internal */
export const tasks = new WeakMap<object, Task>();

/**
 * The verified task behind the `Request` or the `req` that a gateway gave to its app. It is `null`
 * for a public path, and for a copy of the request.
 */
export function taskOf(request: object): Task | null {
  return tasks.get(request) ?? null;
}

/** Both kinds of app read `delete` as `DELETE`, so whatever judges a method must too. @internal */
export function methodOf(http: InnerRequestFields): string {
  return http.method.toUpperCase();
}

/** An admitted HTTP request that has not reached the app yet. Printing it shows none of that. */
export class GatewayRequest extends TaskRequest {
  readonly #http: InnerRequestFields;
  readonly #body: Bytes;
  readonly #a2aMethod: string | null;
  readonly #mcpTool: string | null;

  /** Only a `Gateway` can make one. */
  constructor(token: symbol, fields: object);
  constructor(token: symbol, { request, http, body, a2a_method, mcp_tool }: ScreenFields) {
    super(token, request);
    this.#http = http;
    this.#body = body;
    this.#a2aMethod = a2a_method ?? null;
    this.#mcpTool = mcp_tool ?? null;
  }

  /** In upper case. */
  get method(): string {
    return methodOf(this.#http);
  }

  /** The path and the query, as they were sent. */
  get target(): string {
    return this.#http.target;
  }

  /** The path, percent-decoded. Compare it with routes that you write in lower case. */
  get path(): string {
    return this.#http.path;
  }

  get headers(): Headers {
    return new Headers(headerPairs(this.#http.headers));
  }

  get body(): Uint8Array<ArrayBuffer> {
    return this.#body;
  }

  /** The A2A method that it calls, in any version and binding, by its name in version 1. */
  get a2aMethod(): string | null {
    return this.#a2aMethod;
  }

  /** The MCP tool that it calls. */
  get mcpTool(): string | null {
    return this.#mcpTool;
  }
}

/** Names a capability that this request needs as well, or throws a `ReadableDenial`. */
export type FurtherCapability = (
  request: GatewayRequest,
) => string | null | undefined | Promise<string | null | undefined>;
