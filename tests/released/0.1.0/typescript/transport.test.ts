// Node's own HTTP, and an application's.

import assert from "node:assert/strict";
import { it } from "node:test";
import {
  ConnectFailed,
  fetchTransport,
  type HttpReply,
  type HttpRequest,
  MAX_MESSAGE_BYTES,
  type Transport,
} from "ca2a-response";
import {
  client,
  env,
  forward,
  lost,
  notSent,
  same,
  unauthenticated,
  untyped,
  utf8,
} from "./support.js";

/** A call in which `answer` stands in for the agent on requests of one method. */
function answering(method: HttpRequest["method"], answer: Transport) {
  const transport: Transport = (request) => (request.method === method ? answer : forward)(request);
  return () => client({ transport }).sendTask("read");
}

it("trusts the roots that it is given, and goes through the proxy", async () => {
  for (const caRoots of [env("TLS_ROOTS"), utf8(env("TLS_ROOTS"))]) {
    same((await client({ caRoots }, env("TLS_URL")).sendTask("read")).outcome, "accepted");
  }
  await notSent("connection_failed", () => client({}, env("TLS_URL")).sendTask("read"));
  await notSent("connection_failed", () => client({}, env("CLOSED_URL")).sendTask("read"));
  for (const proxy of [env("CLOSED_URL"), new URL(env("CLOSED_URL"))]) {
    await notSent("connection_failed", () => client({ proxy }).sendTask("read"));
  }
});

it("gives a transport each request, with the client's headers", async () => {
  for (const headers of [{ authorization: "token" }, new Map([["authorization", "token"]])]) {
    const requests: HttpRequest[] = [];
    const transport: Transport = (request) => {
      requests.push(request);
      return forward(request);
    };
    await client({ headers, transport }).sendTask("read");
    const [get, post] = requests;
    assert.ok(get && post);
    assert.ok(get.url.startsWith(`${env("AGENT_URL")}/.well-known/ca2a/channel?nonce=`));
    same<string>(post.url, `${env("AGENT_URL")}/ca2a/task/authenticated`);
    same([get.method, get.body, post.method], ["GET", undefined, "POST"]);
    same(new Headers(get.headers).get("authorization"), "token");
    same(new Headers(post.headers).get("content-type"), "application/json");
    assert.ok(post.signal instanceof AbortSignal);
  }
});

it("wraps a fetch function", async () => {
  const redirects: unknown[] = [];
  const transport: Transport = fetchTransport((url: string, init: RequestInit) => {
    redirects.push(init.redirect);
    return fetch(url, init);
  });
  same((await client({ transport }).sendTask("read")).outcome, "accepted");
  same(redirects, ["manual", "manual"]);
  await notSent("invalid_input", () => fetchTransport(fetch));
  await notSent("invalid_input", () => fetchTransport(untyped("fetch")));
});

it("knows that nothing left only when the transport says so", async () => {
  const reset = () => Promise.reject(new Error("reset"));
  await notSent("connection_failed", answering("GET", reset));
  await notSent(
    "connection_failed",
    answering("POST", () => Promise.reject(new ConnectFailed())),
  );
  same((await lost("connection_lost", answering("POST", reset))).cause, undefined);
  const silent = client({ transport: () => new Promise(() => {}) });
  await notSent("timeout", () => silent.sendTask("read", { timeoutMs: 1 }));
});

it("refuses a reply that proves nothing", async () => {
  const page: HttpReply = { status: 502, body: utf8("<html>").buffer };
  await notSent(
    "handshake_failed",
    answering("GET", () => page),
  );
  await notSent(
    "invalid_offer",
    answering("GET", () => ({ status: 200, body: utf8("{}") })),
  );
  const error = await unauthenticated(
    "invalid_json",
    answering("POST", () => page),
  );
  same<number | null>(error.unverifiedStatus, 502);
  const body = new Uint8Array(MAX_MESSAGE_BYTES + 1);
  await unauthenticated(
    "too_large",
    answering("POST", () => ({ status: 200, body })),
  );
});

it("refuses a reply of the wrong type", async () => {
  for (const reply of [undefined, "reply", { status: 200 }, { status: 200, body: "{}" }]) {
    await notSent(
      "connection_failed",
      answering("GET", () => untyped(reply)),
    );
    await lost(
      "connection_lost",
      answering("POST", () => untyped(reply)),
    );
  }
  for (const status of ["200", 200.5, 65_736, undefined]) {
    const relabel: Transport = async (request) => untyped({ ...(await forward(request)), status });
    await notSent("handshake_failed", answering("GET", relabel));
    await unauthenticated("bad_status", answering("POST", relabel));
  }
});
