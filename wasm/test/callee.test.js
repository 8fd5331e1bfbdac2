// The callee in one Node process. These test the wrapper; the core's tests cover its decisions.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { it } from "node:test";
import { inspect, promisify } from "node:util";
import * as lib from "ca2a-response/callee";
import { launchChromium, serveSite } from "./support/chromium.js";
import { appraise, capture, TASK_PATH, verdict, verdictOf } from "./support/deliveries.js";
import { chain, failure, holder, identity, root, utf8 } from "./support/fixtures.js";
import { firstLine, inRepository, launchPeer, listen, PYTHON } from "./support/peer.js";

const { Callee, ChannelKey, Client, Readable, ReadableDenial, Trust } = lib;

const SETTINGS = { trustedIssuers: [root.publicKey], capabilities: ["read"] };
const ignore = () => {};

/** A client whose requests go straight to `callee.fetch`. */
function clientOf(callee, { url = "http://agent.invalid", trust = Trust.unattested() } = {}) {
  const transport = lib.fetchTransport((url, init) => callee.fetch(new Request(url, init)));
  return new Client(url, identity, { trust, transport });
}

async function serve(t, handler, settings) {
  const server = await listen(new Callee(handler, { ...SETTINGS, ...settings }).listener);
  t.after(server.close);
  return server;
}

it("gives a handler the task, and replies with only what it marks as readable", async () => {
  let task;
  const handler = async (given) => {
    task = given;
    return new Readable({ n: 1 });
  };
  const options = {
    payload: "secret",
    recordId: "r",
    parentRecordHash: "p",
    messageFields: { parts: [1] },
  };
  const { body, bodyBytes } = await clientOf(new Callee(handler, SETTINGS)).sendTask(
    "read",
    options,
  );
  assert.deepEqual(body.readable_data, { n: 1 });
  assert.deepEqual(
    { ...task },
    {
      capability: "read",
      subject: holder.publicKey,
      user: holder.publicKey,
      recordId: "r",
      parentRecordHash: "p",
      parentRequestSha256: null,
      callerAttestation: "not_offered",
      callerMeasurement: null,
      effectiveScope: ["read"],
      recordHash: body.record.record_hash,
    },
  );
  assert.deepEqual(task.payload, utf8("secret"));
  assert.deepEqual(task.unverifiedMessage.parts, [1]);
  assert.equal(task.chain.toJson(), chain.toJson());
  assert.ok(!Buffer.from(bodyBytes).includes("secret"));
});

it("turns a handler's failure into a denial that leaks nothing", async (t) => {
  const logged = t.mock.method(console, "error", ignore);
  const handlers = [
    () => assert.fail("secret\n    at secret"),
    () => Promise.reject("secret"),
    () => "secret",
    () => new Readable({ secret: 0.5 }),
    () => new Readable({ secret: undefined }),
    () => Promise.reject(new ReadableDenial(403, "NO", "secret\ud800")),
  ];
  for (const handler of handlers) {
    const denied = await failure(() => clientOf(new Callee(handler, SETTINGS)).sendTask("read"));
    assert.equal(verdict(denied), "HANDLER_FAILED handler unknown");
    assert.doesNotMatch(inspect(denied.body), /secret/);
  }
  assert.equal(logged.mock.callCount(), handlers.length);
  assert.doesNotMatch(logged.mock.calls.map((call) => call.arguments).join(), /secret/);
});

it("survives an async onError that rejects", async () => {
  const fail = () => Promise.reject(new Error("down"));
  const call = clientOf(new Callee(fail, { ...SETTINGS, onError: fail })).sendTask("read");
  await assert.rejects(call, { code: "HANDLER_FAILED" });
});

it("denies even when onError throws, or a denial's status is beyond 16 bits", async () => {
  for (const error of [new Error(), new ReadableDenial(65536 + 403, "NO", "")]) {
    const callee = new Callee(() => Promise.reject(error), { ...SETTINGS, onError: assert.fail });
    assert.equal(
      await verdictOf(clientOf(callee).sendTask("read")),
      "HANDLER_FAILED handler unknown",
    );
  }
});

it("passes on a readable denial", async () => {
  const handler = () => Promise.reject(new ReadableDenial(429, "BUSY", "later", { seconds: 5 }));
  const denied = await failure(() => clientOf(new Callee(handler, SETTINGS)).sendTask("read"));
  assert.equal(denied.status, 429);
  assert.equal(denied.message, "later");
  assert.deepEqual(denied.detail, { seconds: 5 });
  assert.equal(verdict(denied), "BUSY handler unknown");
});

it("asks the host's policy", async () => {
  const errors = [];
  const under = (policy) => {
    const settings = { trustedIssuers: [root.publicKey], policy, onError: (e) => errors.push(e) };
    return verdictOf(clientOf(new Callee(ignore, settings)).sendTask("write"));
  };
  assert.equal(await under(async (request) => request.chain.leaf.scope), "accepted");
  assert.equal(await under(() => new Set(["read"])), "SCOPE_NOT_PERMITTED admission not_started");
  const revoked = new ReadableDenial(403, "CREDENTIAL_REVOKED", "revoked");
  assert.equal(
    await under(() => Promise.reject(revoked)),
    "CREDENTIAL_REVOKED admission not_started",
  );
  assert.equal(await under(() => "write"), "POLICY_FAILED admission not_started");
  assert.match(
    errors.join(),
    /^InvalidInput: the policy's capabilities must be an array of strings$/,
  );
});

