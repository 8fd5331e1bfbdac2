/** Keeping the core's snapshot of revocations up to date. */

import type * as Bridge from "../generated/callee.js";
import type { BytesLike } from "../input.js";
import { fileContents, InvalidRevocation, judged, Snapshot } from "../revocation.js";
import { loggedAs } from "./observers.js";

/** A snapshot, or the contents of its file. */
export type Revocations = Snapshot | BytesLike | string;

type Current = Revocations | null | undefined;

/** Gives the current snapshot, or nothing if it has no news. Each task calls it often. */
export type RevocationSource = () => Current | Promise<Current>;

/** @internal */
export class RevocationFeed {
  #latest: Snapshot | string | Uint8Array | undefined;

  constructor(private readonly core: Bridge.Callee) {}

  /** Takes a fixed snapshot now. For a source, it returns the function that asks it. */
  follow(given: Current | RevocationSource): (() => Promise<void>) | undefined {
    const take = (snapshot: Current): undefined => {
      if (snapshot !== undefined && snapshot !== null) this.update(snapshot);
    };
    return typeof given === "function" ? async () => take(await given()) : take(given);
  }

  /** Many tasks see the same snapshot, which needs reading only once. */
  update(snapshot: Revocations): void {
    if (snapshot && snapshot === this.#latest) return;
    const source = snapshot instanceof Snapshot ? snapshot.toJson() : snapshot;
    const json = fileContents("the revocations", source);
    if (this.#latest instanceof Uint8Array && isSame(json, this.#latest)) return;
    try {
      judged(() => this.core.updateRevocations(json));
    } catch (error) {
      throw error instanceof InvalidRevocation ? loggedAs(error.message, error) : error;
    }
    // The application may refill its buffer, so bytes are copied.
    const isFixed = snapshot instanceof Snapshot || typeof snapshot === "string";
    this.#latest = isFixed ? snapshot : new Uint8Array(json);
  }
}

function isSame(one: Uint8Array, other: Uint8Array): boolean {
  return one.length === other.length && one.every((byte, at) => byte === other[at]);
}
