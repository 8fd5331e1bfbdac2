// Running a callee: its queue, revocations, what it tells its operator, and how it is mounted.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createHttp2Server, connect as http2 } from "node:http2";
import { Duplex } from "node:stream";
import { describe, it } from "node:test";
import {
  Chain,
  Client,
  fetchTransport,
  Identity,
  InvalidConfiguration,
  Readable,
  revocation,
  SigningKey,
  Trust,
} from "ca2a-response/callee";
import express from "express";
import { verdictOf } from "./support/deliveries.js";
import { chain, failure, holder, root, utf8 } from "./support/fixtures.js";
import { gateway } from "./support/gateway.js";
import { listen } from "./support/peer.js";
import { clientAt, gate, SERVERS, sealedCallee, transportTo } from "./support/sealed.js";
import { serveWorker } from "./support/workerd.js";

const { InvalidRevocation, revoke, Snapshot } = revocation;
const BUSY = "CALLEE_BUSY admission not_started";
const ignore = () => {};
const clientOf = (handler, settings) => SERVERS.fetch(undefined, sealedCallee(handler, settings));

/** Lets a test wait until something has happened a number of times. */
function counter() {
  const [events, gates] = [[], []];
  const at = (count) => {
    gates[count] ??= gate();
    return gates[count];
  };
  return { events, add: (event) => at(events.push(event)).open(), at: (n) => at(n).opened };
}

/** A callee with one turn, which each task keeps until `release`. */
function oneAtATime(settings) {
  const [started, admitted, records, released] = [counter(), counter(), counter(), gate()];
  const handler = ({ recordId }) => {
    started.add(recordId);
    return released.opened;
  };
  const policy = () => admitted.add() ?? ["read"];
  const common = { maxConcurrentTasks: 1, capabilities: undefined, policy, onOutcome: records.add };
  const callee = sealedCallee(handler, { ...common, ...settings });
  return { callee, started, admitted, records, release: released.open };
}

for (const [server, serve] of Object.entries(SERVERS)) {
  for (const method of ["sendTask", "sendSealedTask"]) {
    describe(`the queue for ${method}, behind ${server}`, () => {
      async function occupied(t, settings) {
        const agent = oneAtATime(settings);
        const client = await serve(t, agent.callee);
        const send = (recordId, signal) => verdictOf(client[method]("read", { recordId, signal }));
        const first = send("first");
        await agent.started.at(1);
        return { ...agent, send, first };
      }

      it("starts a waiting task when a turn is free", async (t) => {
        const { send, first, started, admitted, release } = await occupied(t);
        const others = [send("second"), send("third")];
        await admitted.at(3);
        assert.deepEqual(started.events, ["first"]);
        release();
        assert.deepEqual(await Promise.all([first, ...others]), Array(3).fill("accepted"));
      });

      it("denies a task that cannot start in time", async (t) => {
        const { send, first, started, release } = await occupied(t, { queueTimeoutMs: 50 });
        assert.equal(await send("late"), BUSY);
        release();
        assert.deepEqual([await first, started.events], ["accepted", ["first"]]);
      });

      it("never starts a task whose caller left", async (t) => {
        const agent = await occupied(t, { queueTimeoutMs: 3_600_000 });
        const leave = new AbortController();
        const left = agent.send("left", leave.signal);
        await agent.admitted.at(2);
        leave.abort();
        await Promise.all([left, agent.records.at(1)]);
        agent.release();
        assert.deepEqual([await agent.first, await agent.send("next")], ["accepted", "accepted"]);
        assert.deepEqual(agent.started.events, ["first", "next"]);
      });
    });
  }
}

