/** The platform, which an entry point installs when it is imported. */

import type { Carrier } from "../carrier.js";
import type { NetworkOptions } from "../transport.js";

interface Platform {
  name: "node" | "workerd" | "browser";
  carrier: (options: NetworkOptions) => Carrier;
}

/** @internal */
export let platform: Platform;

/** @internal */
export function installPlatform(current: Platform): void {
  platform = current;
}