it("refuses settings that cannot work", () => {
  const channelKey = ChannelKey.generate();
  const mistakes = [
    [{ channelKey }, /explicit store/],
    [{ channelKey, store: { execute: ignore } }, /challenge secret/],
    [{ channelKey: channelKey.toBytes() }, /ChannelKey/],
    [{ previousChannelKeys: ["00"] }, /ChannelKey/],
    [{ policy: ignore }, /either/],
    [{ capabilities: "read" }, /array/],
    [{ trustedIssuers: ["00"] }, /64 hex/],
    [{ store: "redis://" }, /execute/],
    [{ legacy: "false" }, /true or false/],
    [{ readTimeoutMs: 0 }, /read timeout/],
    [{ requireCallerAttestation: "hardware" }, /trust policy/],
    [{ cors: ["*"] }, /"cors" is not one of/],
  ];
  for (const [mistake, message] of mistakes) {
    const make = () => new Callee(ignore, { ...SETTINGS, ...mistake });
    assert.throws(make, { name: "InvalidConfiguration", message });
  }
  assert.throws(() => new lib.RedisStore("redis://"), lib.InvalidConfiguration);
});

it("serves a base path, the legacy path when asked, and calls across a rotation", async () => {
  const channelKey = ChannelKey.generate();
  const store = new lib.MemoryStore();
  const settings = { ...SETTINGS, channelKey, store, basePath: "/agent/", legacy: true };
  const callee = new Callee(ignore, settings);
  const url = "http://agent.invalid/agent";
  const client = clientOf(callee, { url, trust: Trust.pinnedKey(channelKey.publicKey) });
  assert.equal((await client.sendLegacyTask("read")).unverifiedBody.accepted, true);
  assert.equal((await failure(() => clientOf(callee).connect())).reason, "handshake_failed");

  await client.connect();
  callee.rotateKey();
  assert.equal((await client.sendTask("read")).peerKey, channelKey.publicKey);
  assert.equal((await clientOf(callee, { url }).sendTask("read")).peerKey, callee.publicKey);
  assert.notEqual(callee.publicKey, channelKey.publicKey);
});

it("runs copies once, while the first is still running and after", async (t) => {
  let runs = 0;
  const handler = () => new Promise((done) => setTimeout(done, 200, new Readable(++runs)));
  const { url } = await serve(t, handler, { duplicateWaitMs: 120_000 });
  const request = await capture(await appraise(url));
  const [first, second] = await Promise.all([request.deliver(url), request.deliver(url)]);
  const later = await request.deliver(url);
  assert.deepEqual(second, first);
  assert.deepEqual(later, first);
  assert.equal(verdict(await request.outcome(first)), "accepted");
  assert.equal(verdict(await request.rewrap(url)), "REQUEST_REPLAYED duplicate unknown");
  assert.equal(runs, 1);
});

it("refuses an oversized, endless or stalled body and closes the connection", async (t) => {
  const chunk = `100001\r\n{${"x".repeat(0x100000)}`;
  for (const [rest, readTimeoutMs, cause] of [
    ["Content-Length: 9999999\r\n\r\n", 300_000, "1,048,576"],
    [`Transfer-Encoding: chunked\r\n\r\n${chunk}`, 300_000, "1,048,576"],
    ["Content-Length: 9\r\n\r\n{", 300, "in time"],
  ]) {
    const { server } = await serve(t, assert.fail, { readTimeoutMs });
    const socket = connect(server.address().port, "127.0.0.1");
    const received = [];
    socket.on("data", (data) => received.push(data)).on("error", ignore);
    socket.write(`POST ${TASK_PATH} HTTP/1.1\r\nHost: a\r\n${rest}`);
    await new Promise((closed) => socket.on("close", closed));
    assert.match(received.join(""), /^HTTP\/1.1 400 .*connection: close/is);
    assert.ok(received.join("").includes(cause), cause);
  }
  const stalled = { method: "POST", body: new ReadableStream(), duplex: "half" };
  const callee = new Callee(assert.fail, { ...SETTINGS, readTimeoutMs: 300 });
  assert.equal((await callee.fetch(new Request(`http://a${TASK_PATH}`, stalled))).status, 400);
});

