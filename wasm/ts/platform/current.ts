/** The platform, which an entry point installs when it is imported. */

import type { Carrier } from "../carrier.js";
import type { Listener, RunApp } from "../gateway/app.js";
import type { Bytes } from "../generated/base.js";
import type { NetworkOptions } from "../transport.js";

/** @internal */
export type Format = "gzip" | "deflate" | "deflate-raw" | "brotli" | "zstd";
/** It throws if the platform lacks that format. @internal */
export type Decompress = (format: Format, pieces: AsyncIterable<Bytes>) => AsyncIterable<Bytes>;

/** @internal */
interface Platform {
  name: "node" | "workerd" | "browser";
  carrier: (options: NetworkOptions) => Carrier;
  // These are present on Node.
  decompress?: Decompress;
  ownTurn?: (work: "begun" | "new") => Promise<void>;
  listenerApp?: (listener: Listener) => RunApp;
}

/** @internal */
export let platform: Platform;

/** @internal */
export function installPlatform(current: Platform): void {
  platform = current;
}
