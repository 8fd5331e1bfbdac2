// The encapsulation against ohttp-ts, another implementation of Chunked Oblivious HTTP, on
// another implementation of X-Wing.

import assert from "node:assert/strict";
import { createHash, createHmac, hkdfSync, randomBytes } from "node:crypto";
import { it } from "node:test";
import { ed25519, x25519 } from "@noble/curves/ed25519.js";
import * as noble from "@panva/hpke-noble";
import { Sealed } from "ca2a-response/callee";
import canonicalize from "canonicalize";
import { CipherSuite } from "hpke";
import * as ohttp from "ohttp-ts";
import { agentKey, chain, holder, offerFor } from "./support/fixtures.js";
import { listen } from "./support/peer.js";
import { clientAt, sealedCallee } from "./support/sealed.js";

const CONTENT_TYPE = "application/vnd.ca2a-response.sealed";
const [PATH, LABEL] = ["/ca2a-response/sealed/v2", "ca2a-response/sealed/v2 "];
const SUITE = new CipherSuite(
  noble.KEM_MLKEM768_X25519,
  noble.KDF_HKDF_SHA256,
  noble.AEAD_ChaCha20Poly1305,
);
const OPTIONS = {
  requestLabel: `${LABEL}request`,
  responseLabel: `${LABEL}response`,
  responseCrypto: { kdf: noble.KDF_HKDF_SHA256, aead: noble.AEAD_ChaCha20Poly1305 },
};
const [HEAD, PROOF, DATA, VERDICT] = [1, 2, 3, 5];
const REPLY_NONCE_BYTES = 32;

// Each takes several chunks.
const [payload, output] = [randomBytes(40_000), randomBytes(70_000)];

const sha256 = (...parts) => createHash("sha256").update(Buffer.concat(parts)).digest();
const proofText = (digest) => Buffer.concat([Buffer.from(`${LABEL}holder\0`), digest]);
const [toHex, fromHex] = [
  (bytes) => Buffer.from(bytes).toString("hex"),
  (hex) => Buffer.from(hex, "hex"),
];

function macOf(terms, sharedSecret, callerKey, channelKey) {
  const salt = Buffer.concat([callerKey, channelKey]);
  const key = Buffer.from(hkdfSync("sha256", sharedSecret, salt, `${LABEL}terms`, 32));
  return createHmac("sha256", key).update(canonicalize(terms)).digest("hex");
}

function record(type, content) {
  const header = Buffer.of(type, 0, 0, 0, 0);
  header.writeUInt32BE(content.length, 1);
  return Buffer.concat([header, content]);
}

function recordsOf(plaintext) {
  const records = [];
  for (let at = 0; at < plaintext.length; ) {
    const type = plaintext[at++];
    if (type === 0) continue;
    const end = at + 4 + plaintext.readUInt32BE(at);
    records.push({ type, content: plaintext.subarray(at + 4, end) });
    at = end;
  }
  return records;
}

async function sealChunks(context, records) {
  const [plaintext, size, chunks] = [Buffer.concat(records), ohttp.Limits.MAX_CHUNK_SIZE, []];
  for (let at = 0; at < plaintext.length; at += size) {
    chunks.push(
      ohttp.frameChunk(await context.sealChunk(plaintext.subarray(at, at + size)), false),
    );
  }
  chunks.push(ohttp.frameChunk(await context.sealFinalChunk(new Uint8Array()), true));
  return Buffer.concat(chunks);
}

async function openChunks(context, bytes) {
  const plaintexts = [];
  for (let at = 0; ; ) {
    const chunk = ohttp.parseFramedChunk(bytes.subarray(at), { endOfStream: true });
    if (chunk.isFinal) {
      assert.equal((await context.openFinalChunk(chunk.ciphertext)).length, 0);
      return recordsOf(Buffer.concat(plaintexts));
    }
    plaintexts.push(await context.openChunk(chunk.ciphertext));
    at += chunk.bytesConsumed;
  }
}