it("serves another subject before the rest of a flood", async () => {
  const { callee, started, admitted, release } = oneAtATime();
  const key = SigningKey.generate();
  const other = new Identity(
    await Chain.issue(root, { subject: key.publicKey, scope: ["read"] }),
    key,
  );
  const options = { trust: Trust.unattested(), transport: transportTo(callee) };
  const flooder = await SERVERS.fetch(undefined, callee);
  const calls = Array.from({ length: 10 }, () => flooder.sendTask("read"));
  await admitted.at(10);
  const bystander = new Client("http://agent.invalid", other, options);
  calls.push(bystander.sendTask("read", { recordId: "bystander" }));
  await admitted.at(11);
  release();
  await Promise.all(calls);
  assert.ok(started.events.indexOf("bystander") <= 2, `${started.events}`);
});

it("takes turns across the requests of a Worker", async (t) => {
  const worker = await serveWorker(`
    import { Callee, ChannelKey, MemoryStore, Readable } from "ca2a-response/callee";
    let [running, callee] = [0];
    async function handler() {
      const seen = ++running;
      await scheduler.wait(50);
      running--;
      return new Readable(seen);
    }
    export default {
      fetch(request) {
        callee ??= new Callee(handler, {
          trustedIssuers: ["${root.publicKey}"],
          capabilities: ["read"],
          channelKey: ChannelKey.generate(),
          challengeSecret: crypto.randomUUID(),
          store: new MemoryStore(),
          maxConcurrentTasks: 1,
        });
        return callee.fetch(request);
      },
    };`);
  t.after(worker.close);
  const send = async () => (await clientAt(worker.url).sendTask("read")).body.readable_data;
  assert.deepEqual(await Promise.all(Array.from({ length: 8 }, send)), Array(8).fill(1));
});

describe("revocations", async () => {
  const revoked = Snapshot.of([await revoke(chain, root)]);
  const REVOKED = /^CREDENTIAL_REVOKED /;

  it("are taken as a snapshot, its text or its bytes, by a gateway too", async () => {
    for (const revocations of [revoked, revoked.toJson(), utf8(revoked.toJson())]) {
      const client = await clientOf(assert.fail, { revocations });
      assert.match(await verdictOf(client.sendTask("read")), REVOKED);
    }
    const guarded = gateway({ fetch: assert.fail }, { revocations: revoked });
    const send = (await SERVERS.fetch(undefined, guarded)).sealedFetch("read");
    assert.match(await verdictOf(send("/")), REVOKED);
  });

  it("come from a function, which cannot bring a credential back", async () => {
    const [errors, empty] = [[], Snapshot.of().toJson()];
    const file = Buffer.alloc(2000, " ");
    const settings = { revocations: async () => file, onError: (error) => errors.push(error) };
    const client = await clientOf(ignore, settings);
    const verdictWith = (text) => file.fill(" ").write(text) && verdictOf(client.sendTask("read"));
    assert.equal(await verdictWith(empty), "accepted");
    assert.match(await verdictWith("damaged"), / admission not_started$/);
    assert.ok(errors.length > 0 && errors.every((error) => error instanceof InvalidRevocation));
    for (const text of [revoked.toJson(), empty, "damaged"]) {
      assert.match(await verdictWith(text), REVOKED);
    }
  });

  it("stop a task that is waiting", async () => {
    const { callee, started, admitted, release } = oneAtATime();
    const client = await SERVERS.fetch(undefined, callee);
    const calls = [1, 2].map(() => verdictOf(client.sendTask("read")));
    await Promise.all([admitted.at(2), started.at(1)]);
    assert.throws(() => callee.updateRevocations("{}"), InvalidRevocation);
    callee.updateRevocations(revoked);
    release();
    const ends = (await Promise.all(calls)).sort();
    assert.deepEqual(ends, ["CREDENTIAL_REVOKED admission not_started", "accepted"]);
  });

  it("deny every task once they are stale", async () => {
    const verdictAt = async (asOf) => {
      const settings = {
        revocations: Snapshot.of([], { asOf }),
        maxRevocationStalenessMs: 600_000,
      };
      return verdictOf((await clientOf(ignore, settings)).sendTask("read"));
    };
    assert.equal(await verdictAt(undefined), "accepted");
    assert.match(await verdictAt(1), /^REVOCATION/);
  });
});

