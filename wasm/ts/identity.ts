/** Who is calling, and what it asks for. */

import { Chain, type ChainLike } from "./chain.js";
import { CANCEL_OPTIONS, type CancelOptions, drive } from "./driver.js";
import { bridged } from "./errors.js";
import { type Peer, stateOf } from "./exchange.js";
import {
  type BytesLike,
  callback,
  checkOptions,
  contents,
  invalid,
  json,
  optional,
  text,
} from "./input.js";
import { type Signer, seedOf, signerKey } from "./keys.js";
import type { Attester } from "./offer.js";
import { native } from "./runtime.js";

export interface TaskOptions extends CancelOptions {
  /** Bytes, or text as UTF-8, that only the appraised key can open. About 785,000 bytes fit. */
  payload?: BytesLike | string | undefined;
  /** The name of the provenance record; a fresh one by default. It is not an idempotency key. */
  recordId?: string | undefined;
  /** The previous hop's `record_hash`. */
  parentRecordHash?: string | null | undefined;
  /**
   * More A2A message fields, such as `parts`. Anyone on the path can read them, and the holder
   * proof does not cover them.
   */
  messageFields?: object | BytesLike | undefined;
  /** Attests the caller too. */
  attester?: Attester | undefined;
}

export const TASK_OPTIONS = [
  "payload",
  "recordId",
  "parentRecordHash",
  "messageFields",
  "attester",
  ...CANCEL_OPTIONS,
];

/** The arguments of the bridge's `Task`. Checking them all first means that no handle can leak. @internal */
export function taskTerms(
  capability: string,
  options: TaskOptions,
): ConstructorParameters<typeof native.Task> {
  return [
    text("the capability", capability),
    optional(contents, "the payload", options.payload),
    optional(text, "recordId", options.recordId),
    optional(text, "parentRecordHash", options.parentRecordHash),
    optional(json, "the message", options.messageFields),
    optional(callback, "the attester", options.attester) !== undefined,
  ];
}

export interface Holder {
  signer: Signer;
  terms: [chain: string, publicKey: string, seed: Uint8Array | undefined];
}

export let holderOf: (identity: unknown) => Holder;

/** A delegation chain, and the means to prove that the caller is its leaf's subject. */
export class Identity {
  readonly chain: Chain;
  readonly #holder: Holder;

  constructor(chain: ChainLike, signer: Signer) {
    this.chain = Chain.fromJson(chain);
    const [json, publicKey] = [this.chain.toJson(), signerKey(signer)];
    bridged(() => native.checkIdentity(json, publicKey));
    this.#holder = { signer, terms: [json, publicKey, seedOf(signer)] };
  }

  static {
    holderOf = (identity) => {
      if (identity instanceof Identity) return identity.#holder;
      throw invalid("the identity must be an Identity");
    };
  }

  /** The message of a task for a peer from a `Handshake`, to wrap in a `PendingResponse`. */
  async buildMessage(
    peer: Peer,
    capability: string,
    options: TaskOptions = {},
  ): Promise<Uint8Array<ArrayBuffer>> {
    checkOptions(options, TASK_OPTIONS);
    const { signer, terms } = this.#holder;
    const [state, task] = [stateOf(peer), taskTerms(capability, options)];
    const start = () => native.buildMessage(...terms, state, new native.Task(...task));
    return drive(start, { signer, attester: options.attester }, options);
  }
}
