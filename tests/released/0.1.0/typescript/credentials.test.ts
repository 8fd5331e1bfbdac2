// Keys, chains and identities.

import assert from "node:assert/strict";
import type { webcrypto } from "node:crypto";
import { it } from "node:test";
import {
  Chain,
  type ChainLike,
  ChannelKey,
  Client,
  type Credential,
  type Delegation,
  Identity,
  type Signer,
  SigningKey,
  webCryptoSigner,
} from "ca2a-response";
import {
  type Bytes,
  chain,
  env,
  holder,
  notSent,
  pinned,
  root,
  same,
  untyped,
  utf8,
} from "./support.js";

const call = (as: Identity) => new Client(env("AGENT_URL"), as, { trust: pinned }).sendTask("read");

it("writes and reads both kinds of key", async () => {
  for (const Key of [SigningKey, ChannelKey]) {
    const key = Key.generate();
    const [secret, pem]: [Bytes, string] = [key.toBytes(), key.toPem()];
    const copies = [
      Key.fromBytes(secret),
      Key.fromBytes(secret.buffer),
      Key.parse(pem),
      Key.parse(utf8(pem)),
      Key.parse(Buffer.from(secret).toString("hex")),
    ];
    assert.match(key.publicKey, /^[0-9a-f]{64}$/);
    for (const copy of copies) same<string>(copy.publicKey, key.publicKey);

    await notSent("invalid_key", () => Key.fromBytes(new Uint8Array(31)));
    await notSent("invalid_key", () => Key.fromBytes(untyped("text")));
    await notSent("invalid_key", () => Key.parse("not a key"));
    await notSent("invalid_key", () => Key.parse(untyped(7)));
  }
});

it("issues and extends a chain", async () => {
  const delegate = SigningKey.generate();
  const terms: Delegation = {
    subject: holder.publicKey,
    scope: new Set(["write", "read"]),
    credentialId: "first",
    notBefore: 1,
    notAfter: 4_000_000_000,
  };
  const first: Chain = await Chain.issue(root, terms);
  const { signature, ...fields } = first.leaf;
  assert.match(signature, /^[0-9a-f]{128}$/);
  same<Omit<Credential, "signature">>(fields, {
    credential_id: "first",
    issuer: root.publicKey,
    subject: holder.publicKey,
    scope: ["read", "write"],
    depth: 0,
    parent_id: null,
    not_before: 1,
    not_after: 4_000_000_000,
  });

  const hop = { ...terms, subject: delegate.publicKey, scope: ["read"], credentialId: undefined };
  const second: Chain = await first.extend(holder, hop);
  same<readonly Credential[]>(second.credentials, [first.leaf, second.leaf]);
  same<[number, string | null]>([second.leaf.depth, second.leaf.parent_id], [1, "first"]);
  same((await call(new Identity(second, delegate))).outcome, "accepted");

  await notSent("invalid_key", () => Chain.issue(root, { ...terms, subject: "00" }));
  await notSent("invalid_input", () => Chain.issue(root, { ...terms, scope: untyped("read") }));
  await notSent("invalid_input", () => Chain.issue(root, { ...terms, notAfter: 1.5 }));
  await notSent("invalid_chain", () => first.extend(holder, { ...hop, scope: ["more"] }));
});

it("reads a chain in each of its forms", async () => {
  const parsed: ChainLike[] = [chain, chain.toJSON(), { chain: chain.credentials }];
  for (const form of [...parsed, chain.toJson(), utf8(chain.toJson()), JSON.stringify(chain)]) {
    same<string>(Chain.fromJson(form).toJson(), chain.toJson());
  }
  for (const form of parsed) same<Credential>(new Identity(form, holder).chain.leaf, chain.leaf);
  await notSent("invalid_chain", () => Chain.fromJson("[]"));
  await notSent("key_mismatch", () => new Identity(chain, root));
  await notSent("invalid_key", () => new Identity(chain, untyped({})));
});

it("signs with the application's signer", async () => {
  const signing = (sign: Signer["sign"]): Signer => ({ publicKey: holder.publicKey, sign });
  const callWith = (sign: Signer["sign"]) => call(new Identity(chain, signing(sign)));
  same((await callWith((message) => holder.sign(message))).outcome, "accepted");
  same((await callWith(async (message) => holder.sign(message).buffer)).outcome, "accepted");

  const cause = new Error("locked");
  const locked = () => Promise.reject(cause);
  same((await notSent("signer_failed", () => callWith(locked))).cause, cause);
  await notSent("signer_failed", () => callWith(() => new Uint8Array(64)));
  await notSent("signer_failed", () => callWith(() => untyped("a signature")));
  const hop = { subject: root.publicKey, scope: ["read"] };
  same((await notSent("signer_failed", () => chain.extend(signing(locked), hop))).cause, cause);
  await notSent("signer_failed", () =>
    chain.extend(
      signing(() => untyped(7)),
      hop,
    ),
  );
});

it("signs with WebCrypto", async () => {
  const pair = await crypto.subtle.generateKey("Ed25519", false, ["sign", "verify"]);
  const signer: Signer = await webCryptoSigner(pair as webcrypto.CryptoKeyPair);
  const issued = await Chain.issue(root, { subject: signer.publicKey, scope: ["read"] });
  same((await call(new Identity(issued, signer))).outcome, "accepted");
  await notSent("invalid_key", () => webCryptoSigner(untyped({})));
});
