// The gateway, around both kinds of app, behind both kinds of server.

import assert from "node:assert/strict";
import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import { InvalidConfiguration, ReadableDenial, taskOf } from "ca2a-response/callee";
import express from "express";
import { verdict, verdictOf } from "./support/deliveries.js";
import { chain, failure, holder, root } from "./support/fixtures.js";
import { endlessBody, gateway } from "./support/gateway.js";
import { listen } from "./support/peer.js";
import { clientAt, gate, SERVERS, text } from "./support/sealed.js";
import { serveWorker } from "./support/workerd.js";

/** Each kind of app, over one function from what it saw to a `Response`. */
const APPS = {
  fetch: (answer) => ({
    fetch: async (request) => {
      const { origin, pathname, search } = new URL(request.url);
      const { method, signal } = request;
      const [headers, body] = [Object.fromEntries(request.headers), await request.text()];
      const left = once(signal, "abort");
      const task = taskOf(request);
      return answer({ method, origin, target: pathname + search, headers, body, task, left });
    },
  }),
  listener: (answer) => ({
    listener: async (request, response) => {
      const { method, url: target, headers, socket } = request;
      const origin = `${socket.setNoDelay().encrypted ? "https" : "http"}://${headers.host}`;
      const left = once(response, "close");
      const [body, task] = [`${Buffer.concat(await request.toArray())}`, taskOf(request)];
      const reply = await answer({ method, origin, target, headers, body, task, left });
      response.writeHead(reply.status, [...reply.headers].flat());
      await pipeline(reply.body ? Readable.fromWeb(reply.body) : [], response);
    },
  }),
};

/** An app that keeps what it saw. */
function recorder(reply = () => new Response("ok")) {
  const seen = [];
  return { seen, answer: (request) => seen.push(request) && reply(request) };
}

/** A request in the clear, whose target goes out exactly as it is written. */
async function raw(url, path, { body, ...options } = {}) {
  const [response] = await once(httpRequest(url, { path, ...options }).end(body), "response");
  return Object.assign(response, { text: `${Buffer.concat(await response.toArray())}` });
}

