// `sealedFetch`, in Node, Chromium and workerd.

import assert from "node:assert/strict";
import { once } from "node:events";
import { after, before, describe, it } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { LostReply } from "ca2a-response/callee";
import { verdictOf } from "./support/deliveries.js";
import { chain, holder, invalidInput, notSent, utf8 } from "./support/fixtures.js";
import { gateway } from "./support/gateway.js";
import { listen } from "./support/peer.js";
import { RUNTIMES } from "./support/runtimes.js";
import { clientAt, gate, sealedCallee, transportTo } from "./support/sealed.js";

/** The signal of the last request for `/held`. */
let held;

async function app(request) {
  const { pathname, search } = new URL(request.url);
  const { method, headers } = request;
  switch (pathname) {
    case "/echo":
      return Response.json([method + search, headers.get("content-type"), await request.text()]);
    case "/form": {
      const { name, size } = (await request.formData()).get("file");
      return Response.json([name, size]);
    }
    case "/cookies": {
      const cookies = ["a=1", "b=2"].map((cookie) => ["set-cookie", cookie]);
      return new Response(headers.get("accept-encoding"), { status: 404, headers: cookies });
    }
    case "/empty":
      return new Response(null, { status: 204 });
    case "/redirect":
      return Response.redirect(new URL("/echo", request.url), 307);
    case "/broken":
      return new Response(ReadableStream.from(broken()));
    case "/held":
      held = request.signal;
      return new Response(new ReadableStream({ start: (body) => body.enqueue(utf8("first")) }));
  }
}

async function* broken() {
  yield utf8("1");
  throw new Error("secret");
}

const aborted = (signal) => signal.aborted || once(signal, "abort");

const agent = gateway({ fetch: app }, { corsOrigins: ["*"], onError: () => {} });
let lastPost;
const server = await listen((request, response) => {
  if (request.url === "/cut") return response.end(void lastPost.destroy());
  if (request.method === "POST") lastPost = request.socket;
  return agent.listener(request, response);
});
after(server.close);
const { url } = server;
const plan = { url, channel_key: agent.publicKey, chain: chain.toJson(), key: holder.toPem() };

for (const [name, start] of Object.entries(RUNTIMES)) {
  describe(name, () => {
    let runtime;
    before(async () => {
      runtime = await start("base", {});
    });
    after(() => runtime?.close());
    const run = (name) => runtime.run("sealedFetch", { name, ...plan });

    it("takes each kind of input and of body", async () => {
      assert.deepEqual(await run("inputs"), [
        ["GET?a=1", null, ""],
        ["POST", "text/plain;charset=UTF-8", "é"],
        ["PUT", null, "bytes"],
        ["POST", "application/x-www-form-urlencoded;charset=UTF-8", "a=b+c"],
        ["POST", "text/x", "blob"],
        ["POST", null, "one two"],
      ]);
      assert.deepEqual(await run("form"), ["a.txt", 300_000]);
    });

    it("gives a Response with its assurance, and asks for no compression", async () => {
      assert.deepEqual(await run("response"), {
        isResponse: true,
        status: 404,
        url: `${url}/cookies`,
        cookies: ["a=1", "b=2"],
        texts: ["identity", "identity"],
        assurance: "pinned",
        peerKey: agent.publicKey,
        measurement: null,
        hasDigest: true,
      });
    });

    it("gives no body where fetch gives none", async () => {
      assert.deepEqual(await run("noBody"), [
        [404, null],
        [204, null],
      ]);
    });

    it("returns a redirect, and does not follow it", async () => {
      assert.deepEqual(await run("redirect"), [307, "/echo", false]);
    });

    it("fails a body that ends in a denial, however it is read", async () => {
      assert.deepEqual(await run("broken"), Array(4).fill("denied HANDLER_FAILED"));
    });

    it("fails a body that is cut off", async () => {
      assert.deepEqual(await run("cut"), Array(2).fill("lost connection_lost"));
    });

    it("hangs up when the body is cancelled during a read", async () => {
      assert.deepEqual(await run("cancel"), ["first", true]);
      await aborted(held);
    });

    it("fails with the signal's reason, after `onCancel` has had the outcome", async () => {
      const reason = "RangeError: enough";
      assert.deepEqual(await run("abort"), ["not_sent", reason, "lost", reason]);
      await aborted(held);
    });
  });
}

