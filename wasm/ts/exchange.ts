/** The caller's half of the exchange, for a transport of your own. */

import { bridged, errorFrom, InvalidJson, startingCall } from "./errors.js";
import type { PeerFields, PeerHandle, PendingFields } from "./generated/base.js";
import {
  type BytesLike,
  bytes,
  checkOptions,
  invalid,
  json,
  LONE_SURROGATE,
  millisOrDefault,
  text,
  view,
} from "./input.js";
import { INTERNAL, internalOnly } from "./internal.js";
import { type JsonValue, MAX_MESSAGE_BYTES, utf8 } from "./json.js";
import { native } from "./native.js";
import { Accepted, type Assurance, type CallError } from "./outcome.js";

/** The canonical form of the JSON text of any value, or `InvalidJson`. */
export function canonicalize(raw: string | BytesLike): Uint8Array<ArrayBuffer> {
  const source =
    typeof raw === "string" ? boundedUtf8(raw) : bytes("the JSON text, unless a string,", raw);
  return bridged(() => native.canonicalize(source));
}

/** Stops one character past the size limit, which is enough for the core to refuse it. */
function boundedUtf8(source: string): Uint8Array {
  if (source.length <= MAX_MESSAGE_BYTES && LONE_SURROGATE.test(source)) {
    throw new InvalidJson("lone_surrogate", "the JSON text has a lone surrogate", "$");
  }
  return utf8(source.slice(0, MAX_MESSAGE_BYTES + 1));
}

/** @internal */
export let peerFrom: (fields: PeerFields) => Peer;
/** @internal */
export let peerHandleOf: (peer: unknown) => PeerHandle;

/** A channel key that passed the trust policy. Holding one is proof that the check ran. */
export class Peer {
  /** The key that replies must come from, in hex. */
  readonly publicKey: string;
  /** The key that signs its receipts, in hex, if it offers sealed calls. */
  readonly signer: string | null;
  readonly assurance: Assurance;
  /** The verified measurement, with `hardware` assurance. */
  readonly measurement: string | null;
  readonly #handle: PeerHandle;

  private constructor(token: symbol, fields: PeerFields) {
    internalOnly(token);
    this.publicKey = fields.public_key;
    this.signer = fields.signer ?? null;
    this.assurance = fields.assurance;
    this.measurement = fields.measurement ?? null;
    this.#handle = fields.handle;
    Object.freeze(this);
  }

  static {
    peerFrom = (fields) => new Peer(INTERNAL, fields);
    peerHandleOf = (peer) => {
      if (peer instanceof Peer) return peer.#handle;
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

/** @internal */
export let pendingFrom: (fields: PendingFields) => PendingResponse;

/**
 * The ability to accept one reply to one request, until a deadline. It cannot be copied.
 *
 * POST `requestBytes` to `/ca2a/task/authenticated` as `application/json`, and follow no redirect.
 * Node's `fetch` sends a POST again after a 421, so use it only where that cannot matter.
 */
export class PendingResponse {
  /** The digest that the reply must name, in hex. */
  readonly requestSha256: string;
  readonly #fields: PendingFields;

  /** `message` is an object, or the bytes of its JSON. */
  constructor(peer: Peer, message: object | BytesLike, options: PendingOptions = {}) {
    if ((peer as unknown) === INTERNAL) {
      // From `pendingFrom`: the core has made it already.
      this.#fields = message as PendingFields;
    } else {
      this.#fields = startingCall(() => {
        checkOptions(options, ["timeoutMs"]);
        const [handle, messageJson] = [peerHandleOf(peer), json("the message", message)];
        return native.newPending(handle, messageJson, millisOrDefault(options.timeoutMs));
      });
    }
    this.requestSha256 = this.#fields.request_sha256;
  }

  static {
    pendingFrom = (fields) => new PendingResponse(INTERNAL as never, fields);
  }

  /** What to POST, once. */
  get requestBytes(): Uint8Array<ArrayBuffer> {
    return this.#fields.request_bytes;
  }

  /**
   * Judges a whole reply, or throws a {@link CallError}. Even a failure uses this object up.
   *
   * If `raw` is not bytes, it throws a `TypeError` whose `cause` is the outcome.
   */
  verify<Data = JsonValue>(status: number, raw: BytesLike): Accepted<Data> {
    const { state } = this.#fields;
    const reply = view(raw);
    if (!reply) {
      const sentence = "the reply must be a Uint8Array or an ArrayBuffer";
      throw new TypeError(sentence, { cause: errorFrom(native.rejectReply(state, sentence)) });
    }
    const accepted = bridged(() => native.verify(state, status, reply));
    return new Accepted(INTERNAL, accepted);
  }

  /** Gives up on the reply, and returns the outcome: `lost`, unless you know that nothing left. */
  abandon(options: { nothingSent?: boolean | undefined } = {}): CallError {
    const interruption = { fault: undefined, maybe_sent: options?.nothingSent !== true };
    return errorFrom(native.abandon(this.#fields.state, interruption)) as CallError;
  }
}
