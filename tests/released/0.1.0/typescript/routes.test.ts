// A callee as HTTP sees it.

import { it } from "node:test";
import { type Callee, type JsonObject, Trust } from "ca2a-response/callee";
import { agent, listen } from "./hosting.js";
import { client, env, http, parse, same, utf8 } from "./support.js";

const HANDSHAKE = "/.well-known/ca2a/channel";
const TASK = "/ca2a/task/authenticated";
const LEGACY_TASK = "/ca2a/task";

const ask = (callee: Callee, path: string, init?: RequestInit): Promise<Response> =>
  callee.fetch(new Request(env("CLOSED_URL") + path, init));

it("serves its three routes under its base path", async (t) => {
  const callee = agent({ basePath: "/agent", legacy: true });
  const url = await listen(t, callee);
  const offer = await http(`${url}/agent${HANDSHAKE}?nonce=n`);
  same([offer.status, parse(offer.body).channel_public_key], [200, callee.publicKey]);
  same((await http(`${url}${HANDSHAKE}?nonce=n`)).status, 404);

  const caller = client({ trust: Trust.unattested() }, `${url}/agent`);
  same((await caller.sendTask("read")).body.accepted, true);
  same((await caller.sendLegacyTask("read")).unverifiedBody.accepted, true);
});

it("answers what it cannot serve with an unsigned error", async () => {
  const post = { method: "POST", body: utf8("{}") };
  const cases = [
    [HANDSHAKE, {}, 400, "BAD_REQUEST"],
    [`${HANDSHAKE}?nonce=n`, post, 404, "NOT_FOUND"],
    [TASK, post, 400, "RESPONSE_AUTHENTICATION_FAILED"],
    [TASK, {}, 404, "NOT_FOUND"],
    [LEGACY_TASK, post, 404, "NOT_FOUND"],
    ["/", {}, 404, "NOT_FOUND"],
  ] as const;
  for (const [path, init, status, code] of cases) {
    const response = await ask(agent(), path, init);
    const { error } = (await response.json()) as { error: JsonObject };
    same<unknown>([path, response.status, error.code], [path, status, code]);
    same(response.headers.get("content-type"), "application/json");
    same(response.headers.get("cache-control"), "no-store");
  }
});

it("gives up on a body that never ends", async () => {
  const init = { method: "POST", body: new ReadableStream(), duplex: "half" };
  same((await ask(agent({ readTimeoutMs: 1 }), TASK, init)).status, 400);
});

it("answers a preflight, and allows the listed origins alone", async () => {
  const page = "https://page.example";
  const cases = [
    [[page], page],
    [["*"], "*"],
    [["https://other.example"], null],
    [undefined, null],
  ] as const;
  for (const [corsOrigins, allowed] of cases) {
    for (const path of [HANDSHAKE, TASK, LEGACY_TASK]) {
      const init = { method: "OPTIONS", headers: { origin: page } };
      const { status, headers } = await ask(agent({ corsOrigins }), path, init);
      same([status, headers.get("access-control-allow-origin")], [204, allowed]);
    }
  }
});
