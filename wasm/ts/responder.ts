/** The callee's half of the exchange. It checks the envelope alone; a `Callee` checks the task. */

import { bridged, InvalidReply } from "./errors.js";
import type { KeySource, ReceivedFields, ChannelKey as SecretKey } from "./generated/base.js";
import { type BytesLike, bytes, contents, invalid, view } from "./input.js";
import { INTERNAL, internalOnly } from "./internal.js";
import { decode, encode, type JsonObject } from "./json.js";
import { native } from "./native.js";

/** @internal */
export let channelStateOf: (key: unknown) => SecretKey;

/** A secret X25519 key: payloads are sealed to it, and replies are authenticated with it. */
export class ChannelKey {
  /** The key that callers appraise or pin, in hex. */
  readonly publicKey: string;
  readonly #state: SecretKey;

  private constructor(token: symbol, source: KeySource) {
    internalOnly(token);
    const key = bridged(() => native.newChannelKey(source));
    this.publicKey = key.public_key;
    this.#state = key.state;
    Object.freeze(this);
  }

  static {
    channelStateOf = (key) => {
      if (key instanceof ChannelKey) return key.#state;
      throw invalid("a channel key must be a ChannelKey", "invalid_key");
    };
  }

  static generate(): ChannelKey {
    return new ChannelKey(INTERNAL, { kind: "Random" });
  }

  /** The key with this 32-byte secret. */
  static fromBytes(secret: BytesLike): ChannelKey {
    const key = bytes("the secret", secret, "invalid_key");
    return new ChannelKey(INTERNAL, { kind: "Secret", bytes: key });
  }

  /** Reads the contents of a key file: PKCS#8 in PEM or DER. */
  static parse(file: string | BytesLike): ChannelKey {
    const key = contents("the key file", file, "invalid_key");
    return new ChannelKey(INTERNAL, { kind: "File", contents: key });
  }

  /** Reads the contents of a public key's file, in hex, PEM or DER, and returns the key in hex. */
  static parsePublicKey(file: string | BytesLike): string {
    const given = contents("the key file", file, "invalid_key");
    return bridged(() => native.parseChannelPublicKey(given));
  }

  /** The key that signs the receipts of an agent with this key, in hex, for auditors to pin. */
  get signer(): string {
    return native.channelKeySigner(this.#state);
  }

  /** The secret. */
  toBytes(): Uint8Array<ArrayBuffer> {
    return native.channelKeyBytes(this.#state);
  }

  /** The secret key as PKCS#8 PEM. */
  toPem(): string {
    return native.channelKeyPem(this.#state);
  }

  /** Checks an envelope and derives the key for its reply, or throws `InvalidRequest`. */
  receive(request: BytesLike): Responder {
    const envelope = bytes("the request", request);
    const received = bridged(() => native.receive(this.#state, envelope));
    return new Responder(INTERNAL, received);
  }
}

/** What to send back, as `application/json`. It is authenticated, and anyone can read it. */
export interface Reply {
  readonly status: number;
  readonly bytes: Uint8Array<ArrayBuffer>;
}

/** The ability to answer one request. Only a reply that was made uses it up. */
export class Responder {
  /** The digest of the request, in hex. */
  readonly requestSha256: string;
  readonly #received: ReceivedFields;
  #message: JsonObject | undefined;

  /** Only {@link ChannelKey.receive} can make one. */
  constructor(token: symbol, fields: object);
  constructor(token: symbol, received: ReceivedFields) {
    internalOnly(token);
    this.requestSha256 = received.request_sha256;
    this.#received = received;
  }

  /** The message, decoded on first read. No chain, holder or replay check has run on it. */
  get unverifiedMessage(): JsonObject {
    this.#message ??= decode(this.#received.unverified_message);
    return this.#message;
  }

  /** The same, as canonical JSON. */
  get unverifiedMessageBytes(): Uint8Array<ArrayBuffer> {
    return this.#received.unverified_message;
  }

  /** `body` is an object with `accepted: true`, or the bytes of its JSON. */
  accept(body: object | BytesLike): Reply {
    const json = replyJson(body);
    return bridged(() => native.accept(this.#received.state, json));
  }

  /** `status` is from 400 to 599. `error` usually has `code`, `message` and `detail`. */
  deny(status: number, error: object | BytesLike): Reply {
    const json = replyJson(error);
    return bridged(() => native.deny(this.#received.state, status, json));
  }
}

function replyJson(value: unknown): Uint8Array {
  return (
    view(value) ??
    encode(value, (reason, flaw) => new InvalidReply(reason, `the reply's body has ${flaw}`))
  );
}
