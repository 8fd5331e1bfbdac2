// The agent that floods.py floods, at default settings: node flooded.js ROOT_KEY

import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Callee, Evidence, Sealed } from "ca2a-response/callee";

const times = process.env.REPORT_SECONDS?.split(" ");
let reports = 0;

async function attester() {
  await sleep(1000 * times[reports++ % times.length]);
  return Evidence.softwareOnly();
}

async function* ticks() {
  for (;;) {
    yield "tick";
    await sleep(1000);
  }
}

const callee = new Callee((task) => (task.capability === "stream" ? new Sealed(ticks()) : null), {
  trustedIssuers: [process.argv[2]],
  capabilities: ["work", "stream"],
  attester: times && attester,
});

const server = createServer(callee.serverOptions, callee.listener);
server.listen(0, "127.0.0.1", () => {
  console.log(JSON.stringify({ url: `http://127.0.0.1:${server.address().port}` }));
});
