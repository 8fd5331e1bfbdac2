/**
 * The build of the core, which an entry point installs when it is imported.
 *
 * All entry points share one set of classes, so `instanceof` holds across them. Their state is
 * plain data, which any build can read, so the largest build that has been imported serves all.
 */

import type * as Base from "./generated/base.js";

type Native = Omit<typeof Base, "default" | "initSync">;

const SMALLEST_FIRST = ["base", "hardware", "callee"];
let installed = -1;

/** @internal */
export let native: Native;
/** @internal */
export let constants: Base.Constants;

/** @internal */
export function installBuild(name: string, bindings: Native): void {
  if (SMALLEST_FIRST.indexOf(name) <= installed) return;
  installed = SMALLEST_FIRST.indexOf(name);
  native = bindings;
  constants = bindings.constants();
}
