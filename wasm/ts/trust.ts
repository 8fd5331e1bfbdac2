/** Trust policies. They cross the bridge as the JSON of a policy file. */

import { bridged } from "./errors.js";
import type { TrustFields } from "./generated/base.js";
import {
  type BytesLike,
  callback,
  checkOptions,
  invalid,
  jsonFile,
  optional,
  strings,
} from "./input.js";
import { INTERNAL, internalOnly } from "./internal.js";
import { isPlainObject } from "./json.js";
import { native } from "./native.js";
import type { Verifier } from "./offer.js";

interface PinOptions {
  /** The agents' signing keys, in hex. */
  signers?: readonly string[] | undefined;
}

interface TrustParts {
  fields: TrustFields;
  verifier: Verifier | undefined;
}

/** @internal */
export let trustParts: (trust: unknown) => TrustParts;

/** Which offers to accept, chosen before one is seen. Nothing that a peer sends can lower it. */
export class Trust {
  readonly #parts: TrustParts;

  protected constructor(token: symbol, source: unknown, verifier?: Verifier) {
    internalOnly(token);
    // A copy, so that the application cannot change the policy after it is checked.
    const policy = new Uint8Array(jsonFile("the policy", source, "invalid_policy"));
    const fields = { policy, has_verifier: verifier !== undefined };
    bridged(() => native.checkTrust(fields));
    this.#parts = { fields, verifier };
  }

  static {
    trustParts = (trust) => {
      if (trust instanceof Trust) return trust.#parts;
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

  /**
   * Accepts these channel keys alone, with assurance `pinned`. List several during a rotation.
   * Verifying a receipt needs `signers` too, and live calls are then held to them.
   */
  static pinnedKey(...keys: string[]): Trust;
  static pinnedKey(...keysThenOptions: [...string[], PinOptions]): Trust;
  static pinnedKey(...given: (string | PinOptions)[]): Trust {
    const options: PinOptions = isPlainObject(given.at(-1)) ? (given.pop() as PinOptions) : {};
    checkOptions(options, ["signers"], "invalid_policy");
    const signers = optional(strings, "the signers", options.signers, "invalid_policy");
    return Trust.fromPolicy({
      version: 1,
      trust: "pinned_key",
      keys: given,
      ...(signers && { signers }),
    });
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
