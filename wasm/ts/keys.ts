/** Ed25519 keys, which name the parties to a delegation. */

import { bridged } from "./errors.js";
import type { Bytes, KeySource, SigningKey as SecretKey } from "./generated/base.js";
import { type BytesLike, bytes, contents, invalid, text, view } from "./input.js";
import { INTERNAL, internalOnly } from "./internal.js";
import { native } from "./native.js";

/** An Ed25519 key wherever it is kept. A {@link SigningKey} is one. */
export interface Signer {
  /** 64 hex digits. */
  readonly publicKey: string;
  sign(message: Uint8Array<ArrayBuffer>): BytesLike | Promise<BytesLike>;
}

/** The seed, if the signer is a key that the core can use itself. @internal */
export let secretKeyOf: (signer: Signer) => SecretKey | undefined;

/** A secret Ed25519 key: it issues credentials, and proves that its owner holds one. */
export class SigningKey implements Signer {
  /** The key that credentials name as issuer or subject, in hex. */
  readonly publicKey: string;
  readonly #seed: SecretKey;

  private constructor(token: symbol, source: KeySource) {
    internalOnly(token);
    const key = bridged(() => native.newSigningKey(source));
    this.publicKey = key.public_key;
    this.#seed = key.state;
    Object.freeze(this);
  }

  static {
    secretKeyOf = (signer) => (#seed in signer ? signer.#seed : undefined);
  }

  static generate(): SigningKey {
    return new SigningKey(INTERNAL, { kind: "Random" });
  }

  /** The key with this 32-byte seed. */
  static fromBytes(seed: BytesLike): SigningKey {
    const secret = bytes("the seed", seed, "invalid_key");
    return new SigningKey(INTERNAL, { kind: "Secret", bytes: secret });
  }

  /** Reads the contents of a key file: PKCS#8 in PEM or DER. */
  static parse(file: string | BytesLike): SigningKey {
    const secret = contents("the key file", file, "invalid_key");
    return new SigningKey(INTERNAL, { kind: "File", contents: secret });
  }

  /** Reads the contents of a public key's file, in hex, PEM or DER, and returns the key in hex. */
  static parsePublicKey(file: string | BytesLike): string {
    const given = contents("the key file", file, "invalid_key");
    return bridged(() => native.parseVerifyingKey(given));
  }

  /** The secret seed. */
  toBytes(): Uint8Array<ArrayBuffer> {
    return this.#seed.slice();
  }

  /** The secret key as PKCS#8 PEM. */
  toPem(): string {
    return native.signingKeyPem(this.#seed);
  }

  sign(message: BytesLike): Uint8Array<ArrayBuffer> {
    const whole = view(message, Number.POSITIVE_INFINITY) ?? bytes("the message", message);
    return native.sign(this.#seed, whole);
  }
}

/** The part of a WebCrypto `CryptoKey` that every platform's types agree on. */
interface WebCryptoKey {
  readonly type: string;
  readonly algorithm: { readonly name: string };
}

/** A signer over a WebCrypto Ed25519 key pair, whose private key need not be extractable. */
export async function webCryptoSigner(pair: {
  readonly publicKey: WebCryptoKey;
  readonly privateKey: WebCryptoKey;
}): Promise<Signer> {
  const { publicKey, privateKey } = (pair ?? {}) as CryptoKeyPair;
  const isPair = privateKey?.type === "private" && privateKey.algorithm.name === "Ed25519";
  const raw = isPair && (await crypto.subtle.exportKey("raw", publicKey).catch(() => false));
  if (!raw) throw invalid("the signer needs a WebCrypto Ed25519 key pair", "invalid_key");
  const digits = Array.from(new Uint8Array(raw as ArrayBuffer), (byte) => byte.toString(16));
  return {
    publicKey: digits.map((pair) => pair.padStart(2, "0")).join(""),
    sign: (message) => crypto.subtle.sign("Ed25519", privateKey, message),
  };
}

/** Checks that `signer` is one, and returns its public key. */
export function signerKey(signer: Signer): string {
  if (typeof signer?.sign !== "function") {
    throw invalid("the signer must be a SigningKey, or have `publicKey` and `sign`", "invalid_key");
  }
  return text("the signer's public key", signer.publicKey, "invalid_key");
}

/** What is not bytes becomes an empty signature, which the core refuses. @internal */
export async function signWith(signer: Signer, message: Bytes): Promise<Bytes> {
  return view(await signer.sign(message)) ?? new Uint8Array();
}
