import { CallError, Chain, Client, Identity, SigningKey } from "ca2a-response";
import { Readable } from "ca2a-response/callee";
import { Trust } from "ca2a-response/hardware";
import { lineage } from "ca2a-response/receipts";

declare const process: { env: { SETTINGS: string } };

async function main(): Promise<void> {
  const { url, chain, secret, channelKey } = JSON.parse(process.env.SETTINGS);
  const identity = new Identity(Chain.fromJson(chain), SigningKey.parse(secret));
  const client = new Client(url, identity, { trust: Trust.pinnedKey(channelKey) });
  if (lineage([]).includes("unproven")) throw new Error("a parent of nothing");
  const reply = await client.sendTask("read");
  console.log(new Readable(reply.body.record.record_hash).data);
  await client.sendTask("write").catch((error: unknown) => {
    if (error instanceof CallError && error.outcome === "denied") console.log(error.code);
  });
}

main();