for (const platform of ["sev-snp", "tdx"]) {
  it(`attests itself and appraises its callers on synthetic ${platform}`, async (t) => {
    const provider = spawn(PYTHON, ["-m", "hardware"], { cwd: inRepository("tests") });
    t.after(() => provider.stdin.end());
    const ask = async (request) => {
      provider.stdin.write(`${JSON.stringify({ platform, ...request })}\n`);
      return JSON.parse(await firstLine(provider));
    };
    const attesterWith =
      (options) =>
      async ({ publicKey: key, nonce, role }) => {
        const { attestation } = (await ask({ options, key, nonce, role })).offer;
        const rawEvidence = Buffer.from(attestation.raw_evidence, "base64url");
        return { platform, claimedMeasurement: "a claim", rawEvidence };
      };
    const { policy } = await ask({});
    const trust = Trust.fromPolicy(policy);
    const callee = new Callee((task) => new Readable(task.callerMeasurement), {
      ...SETTINGS,
      attester: attesterWith({}),
      requireCallerAttestation: "hardware",
      callerTrust: trust,
    });
    const send = (attester) => clientOf(callee, { trust }).sendTask("read", { attester });

    const { measurement, body } = await send(attesterWith({}));
    assert.equal(measurement, policy.measurements[0]);
    assert.equal(body.readable_data, policy.measurements[0]);
    for (const bad of [
      attesterWith({ flaw: "swapped_key" }),
      lib.Evidence.softwareOnly,
      undefined,
    ]) {
      assert.equal(await verdictOf(send(bad)), "ATTESTATION_FAILED admission not_started");
    }
  });
}

it("gives up on an attester that hangs, and tells it so", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const errors = [];
  let signal;
  const attester = (_binding, context) => {
    signal = context.signal;
    return new Promise(ignore);
  };
  const callee = new Callee(ignore, { ...SETTINGS, attester, onError: (e) => errors.push(e.name) });
  const offer = callee.fetch(new Request("http://agent.invalid/.well-known/ca2a/channel?nonce=n"));
  t.mock.timers.tick(25_000);
  assert.equal((await offer).status, 500);
  assert.equal(signal.aborted, true);
  assert.deepEqual(errors, ["TimeoutError"]);
});

it("appraises callers with the host's verifier", async () => {
  const callerTrust = Trust.verifier(({ evidence }) => evidence.rawEvidence[0] === 1 && "verified");
  const settings = { ...SETTINGS, callerTrust, onError: ignore };
  const client = clientOf(new Callee((task) => new Readable(task.callerMeasurement), settings));
  const send = (byte) =>
    client.sendTask("read", {
      attester: () => ({
        platform: "tpm",
        claimedMeasurement: "m",
        rawEvidence: Uint8Array.of(byte),
      }),
    });
  assert.equal((await send(1)).body.readable_data, "verified");
  assert.equal(await verdictOf(send(2)), "ATTESTATION_FAILED admission not_started");
});

it("gives the reference client and ours the reference's verdict on each chain", async (t) => {
  const peer = await launchPeer();
  t.after(peer.close);
  const { url } = await serve(t, ignore, { trustedIssuers: [peer.root_key] });
  const script = inRepository("wasm/test/support/callers.py");
  const { stdout } = await promisify(execFile)(PYTHON, [script, peer.reference_url, url]);
  const { chains, verdicts } = JSON.parse(stdout);
  const [expected, fromOurCallee] = verdicts;
  assert.ok(new Set(expected).size > 8, expected);
  assert.deepEqual(fromOurCallee, expected);

  const key = lib.SigningKey.parse(peer.holder_pem);
  for (const [index, chain] of chains.entries()) {
    const client = new Client(url, new lib.Identity(chain, key), { trust: Trust.unattested() });
    const result = await client.sendTask("read", { recordId: "record-1" }).catch((error) => error);
    if (expected[index] === "CREDENTIAL_EXPIRED") {
      // It ended long ago, so our client does not send it.
      assert.deepEqual([result.outcome, result.reason], ["not_sent", "invalid_chain"]);
    } else {
      assert.equal(result.code ?? result.body.record.record_hash, expected[index]);
    }
  }
});

it("runs a task once and accepts it when Chromium resends it", async (t) => {
  const site = await serveSite(inRepository("wasm/test"));
  t.after(site.close);
  const posted = [];
  let runs = 0;
  // The reused connection dies once the task has started, which is when Chromium sends it again.
  const handler = async () => {
    runs++;
    await once(posted[0].destroy(), "close");
  };
  const agent = await serve(t, handler, { corsOrigins: [site.url] });
  agent.server.keepAliveTimeout = 0;
  agent.server.on("request", ({ method, socket }) => method === "POST" && posted.push(socket));

  const browser = await launchChromium();
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(`${site.url}/package.json`);
  const call = async ([url, chain, pem]) => {
    const lib = await import("/node_modules/ca2a-response/wasm/dist/base.browser.js");
    const identity = new lib.Identity(JSON.parse(chain), lib.SigningKey.parse(pem));
    const client = new lib.Client(url, identity, { trust: lib.Trust.unattested() });
    return (await client.sendTask("read")).outcome;
  };
  const outcome = await page.evaluate(call, [agent.url, chain.toJson(), holder.toPem()]);
  assert.deepEqual(
    { outcome, posts: posted.length, runs },
    { outcome: "accepted", posts: 2, runs: 1 },
  );
});
