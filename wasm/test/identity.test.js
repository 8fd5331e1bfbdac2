// Reading and writing keys, chains and policies.

import assert from "node:assert/strict";
import { createPrivateKey, createPublicKey, generateKeyPairSync, verify } from "node:crypto";
import { it } from "node:test";
import * as lib from "ca2a-response";
import { agentKey, chain, holder, invalidInput, root, utf8 } from "./support/fixtures.js";

const { Chain, ChannelKey, Identity, SigningKey, Trust } = lib;

const asWindowsSaves = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}\r\n`;

for (const [Key, type] of [
  [SigningKey, "ed25519"],
  [ChannelKey, "x25519"],
]) {
  it(`reads and writes ${type} key files as OpenSSL does`, async () => {
    const pem = generateKeyPairSync(type).privateKey.export({ type: "pkcs8", format: "pem" });
    const { d, x } = createPrivateKey(pem).export({ format: "jwk" });
    const secret = Buffer.from(d, "base64url");
    for (const file of [pem, utf8(asWindowsSaves(pem))]) {
      const key = Key.parse(file);
      assert.equal(key.publicKey, Buffer.from(x, "base64url").toString("hex"));
      assert.deepEqual(Buffer.from(key.toBytes()), secret);
      assert.equal(key.toPem(), pem);
    }
    await invalidInput(() => Key.parse("key.pem"), "invalid_key", /PKCS#8/);
    const publicKeysFile = asWindowsSaves(Key.parse(pem).publicKey);
    await invalidInput(() => Key.parse(publicKeysFile), "invalid_key", /--import-hex/);
    await invalidInput(() => Key.fromBytes(secret.toString("hex")), "invalid_key", /Uint8Array/);
    await invalidInput(() => Key.fromBytes(secret.subarray(1)), "invalid_key", /not 31/);
  });
}

it("signs messages of any length", () => {
  const message = new Uint8Array(2 << 20).fill(1);
  assert.ok(verify(null, message, createPublicKey(holder.toPem()), holder.sign(message)));
});

it("reads a chain in each form", () => {
  const file = JSON.stringify({ chain }, null, 2);
  for (const form of [file, utf8(asWindowsSaves(file)), JSON.parse(file), chain.credentials]) {
    assert.equal(new Identity(form, holder).chain.toJson(), chain.toJson());
  }
});

it("extends a chain, within its scope", async () => {
  const to = { subject: root.publicKey, scope: new Set(["read"]), credentialId: "c", notAfter: 5 };
  const { signature, ...leaf } = (await chain.extend(holder, to)).leaf;
  assert.deepEqual(leaf, {
    credential_id: "c",
    depth: 1,
    issuer: holder.publicKey,
    not_after: 5,
    parent_id: chain.leaf.credential_id,
    scope: ["read"],
    subject: root.publicKey,
  });
  await invalidInput(
    () => chain.extend(holder, { ...to, scope: ["admin"] }),
    "invalid_chain",
    /admin/,
  );
  await invalidInput(
    () => chain.extend(holder, { ...to, scope: "read" }),
    "invalid_input",
    /array/,
  );
  await invalidInput(
    () => chain.extend(holder, { ...to, notAfter: 1.5 }),
    "invalid_input",
    /whole/,
  );
  const notAfter = Date.now() + 1000;
  await invalidInput(() => chain.extend(holder, { ...to, notAfter }), "invalid_input", /milli/);
  await invalidInput(() => chain.extend(root, to), "key_mismatch");
  const broken = { publicKey: holder.publicKey, sign: () => Promise.reject("locked") };
  assert.equal(
    (await invalidInput(() => chain.extend(broken, to), "signer_failed")).cause,
    "locked",
  );
});

it("names what is wrong with an identity or a policy", async () => {
  await invalidInput(() => new Identity(chain, root), "key_mismatch");
  await invalidInput(() => new Identity(chain, holder.toBytes()), "invalid_key");
  await invalidInput(() => new Identity([], holder), "invalid_chain");
  const error = await invalidInput(() => Chain.fromJson("{"), "invalid_json");
  assert.ok(!(error instanceof lib.CallError) && !("execution" in error));
  await invalidInput(() => Trust.pinnedKey(), "invalid_policy");
  await invalidInput(() => Trust.pinnedKey(agentKey.publicKey, "00"), "invalid_key");
  await invalidInput(() => Trust.verifier(), "invalid_input");
  await invalidInput(() => Trust.fromPolicy({ version: 1, trust: "verifier" }), "invalid_policy");
  await invalidInput(
    () => Trust.fromPolicy({ version: 1, trust: "tdx" }),
    "invalid_policy",
    /build/,
  );
  const other = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, false, [
    "sign",
  ]);
  await invalidInput(() => lib.webCryptoSigner(other), "invalid_key");
});
