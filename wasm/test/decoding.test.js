// An app that compresses though `sealedFetch` asked it not to.

import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { brotliCompressSync, constants, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import { chain, holder, utf8 } from "./support/fixtures.js";
import { endlessBody, gateway } from "./support/gateway.js";
import { listen } from "./support/peer.js";
import { audit, gatewayFor } from "./support/receipts.js";
import { RUNTIMES } from "./support/runtimes.js";

const TEXT = "é, and more";
const GZIPPED = gzipSync(TEXT);

async function* thenBroken() {
  yield GZIPPED;
  throw new Error("secret");
}

const BOMB = gzipSync(new Uint8Array(65 << 20));
// Deflate blocks that hold nothing, so only the layer around them is large.
const HOLLOW = gzipSync(Buffer.alloc(65 << 20, Uint8Array.of(0, 0, 0, 0xff, 0xff)));
const BODIES = {
  gzip: ["GZIP", () => GZIPPED],
  deflate: ["deflate", () => deflateSync(TEXT)],
  raw: ["deflate", () => deflateRawSync(TEXT)],
  twice: ["deflate, x-gzip", () => gzipSync(deflateSync(TEXT))],
  dripped: ["gzip", () => ReadableStream.from(Array.from(GZIPPED, (byte) => Uint8Array.of(byte)))],
  misnamed: ["utf-8", () => TEXT],
  empty: ["gzip", () => ""],
  cut: ["gzip", () => GZIPPED.subarray(0, -4)],
  plain: ["gzip", () => TEXT],
  denied: ["gzip", () => ReadableStream.from(thenBroken())],
  bomb: ["gzip", () => BOMB],
};

const encodedAs = (coding, body) => new Response(body, { headers: { "content-encoding": coding } });

function app(request) {
  const [coding, body] = BODIES[new URL(request.url).pathname.slice(1)];
  return encodedAs(coding, body());
}

const agent = gateway({ fetch: app }, { corsOrigins: ["*"], onError: () => {} });
const { url, close } = await listen(agent.listener);
after(close);
const plan = { url, channel_key: agent.publicKey, chain: chain.toJson(), key: holder.toPem() };

for (const [name, start] of Object.entries(RUNTIMES)) {
  describe(name, () => {
    let runtime;
    before(async () => {
      runtime = await start("base", {});
    });
    after(() => runtime?.close());
    const read = (...paths) => runtime.run("sealedFetch", { name: "texts", paths, ...plan });

    it("decodes what fetch decodes", async () => {
      const texts = await read("gzip", "deflate", "raw", "twice", "dripped", "misnamed", "empty");
      assert.deepEqual(texts, [...Array(6).fill(TEXT), ""]);
    });

    it("fails a body that is not whole, or grows too much", async () => {
      assert.deepEqual(await read("cut", "plain", "denied", "bomb"), [
        "unauthenticated malformed_body",
        "unauthenticated malformed_body",
        "denied HANDLER_FAILED",
        "unauthenticated too_large",
      ]);
    });
  });
}

const siteOf = (coding, body) => gatewayFor({ fetch: () => encodedAs(coding, body) });

it("decodes brotli on Node, and has a receipt for the bytes as they were sent", async () => {
  const output = brotliCompressSync(TEXT);
  const { client, trust } = siteOf("br", output);
  const response = await client.sealedFetch("read", { receipt: true })("/");
  assert.equal(await response.text(), TEXT);
  assert.deepEqual((await audit(response.receipt, trust, { output })).checked, ["output"]);
});

it("hands each event over as it comes, and hangs up when the reader leaves", async () => {
  const event = gzipSync(TEXT, { finishFlush: constants.Z_SYNC_FLUSH });
  let cancel;
  const closed = new Promise((resolve) => {
    cancel = resolve;
  });
  const body = new ReadableStream({ start: (it) => it.enqueue(event), cancel });
  const response = await siteOf("gzip", body).client.sealedFetch("read")("/");
  for await (const piece of response.body) {
    assert.deepEqual(piece, utf8(TEXT));
    break;
  }
  await closed;
});

it("hangs up on a body that it cannot decode", async () => {
  const endless = endlessBody(utf8(TEXT));
  const response = await siteOf("gzip", endless.stream).client.sealedFetch("read")("/");
  await assert.rejects(response.text(), { reason: "malformed_body" });
  await endless.closed;
});

it("bounds each layer of an encoding, and not only the last", async () => {
  const response = await siteOf("deflate, gzip", HOLLOW).client.sealedFetch("read")("/");
  await assert.rejects(response.text(), { reason: "too_large" });
});
