/**
 * What an entry point plugs in when it is imported: a build of the core, and a way to make requests.
 *
 * All entry points share one set of classes, so `instanceof` holds across them. Their state is
 * plain data, which any build can read, so the largest build that has been imported serves all.
 */

import type * as Base from "./generated/base.js";
import type { Carrier, NetworkOptions } from "./transport.js";

export type Native = Omit<typeof Base, "default" | "initSync">;

const BUILDS = ["base", "hardware", "callee"];

export let native: Native;
export let platform: {
  name: "node" | "workerd" | "browser";
  carrier: (options: NetworkOptions) => Carrier;
};
let installed = -1;

export function install(build: string, bindings: Native, on: typeof platform): void {
  if (BUILDS.indexOf(build) > installed) {
    installed = BUILDS.indexOf(build);
    native = bindings;
    platform = on;
  }
}

/** Passed to the constructors that only the library may call. */
export const INTERNAL = Symbol();

export function internalOnly(token: unknown): void {
  if (token !== INTERNAL) throw new TypeError("Illegal constructor");
}
