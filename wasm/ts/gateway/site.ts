/** The app, and where it believes that it is. */

import { unusable } from "../callee/observers.js";
import { calleeBuild } from "../callee/stores.js";
import type { Bytes } from "../generated/callee.js";
import { view } from "../input.js";
import type { Source } from "../source.js";
import type { AppRequest, AppResponse, RunApp } from "./app.js";

/** The outer `Host` header is never used, since anyone on the path can set it. */
const MADE_UP_ORIGIN = "http://localhost";

/** @internal */
export class Site {
  constructor(
    private readonly run: RunApp,
    private readonly origin: URL | undefined,
    private readonly basePath: string,
    private readonly context: unknown[],
  ) {}

  /** Gives the app one request. The response's body is closed when the request's signal aborts. */
  async ask(request: Omit<AppRequest, "origin" | "context">): Promise<AppResponse> {
    const origin = this.origin ?? new URL(MADE_UP_ORIGIN);
    const response = await this.run({ ...request, origin, context: this.context });
    const close = (): void => void response.body.close().catch(() => {});
    request.signal.addEventListener("abort", close);
    if (request.signal.aborted) close();

    const headers = response.headers.map(({ name, value }) => ({
      name,
      value: name === "location" ? this.relocated(value) : value,
    }));
    return { ...response, headers };
  }

  /** The app does not see the base path, so a URL that it made of its request's lacks that. */
  private relocated(location: string): string {
    const { ownLocation } = calleeBuild();
    if (!this.origin) return ownLocation(location, MADE_UP_ORIGIN, this.basePath);
    const base = this.origin.origin + this.basePath;
    const isBelowBase = ownLocation(location, base, "") !== location;
    return isBelowBase ? location : ownLocation(location, this.origin.origin, base);
  }
}

/** A response's body, which is closed however the reading ends. @internal */
export async function* piecesOf(body: Source): AsyncGenerator<Bytes> {
  try {
    for (let next = await body.next(); !next.done; next = await body.next()) {
      const bytes = view(next.value, Infinity);
      if (!bytes) throw unusable("a piece of the response's body is not bytes");
      if (bytes.length > 0) yield bytes;
    }
  } finally {
    await body.close();
  }
}
