/** Delegation chains. */

import { bridged } from "./errors.js";
import {
  type BytesLike,
  checkOptions,
  jsonFile,
  natural,
  optional,
  strings,
  text,
} from "./input.js";
import { INTERNAL, internalOnly } from "./internal.js";
import { InvalidInput } from "./invalid-input.js";
import { type Signer, signerKey, signWith } from "./keys.js";
import { native } from "./native.js";

/** One hop of a delegation, with the field names that it has on the wire. */
export interface Credential {
  readonly credential_id: string;
  readonly issuer: string;
  readonly subject: string;
  readonly scope: readonly string[];
  readonly depth: number;
  readonly parent_id: string | null;
  readonly not_before?: number;
  readonly not_after?: number;
  readonly signature: string;
}

/** A chain, its credentials with the root first, or a parsed chain file. */
export type ChainLike = Chain | readonly Credential[] | { readonly chain: readonly Credential[] };

/** What an issuer grants, and to whom. */
export interface Delegation {
  /** The public key that may use the credential, in hex. */
  subject: string;
  /** The capabilities granted. */
  scope: readonly string[] | ReadonlySet<string>;
  /** A fresh one by default. */
  credentialId?: string | undefined;
  /** The first Unix second at which it holds. */
  notBefore?: number | undefined;
  /** The last Unix second at which it holds. */
  notAfter?: number | undefined;
}

/** One or more credentials, root first. Reading one checks its form; a callee judges the rest. */
export class Chain {
  readonly credentials: readonly Credential[];
  /** The last hop, whose subject may use the chain. */
  readonly leaf: Credential;
  readonly #json: string;

  private constructor(token: symbol, json: string) {
    internalOnly(token);
    this.credentials = JSON.parse(json, (_key, value) => Object.freeze(value));
    this.leaf = this.credentials.at(-1) as Credential;
    this.#json = json;
    Object.freeze(this);
  }

  /** Reads a chain file, `{"chain": [...]}` or the bare array, as text, bytes or a parsed value. */
  static fromJson(source: string | BytesLike | ChainLike): Chain {
    if (source instanceof Chain) return source;
    const json = jsonFile("the chain", source);
    const canonical = bridged(() => native.readChain(json));
    return new Chain(INTERNAL, canonical);
  }

  /** Starts a chain with `issuer` as its root. */
  static async issue(issuer: Signer, delegation: Delegation): Promise<Chain> {
    return new Chain(INTERNAL, await addHop(undefined, issuer, delegation));
  }

  /** Passes on some of what the leaf grants. `holder` is the leaf's subject. */
  async extend(holder: Signer, delegation: Delegation): Promise<Chain> {
    return new Chain(INTERNAL, await addHop(this.#json, holder, delegation));
  }

  /** The chain as the text of a canonical JSON array. */
  toJson(): string {
    return this.#json;
  }

  /** Lets `JSON.stringify` write what {@link Chain.fromJson} reads. */
  toJSON(): readonly Credential[] {
    return this.credentials;
  }
}

async function addHop(parent: string | undefined, issuer: Signer, to: Delegation): Promise<string> {
  checkOptions(to, ["subject", "scope", "credentialId", "notBefore", "notAfter"]);
  const fields = {
    parent,
    issuer: signerKey(issuer),
    subject: text("the subject", to.subject, "invalid_key"),
    scope: strings("the scope", to.scope),
    credential_id: optional(text, "credentialId", to.credentialId),
    not_before: optional(natural, "notBefore", to.notBefore),
    not_after: optional(natural, "notAfter", to.notAfter),
  };
  const hop = bridged(() => new native.UnsignedHop(fields));
  const signature = await signWith(issuer, hop.signingBytes()).catch((cause) => {
    hop.free();
    throw new InvalidInput("signer_failed", "the signer gave no signature", { cause });
  });
  return bridged(() => hop.finish(signature));
}
