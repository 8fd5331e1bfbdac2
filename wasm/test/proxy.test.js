// Node's proxy option.

import assert from "node:assert/strict";
import { connect } from "node:net";
import { after, it } from "node:test";
import { Client, Identity, SigningKey, Trust } from "ca2a-response";
import { notSent } from "./support/fixtures.js";
import { launchPeer, listen } from "./support/peer.js";
import { sealedCallee } from "./support/sealed.js";

const peer = await launchPeer();
const proxy = await listen();
after(peer.close);
after(proxy.close);

const tunnels = [];
proxy.server.on("connect", ({ url, headers }, socket) => {
  if (headers["proxy-authorization"] !== `Basic ${btoa("me:p@ss")}`) {
    return socket.end("HTTP/1.1 407 No\r\n\r\n");
  }
  tunnels.push(url);
  const upstream = connect(url.split(":")[1], "127.0.0.1", () => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(upstream).pipe(socket);
  });
  for (const end of [socket, upstream]) end.on("error", () => {});
});

const identity = new Identity(peer.chain, SigningKey.parse(peer.holder_pem));
const withPassword = proxy.url.replace("//", "//me:p%40ss@");
const send = (url, options) =>
  new Client(url, identity, { trust: Trust.unattested(), ...options }).sendTask("read");

it("tunnels HTTP and HTTPS", async () => {
  const opened = await fetch(`${peer.control_url}/scenarios/node-proxy/https`, { method: "POST" });
  for (const url of [peer.reference_url, (await opened.json()).client.url]) {
    const reply = await send(url, { proxy: withPassword, caRoots: peer.ca_pem });
    assert.equal(reply.outcome, "accepted");
    assert.deepEqual(tunnels.splice(0), Array(2).fill(new URL(url).host));
  }
});

it("sends nothing when the proxy refuses", async () => {
  await notSent(() => send(peer.reference_url, { proxy: proxy.url }), "connection_failed");
});

it("shares a tunnel only between clients with the same proxy and password", async (t) => {
  const { url, close } = await listen(sealedCallee(() => {}).listener);
  t.after(close);
  const connect = (proxy) =>
    new Client(url, identity, { trust: Trust.unattested(), proxy }).connect();
  await connect(undefined);
  await connect(withPassword);
  await connect(withPassword);
  assert.deepEqual(tunnels.splice(0), [new URL(url).host]);
  await notSent(() => connect(withPassword.replace("p%40ss", "wrong")), "connection_failed");
});
