// How Node's carrier finds and reaches a host. A stand-in answers every look-up.

import assert from "node:assert/strict";
import dns from "node:dns";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, it } from "node:test";
import { Client, Identity, SigningKey, Trust } from "ca2a-response";
import { invalidInput, notSent } from "./support/fixtures.js";
import { launchPeer, listen } from "./support/peer.js";
import { clientAt, sealedCallee } from "./support/sealed.js";

const peer = await launchPeer();
after(peer.close);

const identity = new Identity(peer.chain, SigningKey.parse(peer.holder_pem));
const client = (url, options) =>
  new Client(url, identity, { trust: Trust.unattested(), ...options });

it("tries each address of a host, and says why none answered", async (t) => {
  const { listener } = sealedCallee(() => {});
  const first = await listen(listener);
  t.after(first.close);
  const { port } = first.server.address();
  const second = createServer((request, response) => {
    response.setHeader("Connection", "close");
    listener(request, response);
  });
  t.after(() => second.close());
  await once(second.listen(port, "127.0.0.2"), "listening");
  const addresses = ["127.0.0.1", "127.0.0.2"].map((address) => ({ address, family: 4 }));
  t.mock.method(dns, "lookup", (_host, _options, done) => setImmediate(done, null, addresses));
  const send = () => clientAt(`http://agent.invalid:${port}`).sendTask("read");
  first.close();
  assert.equal((await send()).outcome, "accepted");
  second.close();
  await notSent(send, "connection_failed", /refused/);
});

it("says whose name was not found", async (t) => {
  t.mock.method(dns, "lookup", (_host, _options, done) => done({ code: "ENOTFOUND" }));
  const connect = (options) => () => client("http://agent.invalid", options).connect();
  await notSent(connect(), "connection_failed", /peer's host name was not found/);
  const proxy = "http://proxy.invalid";
  await notSent(connect({ proxy }), "connection_failed", /proxy's host name was not found/);
});

it("refuses at once a host that other runtimes refuse", async () => {
  for (const url of ["http://[nonsense]", "http://1.2.3.256", "http://ä..b", "http://a%2Cb"]) {
    await invalidInput(() => client(url), "invalid_url", /host/);
  }
  const proxy = "http://me:12#secret@127.0.0.1";
  await invalidInput(() => client(peer.reference_url, { proxy }), "invalid_url", /percent-encoded/);
});
