// Times the caller's half of an exchange, for this package and two baselines: caller.js DIRECTORY

import { readFileSync, writeFileSync } from "node:fs";
import { ChannelKey, Peer, PendingResponse } from "ca2a-response";
import { noble, nodeCrypto } from "./baselines.js";

const [directory] = process.argv.slice(2);
const agent = ChannelKey.generate();
const peer = Peer.unattested(agent.publicKey);

const contenders = {
  node: (message) => new PendingResponse(peer, message),
  "node-noble": noble(agent.publicKey),
  "node-crypto": nodeCrypto(agent.publicKey),
};

/** Milliseconds, without the agent's answering in between. */
function exchange(begin, message, body) {
  const started = performance.now();
  const pending = begin(message);
  const sent = performance.now();
  const reply = agent.receive(pending.requestBytes).accept(body);
  const answered = performance.now();
  if (pending.verify(reply.status, reply.bytes).body.accepted !== true) throw new Error("no body");
  return sent - started + (performance.now() - answered);
}

function medianSeconds(run, milliseconds) {
  const times = [];
  const until = performance.now() + milliseconds;
  while (times.length < 9 || performance.now() < until) times.push(run());
  return times.sort((a, b) => a - b)[times.length >> 1] / 1000;
}

for (const [name, begin] of Object.entries(contenders)) {
  const medians = {};
  for (const size of ["typical", "medium", "large"]) {
    const message = JSON.parse(readFileSync(`${directory}/${size}.message.json`));
    const body = readFileSync(`${directory}/${size}.body.json`);
    const run = () => exchange(begin, message, body);
    medianSeconds(run, 1000); // Lets the compilers warm up.
    medians[size] = medianSeconds(run, 1000);
  }
  writeFileSync(`${directory}/results/${name}.json`, JSON.stringify(medians));
}
