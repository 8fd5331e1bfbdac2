// What the wrapper takes from the core, and the few lists that TypeScript must repeat.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { promisify } from "node:util";
import { deflateSync, gzipSync } from "node:zlib";
import * as lib from "ca2a-response/callee";
import {
  agentKey,
  clientOver,
  failure,
  identity,
  invalidInput,
  memoryAgent,
  notSent,
  offerFor,
  pinned,
  root,
  utf8,
} from "./support/fixtures.js";
import { inRepository, listen, readJson } from "./support/peer.js";

const TYPES = inRepository("wasm/test/node_modules/ca2a-response/wasm/dist/types");

/** Type-checks `source` and `others` against the packed package, and returns what tsc printed. */
async function typeErrors(t, source, others = []) {
  const parent = inRepository("wasm/test/node_modules/.scratch");
  mkdirSync(parent, { recursive: true });
  const folder = mkdtempSync(join(parent, "types-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "check.mts");
  writeFileSync(file, `import type * as lib from "ca2a-response/callee";\n${source}`);
  const flags = [
    "--ignoreConfig",
    "--noEmit",
    "--strict",
    "--module",
    "nodenext",
    "--target",
    "es2022",
  ];
  const run = promisify(execFile)(inRepository("node_modules/.bin/tsc"), [
    ...flags,
    file,
    ...others,
  ]);
  return run.then(
    () => "",
    (error) => error.stdout || error.message,
  );
}

const UNIONS = {
  execution: "lib.Execution",
  assurance: "lib.Assurance",
  stage: "lib.Stage",
  role: 'lib.Binding["role"]',
  receipt_content: "lib.ContentName",
  receipt_check: 'import("ca2a-response/receipts").InvalidReceipt["check"]',
  caller_attestation: 'lib.TaskRequest["callerAttestation"]',
  call_reason: "lib.NotSentReason | lib.LostReason | lib.UnauthenticatedReason",
  invalid_json_reason: 'lib.InvalidJson["reason"]',
  invalid_request_reason: 'lib.InvalidRequest["reason"]',
  invalid_reply_reason: 'lib.InvalidReply["reason"]',
};

it("has exactly the core's names in each union", async (t) => {
  const names = readJson("tests/conformance/names.json");
  assert.deepEqual(Object.keys(UNIONS).sort(), Object.keys(names).sort());
  // A record's literal must have every key of its type, and no other.
  const records = Object.entries(names).map(([list, members]) => {
    const literal = JSON.stringify(Object.fromEntries(members.map((name) => [name, true])));
    return `export const ${list}: Record<${UNIONS[list]}, true> = ${literal};`;
  });
  assert.equal(await typeErrors(t, records.join("\n")), "");
});

it("ships declarations that all resolve, with public constructors for its errors", async (t) => {
  const files = readdirSync(TYPES, { recursive: true }).filter((name) => name.endsWith(".d.ts"));
  const source = "export const denied: new (...parts: any[]) => Error = {} as typeof lib.Denied;";
  const paths = (names) => names.map((name) => join(TYPES, name));
  const withoutA2a = files.filter((name) => !name.startsWith("a2a"));
  assert.equal(await typeErrors(t, source, paths(withoutA2a)), "");
  // The A2A SDK's own declarations need Node's.
  assert.equal(await typeErrors(t, source, [...paths(files), "--types", "node"]), "");
});

it("types the identity of an A2A executor, and of one call", async (t) => {
  const source = `
    import type { SendMessageRequest } from "@a2a-js/sdk";
    import type { Client } from "@a2a-js/sdk/client";
    import type { RequestContext } from "@a2a-js/sdk/server";
    import { createClient, identityOf, userOf } from "ca2a-response/a2a";
    declare const [client, context, request]: [lib.Client, RequestContext, SendMessageRequest];
    const agent = await createClient(client, userOf(context), { grant: [], receipt: true });
    const identity = identityOf(context);
    if (identity) for await (const _ of agent.sendMessageStream(request, { identity }));
    // @ts-expect-error: there is none without a grant.
    await agent.sendMessage(request, { identity });
    agent satisfies Client;`;
  assert.equal(await typeErrors(t, source, ["--types", "node"]), "");
});

// Biome looks for import cycles, but not in generated files.
it("generates declarations that import nothing", () => {
  for (const build of ["base", "hardware", "callee"]) {
    const declarations = readFileSync(inRepository(`wasm/ts/generated/${build}.d.ts`), "utf8");
    assert.doesNotMatch(declarations, /^\s*import\b|\bimport\(/m);
  }
});

// Node 20 aborts if it deoptimizes during a call to one.
it("has no wasm export that returns a lone reference", () => {
  const declarations = readFileSync(inRepository("wasm/ts/generated/callee.d.ts"), "utf8");
  assert.match(declarations, /readonly delivery_advance: .* => \[/);
  assert.doesNotMatch(declarations, /readonly \w+: .* => any;/);
});

it("has the core's limit as MAX_MESSAGE_BYTES", () => {
  const padded = (length) => utf8("0".padEnd(length));
  assert.deepEqual(lib.canonicalize(padded(lib.MAX_MESSAGE_BYTES)), utf8("0"));
  assert.throws(() => lib.canonicalize(padded(lib.MAX_MESSAGE_BYTES + 1)), { reason: "too_large" });
});

it("gives a pending response 30 s by default", (t) => {
  let now = Date.now();
  t.mock.method(Date, "now", () => now);
  t.mock.method(performance, "now", () => 0);
  const verifyAfter = (milliseconds) => {
    const pending = new lib.PendingResponse(lib.Peer.unattested(agentKey.publicKey), {});
    const { bytes } = agentKey.receive(pending.requestBytes).accept({ accepted: true });
    now += milliseconds;
    return pending.verify(200, bytes);
  };
  assert.equal(verifyAfter(29_999).outcome, "accepted");
  assert.throws(() => verifyAfter(30_001), { outcome: "lost", reason: "timeout" });
});

it("throws a TypeError for a reply that is not bytes, with the outcome as its cause", async () => {
  const pending = new lib.PendingResponse(lib.Peer.unattested(agentKey.publicKey), {});
  for (const reason of ["invalid_json", "already_used"]) {
    const error = await failure(() => pending.verify(200, "{}"));
    assert.ok(error instanceof TypeError && error.cause instanceof lib.UnauthenticatedReply);
    assert.equal(error.cause.reason, reason);
  }
  await notSent(() => new lib.Handshake(pinned).finish(200, "{}"), "invalid_input");
});

it("counts a reply whose bytes are transferred away on their way in as lost", async () => {
  const agent = memoryAgent();
  const transport = (request) => {
    const { status, body } = agent(request);
    if (request.method === "GET") return { status, body };
    return {
      status,
      get body() {
        queueMicrotask(() => structuredClone(body, { transfer: [body.buffer] }));
        return body;
      },
    };
  };
  await assert.rejects(clientOver(transport).sendTask("read"), {
    name: "LostReply",
    reason: "connection_lost",
  });
});

it("says that nothing was sent when the application does", () => {
  const pending = new lib.PendingResponse(lib.Peer.unattested(agentKey.publicKey), {});
  assert.equal(pending.abandon({ nothingSent: true }).reason, "connection_failed");
});

it("refuses a policy that would ask a verifier, and has none", async () => {
  const policy = { version: 1, trust: "verifier" };
  await invalidInput(() => lib.Trust.fromPolicy(policy), "invalid_policy", /needs a function/);
});

it("keeps U+FFFD in a string, and refuses the lone surrogate that would turn into it", async () => {
  const agent = memoryAgent();
  await clientOver(agent).sendTask("read", { recordId: "\ufeff\ufffd" });
  const { metadata } = agentKey.receive(agent.requests[1].body).unverifiedMessage;
  assert.ok(Object.values(metadata).includes("\ufeff\ufffd"));

  // A store's reply is text that only the bridge checks.
  const records = new lib.MemoryStore();
  const handshakeStatus = async (suffix) => {
    const execute = (command) => records.execute(command).map((word) => word + suffix);
    const callee = new lib.Callee(() => {}, {
      trustedIssuers: [root.publicKey],
      capabilities: ["read"],
      challengeSecret: new Uint8Array(32),
      store: { execute },
    });
    const url = `http://agent.invalid${new lib.Handshake(pinned).path}`;
    return (await callee.fetch(new Request(url))).status;
  };
  assert.deepEqual([await handshakeStatus(""), await handshakeStatus("\ud800")], [200, 503]);
});

for (const [coding, compress] of [
  ["GZIP", gzipSync],
  ["identity, gzip", gzipSync],
  ["deflate", deflateSync],
  ["unknown", (bytes) => bytes],
]) {
  it(`reads a body whose Content-Encoding is ${coding}`, async (t) => {
    const server = await listen((request, response) => {
      response.setHeader("Content-Encoding", coding).end(compress(offerFor(request.url)));
    });
    t.after(server.close);
    const peer = await new lib.Client(server.url, identity, { trust: pinned }).connect();
    assert.equal(peer.publicKey, agentKey.publicKey);
  });
}

it("uses the released keys for a Redis store with no namespace", async () => {
  const keysOf = (options) =>
    new lib.RedisStore({ eval: async (_, { keys }) => keys }, options).execute([]);
  assert.deepEqual(await keysOf(), await keysOf({ namespace: "default" }));
});
