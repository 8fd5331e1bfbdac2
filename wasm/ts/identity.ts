/** Who is calling. */

import { Chain, type ChainLike } from "./chain.js";
import { complete } from "./driver.js";
import { bridged, startingCall } from "./errors.js";
import { type Peer, peerHandleOf } from "./exchange.js";
import type { IdentityFields } from "./generated/base.js";
import { checkOptions, invalid } from "./input.js";
import { type Signer, secretKeyOf, signerKey } from "./keys.js";
import { native } from "./native.js";
import { hostParts, OPTION_NAMES, type TaskOptions, taskFields } from "./task.js";

interface IdentityParts {
  signer: Signer;
  fields: IdentityFields;
}

/** Returns the current identity, for a chain that is renewed. A client asks it at each call. */
export type IdentitySource = (context: { signal: AbortSignal }) => Identity | Promise<Identity>;

/** @internal */
export let identityParts: (identity: unknown) => IdentityParts;

/** A delegation chain, and the means to prove that the caller is its leaf's subject. */
export class Identity {
  readonly chain: Chain;
  readonly #parts: IdentityParts;

  constructor(chain: ChainLike, signer: Signer) {
    this.chain = Chain.fromJson(chain);
    const fields = { chain: this.chain.toJson(), public_key: signerKey(signer) };
    bridged(() => native.checkIdentity({ ...fields, secret_key: undefined }));
    this.#parts = { signer, fields: { ...fields, secret_key: secretKeyOf(signer) } };
  }

  static {
    identityParts = (identity) => {
      if (identity instanceof Identity) return identity.#parts;
      throw invalid("the identity must be an Identity");
    };
  }

  /** The message of a task for a peer from a `Handshake`, to wrap in a `PendingResponse`. */
  async buildMessage(
    peer: Peer,
    capability: string,
    options: TaskOptions = {},
  ): Promise<Uint8Array<ArrayBuffer>> {
    startingCall(() => checkOptions(options, OPTION_NAMES.message));
    const { signer, fields } = this.#parts;
    const start = () =>
      native.buildMessage(fields, peerHandleOf(peer), taskFields(capability, options));
    return (await complete<"Message">({ start, host: { signer, ...hostParts(options) } })).message;
  }
}
