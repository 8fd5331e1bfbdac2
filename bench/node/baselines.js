// The caller's half as one would write it without this package. These check less than we do:
// JSON.parse takes duplicate keys and floats, and there is no deadline.

import * as node from "node:crypto";
import { x25519 } from "@noble/curves/ed25519.js";
import { hkdf } from "@noble/hashes/hkdf.js";
import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import canonicalize from "canonicalize";

const PROFILE = "ca2a-response-mac-v1";
const KEY_INFO = Buffer.from("ca2a/response-mac/v1/key");

const hex = (bytes) => Buffer.from(bytes).toString("hex");

function caller(peer, crypto) {
  return (request) => {
    const { publicKey, shared } = crypto.agree();
    const session = hex(node.randomBytes(32));
    const envelope = { profile: PROFILE, peer, recipient: hex(publicKey), session, request };
    const requestBytes = Buffer.from(canonicalize(envelope));
    const digest = crypto.sha256(requestBytes);
    const key = crypto.hkdf(shared, digest);

    const verify = (status, raw) => {
      const { mac, ...statement } = JSON.parse(new TextDecoder().decode(raw));
      const text = `ca2a/response-mac/v1/statement\0${canonicalize(statement)}`;
      const authentic =
        statement.profile === PROFILE &&
        statement.request_sha256 === hex(digest) &&
        statement.status === status &&
        node.timingSafeEqual(crypto.hmac(key, Buffer.from(text)), Buffer.from(mac, "hex"));
      if (!authentic) throw new Error("the baseline refused a good reply");
      return statement;
    };
    return { requestBytes, verify };
  };
}

export function noble(peer) {
  const peerKey = Buffer.from(peer, "hex");
  return caller(peer, {
    agree() {
      const { secretKey, publicKey } = x25519.keygen();
      return { publicKey, shared: x25519.getSharedSecret(secretKey, peerKey) };
    },
    sha256,
    hkdf: (shared, salt) => hkdf(sha256, shared, salt, KEY_INFO, 32),
    hmac: (key, bytes) => hmac(sha256, key, bytes),
  });
}

export function nodeCrypto(peer) {
  const x = Buffer.from(peer, "hex").toString("base64url");
  const peerKey = node.createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "X25519", x } });
  return caller(peer, {
    agree() {
      const { privateKey, publicKey } = node.generateKeyPairSync("x25519", {
        publicKeyEncoding: { format: "jwk" },
      });
      const shared = node.diffieHellman({ privateKey, publicKey: peerKey });
      return { publicKey: Buffer.from(publicKey.x, "base64url"), shared };
    },
    sha256: (bytes) => node.createHash("sha256").update(bytes).digest(),
    hkdf: (shared, salt) => Buffer.from(node.hkdfSync("sha256", shared, salt, KEY_INFO, 32)),
    hmac: (key, bytes) => node.createHmac("sha256", key).update(bytes).digest(),
  });
}