for (const [kind, appOf] of Object.entries(APPS)) {
  for (const [server, serve] of Object.entries(SERVERS)) {
    const fetchFor = async (t, answer, settings) =>
      (await serve(t, gateway(appOf(answer), settings))).sealedFetch("read");

    describe(`a ${kind} app behind ${server}`, () => {
      it("gets the request and its task, and no header that poses as either", async (t) => {
        const { seen, answer } = recorder();
        const send = await fetchFor(t, answer);
        const forged = { "ca2a-subject": "x", ca2a_subject: "x", "x-forwarded-host": "x" };
        const headers = { ...forged, "content-length": "1", upgrade: "websocket", kept: "é" };
        await (await send("/a%20b?c=d", { method: "POST", headers, body: "ünï" })).text();
        const [{ method, origin, target, body, task, headers: got }] = seen;
        assert.deepEqual(
          [method, origin, target, body, got["content-length"], got.kept],
          ["POST", "http://localhost", "/a%20b?c=d", "ünï", "5", "é"],
        );
        assert.doesNotMatch(`${Object.keys(got)}`, /ca2a|forwarded|upgrade/);
        assert.deepEqual([task.subject, task.effectiveScope], [holder.publicKey, ["read"]]);
        assert.equal(task.chain.toJson(), chain.toJson());
        assert.match(task.recordHash, /^[0-9a-f]{64}$/);
      });

      it("has its 404 and its 500 authenticated like any other response", async (t) => {
        const headers = ["a=1", "b=2"].map((cookie) => ["set-cookie", cookie]);
        const answer = ({ target }) => new Response("no", { status: +target.slice(1), headers });
        const send = await fetchFor(t, answer);
        for (const status of [404, 500]) {
          const response = await send(`/${status}`);
          assert.deepEqual(
            [response.status, response.headers.getSetCookie(), await response.text()],
            [status, ["a=1", "b=2"], "no"],
          );
        }
        assert.equal((await send("/404", { method: "HEAD" })).status, 404);
      });

      it("takes and gives 5 MB, and large headers", async (t) => {
        const answer = ({ body, headers }) => new Response(body, { headers: { big: headers.big } });
        const send = await fetchFor(t, answer);
        const [body, big] = ["x".repeat(5_000_000), "y".repeat(100_000)];
        const response = await send("/", { method: "PUT", body, headers: { big } });
        assert.ok(response.headers.get("big") === big && (await response.text()) === body);
      });

      it("is denied with nothing leaked when it throws, early or midway", async (t) => {
        const [thrown, errors, read] = [new Error("secret"), [], gate()];
        async function* failing() {
          yield Buffer.from("one");
          await read.opened;
          throw thrown;
        }
        const answer = ({ target }) =>
          target === "/early"
            ? Promise.reject(thrown)
            : new Response(ReadableStream.from(failing()));
        const send = await fetchFor(t, answer, { onError: (error) => errors.push(error) });
        const early = await failure(() => send("/early"));
        assert.deepEqual(errors, [thrown]);
        const reader = (await send("/midway")).body.getReader();
        assert.equal(text((await reader.read()).value), "one");
        read.open();
        for (const denial of [early, await failure(() => reader.read())]) {
          assert.equal(verdict(denial), "HANDLER_FAILED handler unknown");
          assert.doesNotMatch(inspect([denial, denial.body]), /secret/);
        }
        assert.equal(errors.length, 2);
      });

      it("is told when the caller leaves before its response", async (t) => {
        const started = gate();
        const answer = ({ left }) => {
          started.open({ left });
          return left.then(() => new Response("late"));
        };
        const stop = new AbortController();
        const call = (await fetchFor(t, answer))("/", { signal: stop.signal });
        const { left } = await started.opened;
        stop.abort();
        await assert.rejects(call, { name: "AbortError" });
        await left;
      });

      it("keeps its turn while it works on for a caller that has left", async (t) => {
        const [started, mayEnd, stop] = [gate(), gate(), new AbortController()];
        const answer = ({ left }) => {
          started.open({ left });
          return mayEnd.opened.then(() => new Response("late"));
        };
        const send = await fetchFor(t, answer, { maxConcurrentTasks: 1, queueTimeoutMs: 300 });
        const call = send("/", { signal: stop.signal });
        const { left } = await started.opened;
        stop.abort();
        await Promise.all([assert.rejects(call), left]);
        const refusal = await send("/", { signal: AbortSignal.timeout(30_000) }).catch((e) => e);
        mayEnd.open();
        assert.equal(refusal.code, "CALLEE_BUSY");
      });

      it("goes at the reader's pace, and is closed when the reader leaves", async (t) => {
        const body = endlessBody(new Uint8Array(1 << 16));
        const response = await (await fetchFor(t, () => new Response(body.stream)))("/");
        for (let before = -1; before !== body.made; await sleep(200)) {
          before = body.made;
          assert.ok(body.made < 1000, "64 MB were made for a reader that took none");
        }
        await response.body.cancel();
        await body.closed;
      });

      it("sees the origin that is set, or has its redirects made relative", async (t) => {
        const answer = ({ origin, body }) =>
          new Response(null, { status: 302, headers: { location: origin + body } });
        const locationFor = async (body, settings) => {
          const send = await fetchFor(t, answer, settings);
          return (await send("/", { method: "POST", body })).headers.get("location");
        };
        const origin = "https://agent.example:8443";
        assert.equal(await locationFor("/next", { origin }), `${origin}/next`);
        assert.equal(await locationFor("/next?a"), "/next?a");
        assert.equal(await locationFor(""), "/");
        for (const other of ["//other.invalid", ".other.invalid/", ":81/"]) {
          assert.equal(await locationFor(other), `http://localhost${other}`);
        }
      });
    });
  }

  describe(`the public paths of a ${kind} app`, () => {
    const settings = { publicPaths: ["/health"], onError: () => {} };
    async function serve(t, answer, more) {
      const server = await listen(gateway(appOf(answer), { ...settings, ...more }).listener);
      t.after(server.close);
      return server.url;
    }

    it("reach it as nobody's, and are never upgraded", async (t) => {
      const cookies = ["a=1", "b=2"].map((cookie) => ["set-cookie", cookie]);
      const { seen, answer } = recorder(({ body }) => new Response(body, { headers: cookies }));
      const url = await serve(t, answer, { basePath: "/agent" });
      const upgrade = { connection: "upgrade", upgrade: "websocket" };
      const chunked = { "transfer-encoding": "chunked" };
      for (const framing of [upgrade, chunked]) {
        const headers = { "CA2A-Subject": "x", host: "other.invalid", kept: "1", ...framing };
        const got = await raw(url, "/agent/health?a", { method: "POST", headers, body: "ping" });
        assert.deepEqual([got.text, got.headers["set-cookie"]], ["ping", ["a=1", "b=2"]]);
        const { task, origin, target, headers: passed } = seen.pop();
        assert.deepEqual(
          [task, origin, target, passed.kept],
          [null, "http://localhost", "/health?a", "1"],
        );
        assert.doesNotMatch(`${Object.keys(passed)}`, /ca2a|upgrade/);
      }
    });

    it("are the only ones that it sees in the clear", async (t) => {
      const { seen, answer } = recorder();
      const url = await serve(t, answer);
      const others = ["/", "/secret/../health", "/health/../secret", "//health", "/health/"];
      for (const path of [...others, "/%68ealth", "/HEALTH", "/health#/..", `${url}/health`]) {
        assert.equal((await raw(url, path)).statusCode, 404, path);
      }
      assert.deepEqual(seen, []);
      assert.equal((await raw(url, "/health", { method: "HEAD" })).statusCode, 200);
    });

    it("are routed as they were judged, behind `fetch` too", async () => {
      const { seen, answer } = recorder();
      const agent = gateway(appOf(answer), settings);
      const ask = (path, init) => agent.fetch(new Request(`http://agent.invalid${path}`, init));
      assert.equal((await ask("/health/../secret")).status, 404);
      assert.equal(await (await ask("/x/../health", { method: "PUT", body: "a" })).text(), "ok");
      assert.deepEqual(
        seen.map(({ target, body }) => [target, body]),
        [["/health", "a"]],
      );
    });

    it("break off a body that is short, or that nobody reads", async (t) => {
      const body = endlessBody(new Uint8Array(1 << 16));
      const short = () => new Response("half", { headers: { "content-length": "100" } });
      const answer = ({ method }) => (method === "GET" ? new Response(body.stream) : short());
      const url = await serve(t, answer, { writeTimeoutMs: 200 });
      await assert.rejects(raw(url, "/health", { method: "POST" }), { code: "ECONNRESET" });
      const [unread] = await once(httpRequest(`${url}/health`).end(), "response");
      await body.closed;
      unread.destroy();
    });

    it("give a bare 500 when it throws, and close its stream when the reader leaves", async (t) => {
      const body = endlessBody(new Uint8Array(1 << 16));
      const url = await serve(t, ({ method }) =>
        method === "GET" ? new Response(body.stream) : Promise.reject(new Error("secret")),
      );
      const failed = await raw(url, "/health", { method: "POST" });
      assert.deepEqual([failed.statusCode, failed.text], [500, ""]);
      await (await fetch(`${url}/health`)).body.cancel();
      await body.closed;
    });
  });
}

