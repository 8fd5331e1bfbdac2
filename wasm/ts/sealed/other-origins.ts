/** The origins that a sealed `fetch` reaches without a seal, such as an OAuth issuer. */

import { bridged } from "../errors.js";
import { invalid, strings } from "../input.js";
import { native } from "../native.js";
import type { SealedFetch, SealedRequestInit } from "./fetch.js";
import { ownOptionsIn } from "./own-options.js";

export interface OtherOriginsOptions {
  /**
   * Origins such as `https://login.example`, whose requests go to the platform's `fetch` and are
   * **not sealed**. The agent's own cannot be one of them.
   */
  otherOrigins: readonly string[];
}

/** Only a response that is a `SealedResponse` came from the agent. */
export interface FetchWithOtherOrigins {
  (input: string | URL | Request, init?: SealedRequestInit): Promise<Response>;
  readonly baseUrl: string;
}

/** @internal */
export function withOtherOrigins(sealed: SealedFetch, given: unknown): FetchWithOtherOrigins {
  const { baseUrl } = sealed;
  const origins = strings("otherOrigins", given).map((text) => {
    // The core judges it as it was written, and then in the standard's spelling.
    bridged(() => native.otherOrigin(baseUrl, text));
    const origin = originOf(text);
    if (!origin) throw invalid("one of the other origins has no valid host", "invalid_url");
    return bridged(() => native.otherOrigin(baseUrl, origin));
  });
  const send = (input: string | URL | Request, init?: SealedRequestInit): Promise<Response> => {
    const origin = originOf(input instanceof Request ? input.url : input);
    const isForAgent = Object.keys(ownOptionsIn(init)).length > 0;
    if (isForAgent || !origin || !origins.includes(origin)) return sealed(input, init);
    // A redirect could lead to the agent.
    const redirect = "manual";
    if (init instanceof Request) return fetch(new Request(input, init), { redirect });
    return fetch(input, { ...init, redirect });
  };
  return Object.assign(send, { baseUrl });
}

function originOf(url: string | URL): string | undefined {
  try {
    return new URL(url).origin;
  } catch {
    return undefined;
  }
}
