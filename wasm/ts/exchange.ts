/** The caller's half of the exchange, for a transport of your own. */

import { bridged, errorFrom, InvalidJson } from "./errors.js";
import {
  type BytesLike,
  bytes,
  checkOptions,
  invalid,
  json,
  LONE_SURROGATE,
  millis,
  number,
  text,
  view,
} from "./input.js";
import { MAX_MESSAGE_BYTES, utf8 } from "./json.js";
import { Accepted, type Assurance, type CallError } from "./outcome.js";
import type * as Records from "./records.js";
import { INTERNAL, internalOnly, native } from "./runtime.js";

/** The canonical form of the JSON text of any value, or `InvalidJson`. */
export function canonicalize(raw: string | BytesLike): Uint8Array<ArrayBuffer> {
  const source =
    typeof raw === "string" ? utf8ForTheCore(raw) : bytes("the JSON text, unless a string,", raw);
  return bridged(() => native.canonicalize(source));
}

/** Stops one character past the size limit, which is enough for the core to refuse it. */
function utf8ForTheCore(source: string): Uint8Array {
  if (source.length <= MAX_MESSAGE_BYTES && LONE_SURROGATE.test(source)) {
    throw new InvalidJson("lone_surrogate", "the JSON text has a lone surrogate", "$");
  }
  return utf8(source.slice(0, MAX_MESSAGE_BYTES + 1));
}

export let peerFrom: (record: Records.Peer) => Peer;
export let stateOf: (peer: unknown) => Uint8Array;

/** A channel key that passed the trust policy. Holding one is proof that the check ran. */
export class Peer {
  /** The key that replies must come from, in hex. */
  readonly publicKey: string;
  readonly assurance: Assurance;
  /** The verified measurement, with `hardware` assurance. */
  readonly measurement: string | null;
  readonly #state: Uint8Array;

  private constructor(token: symbol, record: Records.Peer) {
    internalOnly(token);
    this.publicKey = record.publicKey;
    this.assurance = record.assurance;
    this.measurement = record.measurement ?? null;
    this.#state = record.state;
    Object.freeze(this);
  }

  static {
    peerFrom = (record) => new Peer(INTERNAL, record);
    stateOf = (peer) => {
      if (peer instanceof Peer) return peer.#state;
      throw invalid("the peer must be a Peer, from a handshake or Peer.unattested");
    };
  }

  /** A key from anywhere, with assurance `none`. It serves for a {@link PendingResponse} alone. */
  static unattested(publicKey: string): Peer {
    const key = text("the public key", publicKey, "invalid_key");
    return peerFrom(bridged(() => native.unattestedPeer(key)));
  }
}

export interface PendingOptions {
  /** More than 0 and at most 300,000; 30,000 by default. */
  timeoutMs?: number | undefined;
}

export let pendingFrom: (record: Records.Pending) => PendingResponse;

/** The ability to accept one reply to one request, until a deadline. It cannot be copied. */
export class PendingResponse {
  /** The digest that the reply must name, in hex. */
  readonly requestSha256: string;
  readonly #record: Records.Pending;

  /** `message` is an object, or the bytes of its JSON. */
  constructor(peer: Peer, message: object | BytesLike, options: PendingOptions = {}) {
    if ((peer as unknown) === INTERNAL) {
      this.#record = message as Records.Pending;
    } else {
      checkOptions(options, ["timeoutMs"]);
      const terms = [
        stateOf(peer),
        json("the message", message),
        millis(options.timeoutMs),
      ] as const;
      this.#record = bridged(() => native.newPending(...terms));
    }
    this.requestSha256 = this.#record.requestSha256;
  }

  static {
    pendingFrom = (record) => new PendingResponse(INTERNAL as never, record);
  }

  /** What to POST, once. */
  get requestBytes(): Uint8Array<ArrayBuffer> {
    return this.#record.requestBytes;
  }

  /** Judges a whole reply, or throws a {@link CallError}. Even a failure uses this object up. */
  verify(status: number, raw: BytesLike): Accepted {
    const [state, reply] = [this.#record.state, view(raw)];
    if (!reply) {
      this.abandon();
      // Not a `NotSent`, which would say that it is safe to send the task again.
      throw new TypeError("the reply must be a Uint8Array or an ArrayBuffer");
    }
    const accepted = bridged(() => native.verify(state, number(status), reply));
    return new Accepted(INTERNAL, accepted);
  }

  /** Gives up on the reply, and returns the outcome: `lost`, unless you know that nothing left. */
  abandon(options: { nothingSent?: boolean | undefined } = {}): CallError {
    const maybeSent = options?.nothingSent !== true;
    const fault = maybeSent ? "other" : "connect";
    return errorFrom(native.abandon(this.#record.state, fault, maybeSent)) as CallError;
  }
}