const clientOf = (app, settings) => SERVERS.fetch(undefined, gateway(app, settings));

it("takes an Express app as it is", async () => {
  const app = express().post("/:id", express.json(), (request, response) => {
    const { params, body, protocol, hostname } = request;
    response.json([params.id, body, protocol, hostname, taskOf(request).subject]);
  });
  const send = (await clientOf(app, { origin: "https://agent.example" })).sealedFetch("read");
  const headers = { "content-type": "application/json" };
  const response = await send("/7", { method: "POST", headers, body: "[0.5]" });
  assert.deepEqual(await response.json(), ["7", [0.5], "https", "agent.example", holder.publicKey]);
});

it("lets a listener use its buffer again once a write is done", async () => {
  const [buffer, blocks] = [Buffer.alloc(4096), [...Array(200).keys()]];
  const listener = async (_, response) => {
    for (const block of blocks) {
      await new Promise((resolve) => response.write(buffer.fill(block), resolve));
    }
    response.end();
  };
  const pieces = [];
  for await (const piece of (await (await clientOf({ listener })).sealedFetch("read")("/")).body) {
    pieces.push(piece);
    await sleep(1);
  }
  const written = Buffer.concat(blocks.map((block) => Buffer.alloc(buffer.length, block)));
  assert.ok(Buffer.concat(pieces).equals(written));
});

