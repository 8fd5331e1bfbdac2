// The A2A SDK's client. remote.py says how it is driven.

import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { ClientFactory, ClientFactoryOptions } from "@a2a-js/sdk/client";
import { described, eventsOf } from "./a2a_methods.js";
import { Chain, Client, createClient, Identity, SigningKey, Trust } from "./packed.js";

function connect({ url, binding, key, files }) {
  const options = { preferredTransports: [binding] };
  if (key === undefined) {
    const stock = ClientFactoryOptions.createFrom(ClientFactoryOptions.default, options);
    return new ClientFactory(stock).createFromUrl(url);
  }
  const chain = Chain.fromJson(readFileSync(`${files}.json`));
  const identity = new Identity(chain, SigningKey.parse(readFileSync(`${files}.pem`)));
  const client = new Client(url, identity, { trust: Trust.pinnedKey(key) });
  return createClient(client, "agent", options);
}

async function carryOut({ number, method, params, ...order }) {
  const tell = (news) => console.log(JSON.stringify({ number, ...news }));
  try {
    for await (const event of eventsOf(await connect(order), method, params)) tell({ event });
    tell({});
  } catch (error) {
    tell({ error: described(error) });
  }
}

for await (const line of createInterface({ input: process.stdin })) carryOut(JSON.parse(line));
