/** Who is calling. */

import { Chain, type ChainLike } from "./chain.js";
import { complete } from "./driver.js";
import { bridged, startingCall } from "./errors.js";
import { type Peer, peerHandleOf } from "./exchange.js";
import type { IdentityFields } from "./generated/base.js";
import { checkOptions, invalid } from "./input.js";
import { INTERNAL } from "./internal.js";
import { type Signer, secretKeyOf, signerKey } from "./keys.js";
import { native } from "./native.js";
import { hostParts, MESSAGE_OPTIONS, type TaskOptions, taskFields } from "./task.js";

/** @internal */
export interface IdentityParts {
  /** Absent from an identity that came with a grant, with whose key only the core signs. */
  signer: Signer | undefined;
  fields: IdentityFields;
}

/** Returns the current identity, for a chain that is renewed. A client asks it at each call. */
export type IdentitySource = (context: { signal: AbortSignal }) => Identity | Promise<Identity>;

/** @internal */
export let identityParts: (identity: unknown) => IdentityParts;
/** @internal */
export let grantedIdentity: (fields: IdentityFields) => Identity;

/** A delegation chain, and the means to prove that the caller is its leaf's subject. It never gives out its key. */
export class Identity {
  readonly chain: Chain;
  readonly #parts: IdentityParts;

  constructor(chain: ChainLike, signer: Signer) {
    if ((chain as unknown) === INTERNAL) {
      // From `grantedIdentity`: the core has made it already.
      const fields = signer as unknown as IdentityFields;
      this.chain = Chain.fromJson(fields.chain);
      this.#parts = { signer: undefined, fields };
      return;
    }
    this.chain = Chain.fromJson(chain);
    const fields = { chain: this.chain.toJson(), public_key: signerKey(signer), origin: undefined };
    bridged(() => native.checkIdentity({ ...fields, secret_key: undefined }));
    this.#parts = { signer, fields: { ...fields, secret_key: secretKeyOf(signer) } };
  }

  static {
    grantedIdentity = (fields) => new Identity(INTERNAL as never, fields as never);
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
    startingCall(() => checkOptions(options, MESSAGE_OPTIONS));
    const { signer, fields } = this.#parts;
    const start = () =>
      native.buildMessage(fields, peerHandleOf(peer), taskFields(capability, options));
    return (await complete<"Message">({ start, host: { signer, ...hostParts(options) } })).message;
  }
}
