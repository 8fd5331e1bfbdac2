/** Trust policies. They cross the bridge as the JSON of a policy file. */

import { bridged } from "./errors.js";
import { type BytesLike, callback, checkOptions, invalid, jsonFile, optional } from "./input.js";
import type { Verifier } from "./offer.js";
import { INTERNAL, internalOnly, native } from "./runtime.js";

export interface Policy {
  json: Uint8Array;
  verifier: Verifier | undefined;
}

export let policyOf: (trust: unknown) => Policy;

/** Which offers to accept, chosen before one is seen. Nothing that a peer sends can lower it. */
export class Trust {
  readonly #policy: Policy;

  protected constructor(token: symbol, source: unknown, verifier?: Verifier) {
    internalOnly(token);
    const json = new Uint8Array(jsonFile("the policy", source, "invalid_policy"));
    const needsVerifier = bridged(() => native.checkPolicy(json));
    if (needsVerifier !== Boolean(verifier)) {
      const flaw = needsVerifier ? "needs a function as its" : "would never ask its";
      throw invalid(`the policy ${flaw} verifier`, "invalid_policy");
    }
    this.#policy = { json, verifier };
  }

  static {
    policyOf = (trust) => {
      if (trust instanceof Trust) return trust.#policy;
      throw invalid("`trust` has no default: pass a Trust, such as Trust.pinnedKey(key)");
    };
  }

  /**
   * Accepts any software-only offer, with assurance `none`. **An active attacker can then
   * substitute its own key**, read the payload and answer as the peer.
   */
  static unattested(): Trust {
    return Trust.fromPolicy({ version: 1, trust: "unattested" });
  }

  /** Accepts these channel keys alone, with assurance `pinned`. List several during a rotation. */
  static pinnedKey(...keys: string[]): Trust {
    return Trust.fromPolicy({ version: 1, trust: "pinned_key", keys });
  }

  /** Refuses software-only offers. What `verify` approves has assurance `hardware`. */
  static verifier(verify: Verifier): Trust {
    return new Trust(INTERNAL, { version: 1, trust: "verifier" }, callback("the verifier", verify));
  }

  /**
   * Reads a policy file, as text, bytes or a parsed value. `verifier` goes with
   * `"trust": "verifier"`, and with no other policy.
   */
  static fromPolicy(
    policy: string | BytesLike | object,
    options: { verifier?: Verifier | undefined } = {},
  ): Trust {
    checkOptions(options, ["verifier"]);
    return new Trust(INTERNAL, policy, optional(callback, "the verifier", options.verifier));
  }
}