/** A client whose requests are listed in `sent`. `change` may replace a POST's reply. */
function watched(target, { base = "http://agent.invalid", change = (reply) => reply } = {}) {
  const [inner, sent] = [transportTo(target), []];
  const send = (carry) => (request) => sent.push(request) && carry(request);
  const stream = send(async (request) => change(await inner.stream(request)));
  return { client: clientAt(base, Object.assign(send(inner), { stream })), sent };
}

it("sends nothing for a URL that is not below the agent's", async () => {
  const below = gateway({ fetch: app }, { basePath: "/agent" });
  const { client, sent } = watched(below, { base: "HTTP://Agent.invalid:80/agent" });
  const send = client.sealedFetch("read");
  for (const other of [
    "http://other.invalid/agent/echo",
    "https://agent.invalid/agent/echo",
    "http://agent.invalid:81/agent/echo",
    "http://agent.invalid/agents/echo",
    "http://agent.invalid/agent/../echo",
    "//other.invalid/agent/echo",
    "/echo",
  ]) {
    await notSent(() => send(other), "invalid_url");
  }
  assert.deepEqual(sent, []);
  assert.equal((await send("http://agent.invalid/agent/echo")).status, 200);
  assert.equal((await send("redirect")).headers.get("location"), "/agent/echo");
});

it("refuses bad arguments", async () => {
  const { client, sent } = watched(agent);
  const send = client.sealedFetch("read");
  await invalidInput(
    () => client.sealedFetch("read", { timeout: 1 }),
    "invalid_input",
    /"timeout"/,
  );
  await notSent(() => send("/echo", { body: "in a GET" }), "invalid_input", /Request/);
  const body = ReadableStream.from(broken());
  await notSent(() => send("/echo", { method: "POST", body }), "invalid_input", /body/);
  assert.deepEqual(sent, []);
});

it("stops reading a request's body when its signal aborts", async () => {
  const stop = new AbortController();
  const body = new ReadableStream({ pull: () => stop.abort() }, { highWaterMark: 0 });
  const send = watched(agent).client.sealedFetch("read");
  const init = { method: "POST", body, signal: stop.signal };
  await assert.rejects(send("/echo", init), { name: "AbortError" });
});

it("appraises once, and shows the path nothing of the request", async () => {
  const { client, sent } = watched(agent);
  const send = client.sealedFetch("read");
  const init = { method: "PATCH", body: "private", headers: { "x-private": "private" } };
  for (const _ of [1, 2]) await (await send("/echo?private", init)).text();
  assert.deepEqual(
    sent.map(({ method }) => method),
    ["GET", "POST", "POST"],
  );
  for (const { url, headers, body = [] } of sent) {
    assert.doesNotMatch(`${url} ${headers} ${Buffer.from(body)}`, /private|echo|PATCH/);
  }
});

it("runs a task once when its reply is lost, even if the response has no body", async () => {
  let runs = 0;
  const counting = gateway({ fetch: () => new Response(null, { status: ++runs && 204 }) });
  const change = async (reply) => {
    const whole = await new Response(reply.body).arrayBuffer();
    return { ...reply, body: [whole.slice(0, -1)] };
  };
  const { client } = watched(counting, { change });
  await assert.rejects(client.sealedFetch("read")("/"), LostReply);
  assert.equal(runs, 1);
});

it("is denied by an agent that takes plain tasks", async () => {
  const send = watched(sealedCallee(() => {})).client.sealedFetch("read");
  assert.equal(await verdictOf(send("/")), "WRONG_KIND_OF_TASK admission not_started");
});

it("follows a Request's signal, and hangs up on a dropped body, across collections", async () => {
  setFlagsFromString("--expose-gc");
  const collect = () => turn().then(runInNewContext("gc"));
  const send = clientAt(url).sealedFetch("read");
  const stop = new AbortController();
  const response = await send(new Request(`${url}/held`, { signal: stop.signal }));
  await collect();
  stop.abort();
  await assert.rejects(response.text(), { name: "AbortError" });

  await send("/held").then(() => {});
  const left = gate();
  held.addEventListener("abort", left.open);
  while (!held.aborted) await Promise.race([left.opened, collect()]);
});