it("refuses settings that cannot work", () => {
  for (const [settings, words] of [
    [{ maxConcurrentTasks: 0 }, /at least 1/],
    [{ queueTimeoutMs: -1 }, /queueTimeoutMs/],
    [{ revocations: "{}" }, /snapshot/],
    [{ revocations: {} }, /revocations/],
    [{ maxRevocationStalenessMs: 1000 }, /needs `revocations`/],
    [{ healthPath: "health" }, /health path/],
    [{ onOutcome: "log" }, /onOutcome/],
  ]) {
    const isRight = (error) => error instanceof InvalidConfiguration && words.test(error.message);
    assert.throws(() => sealedCallee(ignore, settings), isRight, `${words}`);
  }
});

it("answers at its health path as its store does", async () => {
  const statusWith = async (store) => {
    const callee = sealedCallee(ignore, { healthPath: "/healthz", store, onError: ignore });
    return (await callee.fetch(new Request("http://agent.invalid/healthz"))).status;
  };
  assert.deepEqual([await statusWith(), await statusWith({ execute: assert.fail })], [200, 503]);
});

it("gives one record for each delivery, and survives an observer that fails", async () => {
  const [records, errors, thrown] = [[], [], new Error("no disk")];
  const onOutcome = (record) => records.push(record) && Promise.reject(thrown);
  const onError = (error) => errors.push(error);
  const client = await clientOf(() => new Readable("secret"), { onOutcome, onError });
  const accepted = await client.sendSealedTask("read", { payload: "secret", recordId: "a" });
  const denied = await failure(() => client.sendTask("write", { recordId: "b" }));
  const who = [holder.publicKey, holder.publicKey, chain.leaf.credential_id];
  const unused = [null, null, null];
  assert.deepEqual(
    records.map(({ durationMs, ...rest }) => [durationMs >= 0, ...Object.values(rest)]),
    [
      [true, "accepted", null, null, ...who, "read", "a", accepted.requestSha256, ...unused],
      [
        true,
        "denied",
        "admission",
        denied.code,
        ...who,
        "write",
        "b",
        denied.requestSha256,
        ...unused,
      ],
    ],
  );
  assert.deepEqual(errors, [thrown, thrown]);
});

it("says why a result could not be used, to `onError` or to the log", async (t) => {
  const logged = t.mock.method(console, "error", ignore);
  const errors = [];
  for (const onError of [(error) => errors.push(error), undefined]) {
    for (const data of ["secret".repeat(174_700), { score: 0.5 }]) {
      const client = await clientOf(() => new Readable(data), { onError });
      assert.equal(await verdictOf(client.sendTask("read")), "HANDLER_FAILED handler unknown");
    }
  }
  const lines = logged.mock.calls.map((call) => call.arguments[0]);
  assert.deepEqual([errors.length, lines.length], [2, 2]);
  assert.match(errors[0].message, /1,048,576/);
  assert.match(errors[1].message, /\$\.score/);
  assert.match(lines[0], /1,048,576/);
  assert.match(lines[1], /not_an_integer/);
  assert.doesNotMatch(`${errors} ${lines}`, /secret/);
});

it("sends a call's own headers with that call alone", async () => {
  const [callee, seen] = [sealedCallee(ignore), []];
  const transport = fetchTransport((url, init) => {
    const request = new Request(url, init);
    seen.push(`${request.headers.get("trace")} ${request.headers.get("tenant")}`);
    return callee.fetch(request);
  });
  const common = { trust: Trust.unattested(), transport, headers: { Trace: "none", tenant: "t" } };
  const client = new Client("http://agent.invalid", new Identity(chain, holder), common);
  await client.connect({ headers: { trace: "a" } });
  await client.sendTask("read", { headers: new Headers({ trace: "b" }) });
  await client.sendSealedTask("read", { headers: [["trace", "c"]] });
  await client.sendTask("read");
  assert.deepEqual(seen, ["a t", "b t", "c t", "none t"]);
  const bad = client.sendTask("read", { headers: { trace: "a\r\nb" } });
  await assert.rejects(bad, { outcome: "not_sent", reason: "invalid_input" });
});

