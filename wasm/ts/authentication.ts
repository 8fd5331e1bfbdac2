/** Who answered which request. */

import type { AuthenticationFields } from "./generated/base.js";

/** What the caller's own appraisal established about the key behind a reply. */
export type Assurance = "none" | "pinned" | "hardware";

/** What every authenticated reply has. It is the caller's own finding, never part of the body. */
export interface Authentication {
  readonly assurance: Assurance;
  /** The verified measurement, with `hardware` assurance. */
  readonly measurement: string | null;
  /** The key that the reply came from, in hex. */
  readonly peerKey: string;
  /** The digest of the request that the reply answers, in hex. */
  readonly requestSha256: string;
}

/** For a class to assign to itself. It declares the members by merging the interface. @internal */
export function authenticationFrom(fields: AuthenticationFields): Authentication {
  return {
    assurance: fields.assurance,
    measurement: fields.measurement ?? null,
    peerKey: fields.peer_key,
    requestSha256: fields.request_sha256,
  };
}
