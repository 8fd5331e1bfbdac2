/** The handshake alone, for a transport of your own. */

import { CANCEL_OPTIONS, type CancelOptions, drive } from "./driver.js";
import { bridged } from "./errors.js";
import { type Peer, peerFrom } from "./exchange.js";
import { type BytesLike, bytes, checkOptions, invalid, millis } from "./input.js";
import type { Verifier } from "./offer.js";
import type * as Records from "./records.js";
import { native } from "./runtime.js";
import { policyOf, type Trust } from "./trust.js";

/** From a fresh nonce to an appraised {@link Peer}, once. */
export class Handshake {
  /** The path and query to GET, under the agent's base URL. */
  readonly path: string;
  readonly #verifier: Verifier | undefined;
  #started: Records.Started | undefined;

  /** The peer expires `maxAgeMs` from now: at most 300,000, and 30,000 by default. */
  constructor(trust: Trust, options: { maxAgeMs?: number | undefined } = {}) {
    checkOptions(options, ["maxAgeMs"]);
    const [{ json, verifier }, maxAge] = [policyOf(trust), millis(options.maxAgeMs)];
    this.#verifier = verifier;
    this.#started = bridged(() => native.handshake(json, maxAge));
    this.path = (this.#started.step.value as Records.Request).url;
  }

  /** Appraises the reply to that GET. */
  async finish(status: number, raw: BytesLike, options: CancelOptions = {}): Promise<Peer> {
    checkOptions(options, CANCEL_OPTIONS);
    const reply = { status, body: bytes("the reply", raw) };
    const host = { carrier: async () => reply, verifier: this.#verifier };
    return peerFrom(await drive(() => this.#take(), host, options));
  }

  #take(): Records.Started {
    const started = this.#started;
    this.#started = undefined;
    if (!started) throw invalid("the handshake has already ended", "already_used");
    return started;
  }
}
