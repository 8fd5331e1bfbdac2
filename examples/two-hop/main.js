// A user asks a JavaScript agent, which passes the work on to a Python one. The second provenance
// record names the first. PYTHON is an interpreter that has ca2a_response and uvicorn.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { Callee, Chain, Client, Identity, Readable, SigningKey, Trust } from "ca2a-response/callee";

// The root delegates to the user, who delegates less to the assistant.
const [root, user, assistant] = Array.from({ length: 3 }, SigningKey.generate);
const userChain = await Chain.issue(root, {
  subject: user.publicKey,
  scope: ["read", "summarize"],
});
const assistantChain = await userChain.extend(user, {
  subject: assistant.publicKey,
  scope: ["read"],
});

const script = fileURLToPath(new URL("archive.py", import.meta.url));
const python = spawn(process.env.PYTHON ?? "python3", [script, root.publicKey], {
  stdio: ["ignore", "pipe", "inherit"],
});
process.on("exit", () => python.kill());
const [announcement] = await once(createInterface(python.stdout), "line");
const [archiveUrl, archiveKey] = announcement.split(" ");
const archive = new Client(archiveUrl, new Identity(assistantChain, assistant), {
  trust: Trust.pinnedKey(archiveKey),
});

async function summarize(task) {
  const reply = await archive.sendTask("read", {
    payload: task.payload,
    parentRecordHash: task.recordHash,
  });
  return new Readable({ next_record: reply.body.record });
}

const callee = new Callee(summarize, {
  trustedIssuers: [root.publicKey],
  capabilities: ["summarize"],
});
const server = createServer(callee.listener).listen(0, "127.0.0.1");
await once(server, "listening");

const url = `http://127.0.0.1:${server.address().port}`;
const trust = Trust.pinnedKey(callee.publicKey);
const client = new Client(url, new Identity(userChain, user), { trust });
const { body } = await client.sendTask("summarize", { payload: "the quarterly report" });

console.log("JavaScript record:", body.record.record_hash);
console.log("Python's parent:  ", body.readable_data.next_record.parent_record_hash);
server.close();
python.kill();