it("denies a listener that breaks its response off, whatever its framing", async () => {
  const framings = [
    () => {},
    (response) => response.setHeader("content-length", 10),
    (response) => response.removeHeader("transfer-encoding"),
  ];
  for (const frame of framings) {
    const listener = (_, response) => {
      frame(response);
      response.write("one", () => response.destroy());
    };
    const send = (await clientOf({ listener }, { onError: () => {} })).sealedFetch("read");
    const reading = send("/").then((response) => response.text());
    assert.equal(await verdictOf(reading), "HANDLER_FAILED handler unknown");
  }
});

it("passes the server's further arguments to the app's `fetch`", async () => {
  const agent = gateway({ fetch: (_, env) => Response.json(env) });
  const client = await SERVERS.fetch(undefined, { fetch: (request) => agent.fetch(request, [1]) });
  assert.deepEqual(await (await client.sealedFetch("read")("/")).json(), [1]);
});

it("requires a further capability before the app runs", async () => {
  const { seen, answer } = recorder();
  const screened = [];
  const furtherCapability = async (request) => {
    screened.push(request);
    if (text(request.body) === "deny") throw new ReadableDenial(429, "QUOTA", "used up");
    return text(request.body) === "number" ? 1 : text(request.body) || undefined;
  };
  const ask = async (body, capabilities, capability = "read") => {
    const settings = { furtherCapability, capabilities, onError: () => {} };
    const send = (await clientOf(APPS.fetch(answer), settings)).sealedFetch(capability);
    const init = { method: "purge", body, headers: { private: "1" } };
    return send("/a%20b?c", init).then((response) => response.text(), verdict);
  };
  const refused = "SCOPE_NOT_PERMITTED admission not_started";
  assert.equal(await ask("write"), refused);
  assert.equal(await ask("admin", ["admin"]), refused);
  assert.equal(await ask("", ["write"], "write"), refused);
  assert.equal(await ask("deny"), "QUOTA admission not_started");
  assert.match(await ask("number"), / admission not_started$/);
  assert.deepEqual(seen, []);
  assert.deepEqual([await ask(""), await ask("write", ["write"])], ["ok", "ok"]);

  const { method, target, path, headers, subject } = screened[0];
  assert.deepEqual(
    [method, seen[0].method, target, path, headers.get("private"), subject],
    ["PURGE", "PURGE", "/a%20b?c", "/a b", "1", holder.publicKey],
  );
  assert.doesNotMatch(inspect(screened[0]), /private|%20/);
});

it("tells a guard which A2A method or MCP tool a request calls", async () => {
  const calls = new Set();
  const furtherCapability = ({ a2aMethod, mcpTool }) => {
    calls.add(`${a2aMethod} ${mcpTool}`);
  };
  const client = await clientOf(APPS.fetch(recorder().answer), { furtherCapability });
  const batch = [{ method: "tasks/get" }, { method: "tools/call", params: { name: "erase" } }];
  await client.sealedFetch("read")("/", { method: "POST", body: JSON.stringify(batch) });
  assert.deepEqual([...calls], ["GetTask null", "null erase"]);
});

it("guards every spelling that Express takes for a route", async () => {
  const app = express().get(["/admin/users", "/keys"], (_, response) => response.send("served"));
  const furtherCapability = ({ method, path }) =>
    method === "GET" && (path.startsWith("/admin/") || path === "/keys") ? "write" : undefined;
  const ask = async (capabilities, method, target) => {
    const send = (await clientOf(app, { furtherCapability, capabilities })).sealedFetch("read");
    return send(target, { method }).then(({ status }) => status, verdict);
  };
  for (const request of ["GET /Admin/users", "GET /KEYS", "GET /keys/", "HEAD /admin/users"]) {
    assert.equal(await ask([], ...request.split(" ")), "SCOPE_NOT_PERMITTED admission not_started");
    assert.equal(await ask(["write"], ...request.split(" ")), 200);
  }
});

