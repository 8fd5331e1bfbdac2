// An agent that delegates one task, and does the right thing with each outcome.
// Usage: node agent.js URL CHANNEL_KEY CHAIN_FILE KEY_FILE CAPABILITY

import { readFile } from "node:fs/promises";
import { CallError, Chain, Client, Identity, SigningKey, Trust } from "ca2a-response";

const [url, channelKey, chainFile, keyFile, capability] = process.argv.slice(2);

try {
  const chain = Chain.fromJson(await readFile(chainFile));
  const identity = new Identity(chain, SigningKey.parse(await readFile(keyFile)));
  const client = new Client(url, identity, { trust: Trust.pinnedKey(channelKey) });

  const reply = await client.sendTask(capability, { payload: "hello", timeoutMs: 60_000 });
  console.log(`accepted (${reply.assurance}), request ${reply.requestSha256}`);
  console.log(JSON.stringify(reply.body));
} catch (error) {
  if (!(error instanceof CallError)) throw error;
  console.error(`${error}`);
  console.error(
    error.execution === "not_started"
      ? "The task did not run."
      : "The task may have run: find out before you send it again.",
  );
  process.exitCode = 1;
}
