/** The options that one HTTP request may have in place of its client's. */

import type { SealedOptions } from "../call-options.js";

const NAMES = ["identity", "grant", "grantLifetimeMs", "receipt"] as const;

export type OwnOptions = Pick<SealedOptions, (typeof NAMES)[number]>;

/** An `identity` counts even if it is `undefined`, so that the call refuses it. @internal */
export function ownOptionsIn(options: OwnOptions | undefined): OwnOptions {
  const given = Object(options);
  const isGiven = (name: string) =>
    name === "identity" ? name in given : given[name] !== undefined;
  return Object.fromEntries(NAMES.filter(isGiven).map((name) => [name, snapshot(given[name])]));
}

/** The application may change a grant's list while the request's body is read. */
function snapshot(value: unknown): unknown {
  return Array.isArray(value) || value instanceof Set ? [...value] : value;
}
