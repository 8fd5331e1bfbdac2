// An agent on the A2A SDK that calls onward for its users. test_grants.py says how it is driven.

import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { AgentCard, Message, Part } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { jsonRpcHandler } from "@a2a-js/sdk/server/express";
import express from "express";
import { described, eventsOf } from "./a2a_methods.js";
import { Client, createClient, Gateway, identityOf, Trust, userBuilder, userOf } from "./packed.js";

const clients = new Map();

function sharedClient(url, key) {
  if (!clients.has(key)) clients.set(key, new Client(url, null, { trust: Trust.pinnedKey(key) }));
  return clients.get(key);
}

async function callOnward(identity, receipts, { url, key, method, params, binding }) {
  const client = sharedClient(url, key);
  if (binding === null) {
    const { path, ...request } = params;
    const response = await client.sealedFetch("agent", { identity })(url + path, {
      method,
      ...request,
    });
    const headers = Object.fromEntries(response.headers);
    return { status: response.status, headers, body: await response.text() };
  }
  const onReceipt = (receipt) => receipts.push(receipt.toJson());
  const options = { identity, receipt: true, onReceipt, preferredTransports: [binding] };
  const [agent, events] = [await createClient(client, "agent", options), []];
  for await (const event of eventsOf(agent, method, params)) events.push(event);
  return events;
}

const executor = {
  async execute(context, events) {
    const answer = { user: userOf(context), receipts: [] };
    try {
      const order = JSON.parse(Part.toJSON(context.userMessage.parts[0]).text);
      answer.result = await callOnward(identityOf(context), answer.receipts, order);
    } catch (error) {
      answer.error = described(error);
    }
    const parts = [{ text: JSON.stringify(answer) }];
    const reply = { messageId: crypto.randomUUID(), role: "ROLE_AGENT", parts };
    events.publish(AgentEvent.message(Message.fromJSON(reply)));
  },
};

const card = AgentCard.fromJSON(JSON.parse(readFileSync(new URL("card.json", import.meta.url))));
const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
const gateway = new Gateway(
  express().use("/rpc", jsonRpcHandler({ requestHandler, userBuilder })),
  {
    capability: "plan",
    trustedIssuers: [process.argv[2]],
    manyUsers: true,
    receipts: true,
  },
);
const server = createServer(gateway.listener).listen(0, "127.0.0.1", () => {
  const url = `http://127.0.0.1:${server.address().port}`;
  console.log(JSON.stringify({ url, key: gateway.publicKey, signer: gateway.signer }));
});
