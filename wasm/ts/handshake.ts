/** The handshake alone, for a transport of your own. */

import { type CancelOptions, complete } from "./driver.js";
import { startingCall } from "./errors.js";
import { type Peer, peerFrom } from "./exchange.js";
import type { CallStep, StartedCall } from "./generated/base.js";
import { type BytesLike, bytes, checkOptions, millisOrDefault } from "./input.js";
import { native } from "./native.js";
import type { Verifier } from "./offer.js";
import { NotSent } from "./outcome.js";
import { CANCEL_OPTIONS, hostParts } from "./task.js";
import { type Trust, trustParts } from "./trust.js";

/** From a fresh nonce to an appraised {@link Peer}, once. */
export class Handshake {
  /** The path and query to GET, under the agent's base URL. */
  readonly path: string;
  readonly #verifier: Verifier | undefined;
  #started: StartedCall | undefined;

  /** The peer expires `maxAgeMs` from now: at most 300,000, and 30,000 by default. */
  constructor(trust: Trust, options: { maxAgeMs?: number | undefined } = {}) {
    [this.#verifier, this.#started] = startingCall(() => {
      checkOptions(options, ["maxAgeMs"]);
      const { fields, verifier } = trustParts(trust);
      return [verifier, native.handshake(fields, millisOrDefault(options.maxAgeMs))] as const;
    });
    this.path = (this.#started.step as Extract<CallStep, { kind: "Http" }>).request.url;
  }

  /** Appraises the reply to that GET. */
  async finish(status: number, raw: BytesLike, options: CancelOptions = {}): Promise<Peer> {
    const reply = startingCall(() => {
      checkOptions(options, CANCEL_OPTIONS);
      return { status, body: bytes("the reply", raw) };
    });
    const carrier = { exchange: async () => reply };
    const host = { carrier, verifier: this.#verifier, ...hostParts(options) };
    return peerFrom((await complete<"Peer">({ start: () => this.#take(), host })).peer);
  }

  #take(): StartedCall {
    const started = this.#started;
    this.#started = undefined;
    if (!started) throw new NotSent("already_used", "the handshake has already ended");
    return started;
  }
}
