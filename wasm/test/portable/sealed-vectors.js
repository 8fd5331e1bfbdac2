// The sealed vectors, in any runtime.

import { fromHex, join, same, sameBytes, sameOutcome, sorted } from "./vectors.js";

/** A transport that answers as the case says, and keeps what was posted. */
function transportFor(file, { handshake, reply }, posts) {
  const offer = ({ url }) => {
    const text = file.handshakes[handshake].replace(
      "$NONCE",
      new URL(url).searchParams.get("nonce"),
    );
    return { status: 200, body: new TextEncoder().encode(text) };
  };
  const stream = ({ body }) => {
    posts.push(body);
    return { status: reply.status, contentType: reply.content_type, body: [join(reply.raw)] };
  };
  return Object.assign(offer, { stream });
}

async function stream(client, capability, options, items) {
  const reply = client.streamSealedTask(capability, options);
  for await (const item of reply) items.push(item);
  return { result: reply.accepted, receipt: reply.receipt };
}

async function plain(client, capability, options, items) {
  const reply = await client.sendSealedTask(capability, options);
  for (const item of reply.items) items.push(item);
  return { result: reply, receipt: reply.receipt };
}

async function check(lib, file, vector, kind, call) {
  const request = file.requests[vector.request];
  const [posts, items] = [[], []];
  const identity = new lib.Identity(
    file.chain,
    lib.SigningKey.fromBytes(fromHex(file.holder_seed)),
  );
  const client = new lib.Client("http://agent.invalid", identity, {
    trust: vector.policy ? lib.Trust.fromPolicy(vector.policy) : lib.Trust.unattested(),
    transport: transportFor(file, vector, posts),
  });
  const options = lib.danger.withSealedSecrets(
    {
      payload: request.payload && join(request.payload),
      recordId: request.record_id,
      parentRecordHash: request.parent_record_hash,
      attester: request.attest_caller ? lib.Evidence.softwareOnly : undefined,
      receipt: request.receipt,
      timeoutMs: vector.timeout_ms,
      maxOutputBytes: vector.max_output_bytes,
    },
    { handshakeSecret: fromHex(file.handshake_secret), keySeed: fromHex(file.key_seed) },
  );
  const failed = (error) => ({ result: error, receipt: error.receipt });
  const { result, receipt } = await call(client, request.capability, options, items).catch(failed);

  sameOutcome(result, vector[kind], request.request_sha256);
  same(
    "the receipt",
    sorted(receipt ? JSON.parse(receipt.toJson()) : null),
    sorted(vector.receipt),
  );
  same("the number of POSTs", posts.length, vector.reply ? 1 : 0);
  if (vector.reply) sameBytes("the request", posts[0], request.request_bytes);
  const released = kind === "stream" || result.outcome === "accepted" ? vector.items : [];
  same("the number of items", items.length, released.length);
  for (const [at, parts] of released.entries()) sameBytes(`item ${at}`, items[at], parts);
}

/** Maps each case's ID to `null`, or to what went wrong. */
export async function sealedVectors(lib, file) {
  const results = {};
  for (const vector of file.cases) {
    results[vector.id] = null;
    for (const [kind, call] of Object.entries({ stream, plain })) {
      await check(lib, file, vector, kind, call).catch((error) => {
        results[vector.id] = `${vector.id} (${kind}): ${error}`;
      });
    }
  }
  return results;
}
