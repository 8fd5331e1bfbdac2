/** An agent that is an HTTP app. */

import { Endpoints } from "../callee/endpoints.js";
import { configuring } from "../callee/options.js";
import { Sealed } from "../callee/sealed.js";
import { text } from "../input.js";
import { INTERNAL } from "../internal.js";
import type { App } from "./app.js";
import { configureGateway, type GatewayOptions } from "./options.js";
import { servePublic } from "./public.js";
import { sealedOutput } from "./sealed.js";
import { Site } from "./site.js";
import { GatewayRequest } from "./task.js";

/**
 * Serves an HTTP app through sealed calls alone, apart from the paths that are listed as public.
 *
 * No request keeps its `ca2a-*`, `forwarded` or `x-forwarded-*` headers, and none is upgraded to a
 * WebSocket.
 *
 * When the caller leaves, the request's `signal` aborts, or `res` closes. A listener's request
 * counts against `maxConcurrentTasks` until `res` has closed and any promise that the listener
 * returned has settled. Express returns no promise, so a route that keeps working after its caller
 * has left is no longer counted.
 *
 * An app that throws, or breaks its response off, gives a `HANDLER_FAILED` denial that tells the
 * caller nothing. A response with no `Content-Length` counts as whole only once the listener's
 * promise has settled. Express catches its routes' errors itself, and shows the caller their stacks
 * unless `NODE_ENV` is `production`.
 */
export class Gateway extends Endpoints {
  /** Throws `InvalidConfiguration` for settings that cannot work. */
  constructor(app: App, options: GatewayOptions) {
    const settings = configuring(() => configureGateway(app, options));
    const { run, origin, furtherCapability, configuration } = settings;
    const { basePath, host, writeTimeoutMs } = configuration;
    super(configuration, (context) => {
      const site = new Site(run, origin, basePath, context);
      return {
        handler: (task) => new Sealed(sealedOutput(site, task) as AsyncIterable<Uint8Array>),
        screen: async (screened) => {
          const name = await furtherCapability?.(new GatewayRequest(INTERNAL, screened));
          return name === undefined || name === null ? [] : [text("a further capability", name)];
        },
        servePublic: (connection) =>
          servePublic(site, connection, writeTimeoutMs, host.observers.failed),
      };
    });
  }
}
