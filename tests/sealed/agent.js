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
const { Callee, ChannelKey, MemoryStore, Readable, ReadableDenial, Sealed } = await import(
  pathToFileURL(resolve("ca2a-response/callee"))
);

const [folder, settings] = process.argv.slice(2);
const text = (bytes) => new TextDecoder().decode(bytes);
const bytes = (string) => new TextEncoder().encode(string);

function note(event, details) {
  appendFileSync(join(folder, "events"), `${JSON.stringify({ event, ...details })}\n`);
}

function inJavaScript([name, value]) {
  const camelCase = name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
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

async function handle(task) {
  const digest = task.payload ? createHash("sha256").update(task.payload).digest("hex") : null;
  note("ran", { record_id: task.recordId, sealed: task.sealed, payload_sha256: digest });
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
    case "rotate":
      callee.rotateKey(ChannelKey.fromBytes(task.payload));
  }
}

const options = Object.fromEntries(Object.entries(JSON.parse(settings)).map(inJavaScript));
const callee = new Callee(handle, { store, ...options });
const server = createServer(callee.listener).listen(0, "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${server.address().port}`);
});
process.stdin.resume().on("end", () => process.exit());