it("denies a listener that ends a broken stream, and throws only later", async () => {
  const listener = async (_, response) => {
    response.write("400 of 1,000 rows");
    response.end();
    await sleep(1500);
    throw new Error("the query broke");
  };
  const send = (await clientOf({ listener }, { onError: () => {} })).sealedFetch("read");
  const reading = send("/").then((response) => response.text());
  assert.equal(await verdictOf(reading), "HANDLER_FAILED handler unknown");
});

it("takes no plain task, sealed or not", async () => {
  const client = await clientOf({ fetch: assert.fail });
  assert.match(await verdictOf(client.sendSealedTask("read")), /^WRONG_KIND_OF_TASK admission/);
  assert.match(await verdictOf(client.sendTask("read")), /^SEALED_CALL_REQUIRED admission/);
});

it("refuses settings that cannot work", () => {
  const app = { fetch: assert.fail };
  for (const [given, settings, words] of [
    [() => {}, {}, /\{ fetch: handler \}/],
    [app, { capability: undefined }, /capability/],
    [app, { manyUsers: undefined }, /exactly one of two settings/],
    [app, { user: holder.publicKey }, /exactly one of two settings/],
    [app, { sealed: "allow" }, /"sealed"/],
    [app, { publicPaths: "/health" }, /publicPaths/],
    [app, { publicPaths: ["/docs/*"] }, /one exact path/],
    [app, { publicCard: "{" }, /card/],
    [app, { origin: "https://agent.example/path" }, /origin/],
    [app, { allowPushNotifications: "no" }, /allowPushNotifications/],
    [app, { furtherCapability: "write" }, /furtherCapability/],
    [app, { capabilities: [], policy: () => [] }, /either/],
  ]) {
    const isRight = (error) => error instanceof InvalidConfiguration && words.test(error.message);
    assert.throws(() => gateway(given, settings), isRight, `${words}`);
  }
});

it("serves in workerd, where a listener cannot be the app", async (t) => {
  const worker = await serveWorker(`
    import { ChannelKey, Gateway, MemoryStore, taskOf } from "ca2a-response/callee";
    const app = {
      async fetch(request) {
        if (request.method === "DELETE") throw new Error("secret");
        if (request.method === "PUT") return new Response(request.body);
        return Response.json([request.url, taskOf(request)?.subject, request.headers.get("ca2a-a")]);
      },
    };
    let gateway;
    export default {
      fetch(request, env, context) {
        const settings = {
          capability: "read",
          trustedIssuers: ["${root.publicKey}"],
          manyUsers: true,
          publicPaths: ["/health"],
          channelKey: ChannelKey.generate(),
          challengeSecret: crypto.randomUUID(),
          store: new MemoryStore(),
        };
        try {
          if (request.url.endsWith("/listener")) new Gateway({ listener() {} }, settings);
        } catch (error) {
          return new Response(String(error));
        }
        gateway ??= new Gateway(app, settings);
        return gateway.fetch(request, env, context);
      },
    };`);
  t.after(worker.close);
  const send = clientAt(worker.url).sealedFetch("read");
  const headers = { "ca2a-a": "x" };
  const sealed = await (await send("/a?b", { headers })).json();
  assert.deepEqual(sealed, ["http://localhost/a?b", holder.publicKey, null]);
  const open = await (await fetch(`${worker.url}/health`, { headers })).json();
  assert.deepEqual(open, ["http://localhost/health", null, null]);
  const upload = { method: "PUT", body: "x".repeat(1_000_000) };
  for (const echo of [await send("/", upload), await fetch(`${worker.url}/health`, upload)]) {
    assert.ok((await echo.text()) === upload.body);
  }
  assert.equal(await verdictOf(send("/", { method: "DELETE" })), "HANDLER_FAILED handler unknown");
  assert.equal((await fetch(`${worker.url}/a`)).status, 404);
  assert.match(await (await fetch(`${worker.url}/listener`)).text(), /InvalidConfig.*Node only/);
});
