// The encapsulation against ohttp-ts, another implementation of Chunked Oblivious HTTP.

import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { it } from "node:test";
import { ed25519 } from "@noble/curves/ed25519.js";
import * as noble from "@panva/hpke-noble";
import { Sealed } from "ca2a-response/callee";
import canonicalize from "canonicalize";
import { CipherSuite } from "hpke";
import * as ohttp from "ohttp-ts";
import { agentKey, chain, holder, offerFor } from "./support/fixtures.js";
import { listen } from "./support/peer.js";
import { clientAt, sealedCallee } from "./support/sealed.js";

const CONTENT_TYPE = "application/vnd.ca2a-response.sealed";
const SUITE = new CipherSuite(
  noble.KEM_DHKEM_X25519_HKDF_SHA256,
  noble.KDF_HKDF_SHA256,
  noble.AEAD_ChaCha20Poly1305,
);
const OPTIONS = {
  requestLabel: "ca2a-response/sealed/v1 request",
  responseLabel: "ca2a-response/sealed/v1 response",
  responseCrypto: { kdf: noble.KDF_HKDF_SHA256, aead: noble.AEAD_ChaCha20Poly1305 },
};
const [HEAD, PROOF, DATA, VERDICT] = [1, 2, 3, 5];
const REPLY_NONCE_BYTES = 32;

// Each takes several chunks.
const [payload, output] = [randomBytes(40_000), randomBytes(70_000)];

const sha256 = (...parts) => createHash("sha256").update(Buffer.concat(parts)).digest();
const proofText = (digest) =>
  Buffer.concat([Buffer.from("ca2a-response/sealed/v1 holder\0"), digest]);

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
  const offer = await (await fetch(`${url}/.well-known/ca2a/channel?nonce=n`)).json();
  const publicKey = Buffer.from(offer.channel_public_key, "hex");
  const symmetricAlgorithms = [{ kdfId: SUITE.KDF.id, aeadId: SUITE.AEAD.id }];
  const config = { keyId: publicKey[0], kemId: SUITE.KEM.id, publicKey, symmetricAlgorithms };
  const context = await new ohttp.ChunkedOHTTPClient(SUITE, config, OPTIONS).createRequestContext();

  const head = Buffer.from(
    canonicalize({
      challenge: offer.challenge,
      session: randomBytes(32).toString("hex"),
      delegation_chain: chain.credentials,
      requested_capability: "read",
      record_id: "r",
      parent_record_hash: null,
      payload_sha256: sha256(payload).toString("hex"),
      caller_offer: null,
      http: null,
    }),
  );
  const digest = sha256(publicKey, context.header, head);
  const proof = ed25519.sign(proofText(digest), holder.toBytes());
  const records = [record(HEAD, head), record(PROOF, proof), record(DATA, payload)];
  const response = await fetch(`${url}/ca2a-response/sealed/v1`, {
    method: "POST",
    headers: { "Content-Type": CONTENT_TYPE },
    body: Buffer.concat([context.header, await sealChunks(context, records)]),
  });

  const body = new Uint8Array(await response.arrayBuffer());
  const opener = await context.createResponseContext(body.subarray(0, REPLY_NONCE_BYTES));
  const reply = await openChunks(opener, body.subarray(REPLY_NONCE_BYTES));
  const verdict = reply.pop();
  const { request_sha256, status } = JSON.parse(verdict.content);
  assert.deepEqual([verdict.type, status, request_sha256], [VERDICT, 200, digest.toString("hex")]);
  assert.deepEqual(reply, [
    { type: DATA, content: payload },
    { type: DATA, content: output },
  ]);
});

it("calls the server of ohttp-ts", async (t) => {
  const publicKey = new Uint8Array(Buffer.from(agentKey.publicKey, "hex"));
  const config = await ohttp.KeyConfig.import(SUITE, publicKey[0], publicKey, agentKey.toBytes());
  const server = new ohttp.ChunkedOHTTPServer([config], OPTIONS);
  let received;
  const { url, close } = await listen(async (request, response) => {
    if (request.method === "GET") {
      const offer = JSON.parse(Buffer.from(offerFor(request.url)));
      const ca2a_response_sealed_v1 = { max_payload_bytes: payload.length };
      return response.end(JSON.stringify({ ...offer, ca2a_response_sealed_v1 }));
    }
    const body = new Uint8Array(Buffer.concat(await request.toArray()));
    const context = await server.createRequestContext(body);
    const records = await openChunks(context, body.subarray(context.bytesConsumed));
    const digest = sha256(publicKey, body.subarray(0, context.bytesConsumed), records[0].content);
    received = { records, digest };

    const verdict = {
      request_sha256: digest.toString("hex"),
      status: 200,
      body: { accepted: true },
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
  const subject = Buffer.from(holder.publicKey, "hex");
  assert.ok(ed25519.verify(proof.content, proofText(received.digest), subject));
});
