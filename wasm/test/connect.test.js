// How Node's carrier finds and reaches a host. A stand-in answers every look-up.

import assert from "node:assert/strict";
import dns from "node:dns";
import { Socket } from "node:net";
import { after, it } from "node:test";
import { Client, Identity, SigningKey, Trust } from "ca2a-response";
import { invalidInput, notSent } from "./support/fixtures.js";
import { launchPeer } from "./support/peer.js";

const peer = await launchPeer();
after(peer.close);

const identity = new Identity(peer.chain, SigningKey.parse(peer.holder_pem));
const client = (url, options) =>
  new Client(url, identity, { trust: Trust.unattested(), ...options });

it("waits for a slow address after the next one has refused", async (t) => {
  // Nothing listens at the second, whose refusal is what lets the first go on.
  const addresses = ["127.0.0.1", "127.0.0.2"].map((address) => ({ address, family: 4 }));
  t.mock.method(dns, "lookup", (_host, _options, done) => done(null, addresses));
  const { connect } = Socket.prototype;
  let resume;
  t.mock.method(Socket.prototype, "connect", function (...given) {
    if (given.flat()[0].host === "127.0.0.1") {
      resume = () => connect.apply(this, given);
      return this;
    }
    return connect.apply(this, given).once("error", () => setImmediate(resume));
  });
  const url = peer.reference_url.replace("127.0.0.1", "agent.invalid");
  assert.equal((await client(url).sendTask("read")).outcome, "accepted");
  assert.ok(resume, "the first address was held back");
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