describe("under Express", () => {
  async function mounted(t, mount, settings) {
    const warned = t.mock.method(console, "warn", ignore);
    const server = await listen(mount(express(), sealedCallee(ignore, settings).listener));
    t.after(server.close);
    const send = (path, method = "sendTask") =>
      verdictOf(clientAt(server.url + path)[method]("read"));
    return { send, log: () => warned.mock.calls.map((call) => call.arguments[0]) };
  }

  for (const [mount, basePath, path] of [
    ["/x", undefined, "/x"],
    ["/x", "/x", "/x"],
    ["/ca2a", "/ca2a", "/ca2a"],
    ["/x", "/x/y", "/x/y"],
    ["/x", "/y", "/x/y"],
  ]) {
    it(`serves under ${mount} with the base path ${basePath}`, async (t) => {
      const { send, log } = await mounted(t, (app, agent) => app.use(mount, agent), { basePath });
      assert.deepEqual([await send(path), log()], ["accepted", []]);
    });
  }

  it("names a base path that does not suit its mount", async (t) => {
    const { send, log } = await mounted(t, (app, agent) => app.use("/x", agent), {
      basePath: "/y",
    });
    assert.equal(await send("/x"), "not_sent");
    assert.match(`${log()}`, /basePath/);
  });

  it("names a body parser in front of it, once", async (t) => {
    const { send, log } = await mounted(t, (app, agent) => app.use(express.json(), agent));
    assert.deepEqual([await send(""), await send("")], ["unauthenticated", "unauthenticated"]);
    assert.equal(await send("", "sendSealedTask"), "accepted");
    assert.equal(log().length, 1);
    assert.match(log()[0], /before any body parser/);
  });
});

it("does not take the end of an HTTP/2 request for its caller's leaving", async (t) => {
  const server = createHttp2Server(sealedCallee(ignore).listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const session = http2(`http://127.0.0.1:${server.address().port}`);
  t.after(() => session.close(() => server.close()));
  const transport = async ({ method, url, body }) => {
    const path = url.slice("http://agent.invalid".length);
    const stream = session.request({ ":method": method, ":path": path }).end(body);
    const [headers] = await once(stream, "response");
    return { status: headers[":status"], body: Buffer.concat(await stream.toArray()) };
  };
  const client = clientAt("http://agent.invalid", transport);
  assert.equal(await verdictOf(client.sendTask("read")), "accepted");
});

it("passes on a body that HTTP/2 streams to a public path", async (t) => {
  const echo = { fetch: async (request) => new Response(await request.text()) };
  const server = createHttp2Server(gateway(echo, { publicPaths: ["/echo"] }).listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const session = http2(`http://127.0.0.1:${server.address().port}`);
  t.after(() => session.close(() => server.close()));
  const stream = session.request({ ":method": "POST", ":path": "/echo" }).end("streamed");
  assert.equal(`${Buffer.concat(await stream.toArray())}`, "streamed");
});

it("hangs up on a caller that does not read a base reply", async () => {
  const server = createServer(sealedCallee(ignore, { writeTimeoutMs: 50 }).listener);
  const neverRead = new Duplex({ read: ignore, write: ignore });
  server.emit("connection", neverRead);
  neverRead.push("GET /.well-known/ca2a/channel?nonce=n HTTP/1.1\r\nHost: agent\r\n\r\n");
  await once(neverRead, "close");
  assert.ok(neverRead.destroyed);
});