it("serves the client of ohttp-ts", async (t) => {
  const callee = sealedCallee((task) => new Sealed([task.payload, output]));
  const { url, close } = await listen(callee.listener);
  t.after(close);
  const own = x25519.keygen();
  const nonce = `sealed2.${toHex(own.publicKey)}`;
  const offer = await (await fetch(`${url}/.well-known/ca2a/channel?nonce=${nonce}`)).json();
  const { terms, mac } = offer.ca2a_response_sealed_v2;
  const channelKey = fromHex(offer.channel_public_key);
  const sharedSecret = x25519.getSharedSecret(own.secretKey, channelKey);
  assert.equal(mac, macOf(terms, sharedSecret, own.publicKey, channelKey));

  const publicKey = new Uint8Array(Buffer.from(terms.prekey, "base64url"));
  const symmetricAlgorithms = [{ kdfId: SUITE.KDF.id, aeadId: SUITE.AEAD.id }];
  const config = { keyId: terms.key_id, kemId: SUITE.KEM.id, publicKey, symmetricAlgorithms };
  const context = await new ohttp.ChunkedOHTTPClient(SUITE, config, OPTIONS).createRequestContext();

  const head = Buffer.from(
    canonicalize({
      callee: offer.channel_public_key,
      signer: terms.signer,
      session: toHex(sha256(publicKey, context.header)),
      challenge: terms.challenge,
      delegation_chain: chain.credentials,
      requested_capability: "read",
      record_id: "r",
      parent_record_hash: null,
      caller_offer: null,
      grant: null,
      parent_request_sha256: null,
      receipt: null,
    }),
  );
  const digest = sha256(head);
  const proof = ed25519.sign(proofText(digest), holder.toBytes());
  const records = [record(HEAD, head), record(PROOF, proof), record(DATA, payload)];
  const response = await fetch(url + PATH, {
    method: "POST",
    headers: { "Content-Type": CONTENT_TYPE },
    body: Buffer.concat([context.header, await sealChunks(context, records)]),
  });

  const body = new Uint8Array(await response.arrayBuffer());
  const opener = await context.createResponseContext(body.subarray(0, REPLY_NONCE_BYTES));
  const reply = await openChunks(opener, body.subarray(REPLY_NONCE_BYTES));
  const verdict = reply.pop();
  const { request_sha256, status } = JSON.parse(verdict.content);
  assert.deepEqual([verdict.type, status, request_sha256], [VERDICT, 200, toHex(digest)]);
  assert.deepEqual(reply, [
    { type: DATA, content: payload },
    { type: DATA, content: output },
  ]);
});

it("calls the server of ohttp-ts", async (t) => {
  const config = await ohttp.KeyConfig.generate(SUITE, 7);
  const terms = {
    challenge: "challenge",
    valid_for: 300,
    prekey: Buffer.from(config.publicKey).toString("base64url"),
    key_id: config.keyId,
    max_payload_bytes: payload.length,
    signer: toHex(ed25519.keygen().publicKey),
    receipts: false,
    signer_offer: null,
  };
  const server = new ohttp.ChunkedOHTTPServer([config], OPTIONS);
  let received;
  const { url, close } = await listen(async (request, response) => {
    if (request.method === "GET") {
      const offer = JSON.parse(Buffer.from(offerFor(request.url)));
      const callerKey = fromHex(offer.attestation.nonce.replace("sealed2.", ""));
      const sharedSecret = x25519.getSharedSecret(agentKey.toBytes(), callerKey);
      const mac = macOf(terms, sharedSecret, callerKey, fromHex(agentKey.publicKey));
      return response.end(JSON.stringify({ ...offer, ca2a_response_sealed_v2: { terms, mac } }));
    }
    const body = new Uint8Array(Buffer.concat(await request.toArray()));
    const context = await server.createRequestContext(body);
    const records = await openChunks(context, body.subarray(context.bytesConsumed));
    const digest = sha256(records[0].content);
    const session = sha256(config.publicKey, body.subarray(0, context.bytesConsumed));
    received = { records, digest, session };

    const verdict = {
      request_sha256: toHex(digest),
      status: 200,
      body: { accepted: true },
      receipt: null,
    };
    const reply = [record(DATA, output), record(VERDICT, Buffer.from(canonicalize(verdict)))];
    const sealer = await context.createResponseContext();
    response.writeHead(200, { "Content-Type": CONTENT_TYPE });
    response.end(Buffer.concat([sealer.responseNonce, await sealChunks(sealer, reply)]));
  });
  t.after(close);

  const reply = await clientAt(url).sendSealedTask("read", { payload });
  assert.deepEqual(reply.output, new Uint8Array(output));
  const [head, proof, data] = received.records;
  assert.deepEqual([head.type, proof.type, data], [HEAD, PROOF, { type: DATA, content: payload }]);
  const { callee, signer, session } = JSON.parse(head.content);
  assert.deepEqual(
    [callee, signer, session],
    [agentKey.publicKey, terms.signer, toHex(received.session)],
  );
  const subject = fromHex(holder.publicKey);
  assert.ok(ed25519.verify(proof.content, proofText(received.digest), subject));
});
