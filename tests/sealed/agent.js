// The Node callee as an agent under test. agents.py says what that is.

import { createHash } from "node:crypto";
import { appendFileSync, existsSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

// The packed package, as the JavaScript tests install it.
const { resolve } = createRequire(new URL("../../wasm/test/", import.meta.url));
const { Callee, ChannelKey, Evidence, Gateway, MemoryStore, Readable, ReadableDenial, Sealed } =
  await import(pathToFileURL(resolve("ca2a-response/callee")));
const { Client, Denied, Trust } = await import(pathToFileURL(resolve("ca2a-response")));

const [folder, settings] = process.argv.slice(2);
const text = (bytes) => new TextDecoder().decode(bytes);
const bytes = (string) => new TextEncoder().encode(string);

function note(event, details) {
  appendFileSync(join(folder, "events"), `${JSON.stringify({ event, ...details })}\n`);
}

/** Answers with the request's target, under the length that `x-length` states. */
function httpApp(request) {
  note("served");
  const [{ pathname, search }, length] = [new URL(request.url), request.headers.get("x-length")];
  const headers = length ? { "content-length": length } : {};
  return new Response(bytes(pathname + search), { headers });
}

function noteOutcome({ requestSha256, subject }) {
  note("outcome", { request_sha256: requestSha256, subject: subject ?? null });
}

function noteReceipt(receipt) {
  note("receipt", { request_sha256: receipt.requestSha256, file: receipt.toJson() });
}

/** Its evidence is the bare digest that hardware would sign. */
function imitatedHardware(binding) {
  const rawEvidence = binding.digest("sev-snp");
  return { platform: "sev-snp", claimedMeasurement: "imitated", rawEvidence };
}

function watchedAttester() {
  note("attested");
  return Evidence.softwareOnly();
}

const READERS = {
  attester: (kind) => ({ watched: watchedAttester, imitated: imitatedHardware })[kind],
  on_receipt: () => noteReceipt,
  on_outcome: () => noteOutcome,
  challenge_secret: (hex) => Buffer.from(hex, "hex"),
  channel_key: (hex) => ChannelKey.fromBytes(Buffer.from(hex, "hex")),
};

function inJavaScript([name, value]) {
  const camelCase = name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  if (name in READERS) return [camelCase, READERS[name](value)];
  return /_(timeout|wait|lifetime)$/.test(name)
    ? [`${camelCase}Ms`, value * 1000]
    : [camelCase, value];
}

const memory = new MemoryStore();
const store = {
  async execute(command) {
    if (existsSync(join(folder, "store-down"))) throw new Error("down");
    const reply = await memory.execute(command);
    note("store", { command });
    return reply;
  },
};

async function released(task) {
  while (!existsSync(join(folder, task.recordId))) await sleep(10);
}

async function* waitingStream(task) {
  yield bytes("first");
  await released(task);
  yield bytes("second");
}

function* failingStream(task) {
  yield task.payload;
  throw new RangeError(text(task.payload));
}

function* endlessStream(task) {
  let made = 0;
  try {
    for (;;) {
      made += task.payload.length;
      yield task.payload;
    }
  } finally {
    note("closed", { record_id: task.recordId, bytes_made: made });
  }
}

/** Makes the call that the payload describes with the task's identity, and gives its receipt. */
async function callOnward(task) {
  const { url, policy, grant, grant_lifetime } = JSON.parse(text(task.payload));
  const outcome = await new Client(url, null, { trust: Trust.fromPolicy(policy) })
    .sendSealedTask("read", {
      payload: bytes("onward"),
      identity: task.identity,
      receipt: true,
      timeoutMs: 50_000,
      grant: grant ?? undefined,
      grantLifetimeMs: grant_lifetime ? grant_lifetime * 1000 : undefined,
    })
    .catch((error) => (error instanceof Denied ? error : Promise.reject(error)));
  return outcome.receipt.toJson();
}

function parties({ user, subject, parentRequestSha256, identity }) {
  const chain = identity ? identity.chain : null;
  return { user, subject, parent_request_sha256: parentRequestSha256, identity: chain };
}

async function handle(task) {
  const digest = task.payload ? createHash("sha256").update(task.payload).digest("hex") : null;
  note("ran", { record_id: task.recordId, sealed: task.sealed, payload_sha256: digest });
  note("parties", { record_id: task.recordId, ...parties(task) });
  switch (task.recordId.split(".")[0]) {
    case "echo":
      return new Sealed(task.payload ?? bytes(""));
    case "text":
      return new Sealed("café");
    case "items":
      return new Sealed([bytes("one"), bytes(""), "three"]);
    case "readable":
      return new Readable({ note: "hello" });
    case "deny":
      throw new ReadableDenial(402, "UNPAID", text(task.payload));
    case "fail":
      throw new RangeError(text(task.payload));
    case "fail-midway":
      return new Sealed(failingStream(task));
    case "endless":
      return new Sealed(endlessStream(task));
    case "wait-midway":
      return new Sealed(waitingStream(task));
    case "wait":
      await released(task);
      note("finished", { record_id: task.recordId });
      return new Sealed(bytes("done"));
    case "onward":
      return new Sealed(await callOnward(task));
    case "rotate":
      callee.rotateKey(ChannelKey.fromBytes(task.payload));
  }
}

const options = Object.fromEntries(Object.entries(JSON.parse(settings)).map(inJavaScript));
const { gateway, trustedIssuers, receipts } = options;
const callee = gateway
  ? new Gateway({ fetch: httpApp }, { capability: "read", trustedIssuers, receipts, manyUsers: true })
  : new Callee(handle, { store, ...options });
const server = createServer(callee.listener).listen(0, "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${server.address().port}`);
});
process.stdin.resume().on("end", () => process.exit());
