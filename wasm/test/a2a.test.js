// The helpers for the A2A SDK. tests/agents runs the SDKs' whole API, in both languages.

import assert from "node:assert/strict";
import { it } from "node:test";
import { AgentCard, Message, SendMessageRequest } from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, restHandler } from "@a2a-js/sdk/server/express";
import {
  BINDING,
  createClient,
  identityOf,
  publicCard,
  userBuilder,
  userOf,
} from "ca2a-response/a2a";
import { InvalidConfiguration } from "ca2a-response/callee";
import { build } from "esbuild";
import express from "express";
import { holder, notSent } from "./support/fixtures.js";
import { gateway } from "./support/gateway.js";
import { inRepository, listen } from "./support/peer.js";
import { audit, gatewayFor, newUser } from "./support/receipts.js";
import { clientAt, gate } from "./support/sealed.js";

const cardAt = (url) =>
  AgentCard.fromJSON({
    name: "Who am I",
    capabilities: { streaming: true },
    supportedInterfaces: [
      { url: `${url}/rpc`, protocolBinding: "JSONRPC", protocolVersion: "1.0" },
      { url: `${url}/rest`, protocolBinding: "HTTP+JSON", protocolVersion: "1.0" },
    ],
  });

/** An agent whose message is the text that `answer` makes of its `RequestContext`. */
function appFor(card, answer, extendedCard) {
  const executor = {
    async execute(context, events) {
      const parts = [{ text: await answer(context) }];
      const message = Message.fromJSON({ messageId: "reply", role: "ROLE_AGENT", parts });
      events.publish(AgentEvent.message(message));
      events.finished();
    },
  };
  const parts = [card, new InMemoryTaskStore(), executor, undefined, undefined, undefined];
  const requestHandler = new DefaultRequestHandler(...parts, extendedCard);
  return express()
    .use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }))
    .use("/rpc", jsonRpcHandler({ requestHandler, userBuilder }))
    .use("/rest", restHandler({ requestHandler, userBuilder }));
}

/** `inTheClear` lists the method and path of each request that the agent's server got. */
async function startAgent(t, cardUrl) {
  const { url: origin, server, close } = await listen();
  t.after(close);
  const url = `${origin}/agent`;
  const card = cardAt(cardUrl ?? url);
  const app = appFor(card, ({ context: { user } }) => `${user.isAuthenticated} ${user.userName}`);
  const inTheClear = new Set();
  server.on("request", gateway(app, { publicCard: card, basePath: "/agent" }).listener);
  server.on("request", ({ method, url }) => inTheClear.add(`${method} ${url.split("?")[0]}`));
  return { url, inTheClear };
}

const question = (configuration) =>
  SendMessageRequest.fromJSON({
    message: { messageId: "question", role: "ROLE_USER", parts: [{ text: "who?" }] },
    configuration,
  });

for (const binding of ["JSONRPC", "HTTP+JSON"]) {
  it(`calls over ${binding} as the verified user, with nothing in the clear`, async (t) => {
    const { url, inTheClear } = await startAgent(t);
    const agent = await createClient(clientAt(url), "read", { preferredTransports: [binding] });
    assert.equal(agent.transport.protocolName, binding);
    const reply = await agent.sendMessage(question());
    assert.equal(reply.parts[0].content.value, `true ${holder.publicKey}`);
    const push = question({ taskPushNotificationConfig: { url: "https://hook.invalid" } });
    await assert.rejects(agent.sendMessage(push), { code: "PUSH_NOTIFICATIONS_REFUSED" });
    assert.deepEqual(
      [...inTheClear],
      ["GET /agent/.well-known/ca2a/channel", "POST /agent/ca2a-response/sealed/v2"],
    );
  });
}

const textOf = (message) => message.parts[0].content.value;

for (const binding of ["JSONRPC", "HTTP+JSON"]) {
  it(`calls onward over ${binding} for each user, on one shared client`, async () => {
    const card = cardAt("http://agent.invalid");
    const preferredTransports = [binding];
    const onward = await createClient(gatewayFor(appFor(card, userOf)).client, "read", {
      preferredTransports,
    });
    const relay = async (context) => {
      const options = { identity: identityOf(context) };
      return onward.sendMessage(question(), options).then(textOf, ({ reason }) => reason);
    };
    const { shared, trust } = gatewayFor(appFor(card, relay));
    const [first, second, receipts] = [await newUser(), await newUser(), []];
    const options = { preferredTransports, identity: first.identity };
    const allTold = gate();
    const onReceipt = (receipt) => receipts.push(receipt) === 3 && allTold.open();
    const agent = await createClient(shared, "read", {
      ...options,
      grant: ["read"],
      receipt: true,
      onReceipt,
    });

    assert.equal(textOf(await agent.sendMessage(question())), first.key);
    const events = agent.sendMessageStream(question(), { identity: second.identity });
    assert.equal(textOf((await events.next()).value.payload.value), second.key);
    // This leaves the stream at its last event.
    await events.return();
    await allTold.opened;
    const facts = await Promise.all(receipts.map((receipt) => audit(receipt, trust)));
    // The first is the card's.
    assert.deepEqual(
      facts.map(({ user }) => user),
      [first.key, first.key, second.key],
    );

    const withoutGrant = await createClient(shared, "read", options);
    assert.equal(textOf(await withoutGrant.sendMessage(question())), "invalid_input");
    await notSent(() => agent.getTask({ id: "t" }, { identity: undefined }), "invalid_input");
  });
}

it("gives one call its own grant and card, and no identity to fall back on", async () => {
  const card = cardAt("http://agent.invalid");
  card.capabilities.extendedAgentCard = true;
  const scopeOf = (context) => identityOf(context).chain.leaf.scope.join();
  const extended = async ({ user }) => ({ ...card, name: user.userName, capabilities: {} });
  const { shared } = gatewayFor(appFor(card, scopeOf, extended));
  const users = [await newUser(), await newUser()];
  const [{ identity }] = users;
  const options = { cardIdentity: identity, grant: ["read", "write"] };
  const agent = await createClient(shared, "read", options);

  await notSent(() => agent.sendMessage(question()), "identity_failed");
  assert.equal(textOf(await agent.sendMessage(question(), { identity, grant: ["read"] })), "read");
  for (const { identity, key } of users) {
    assert.equal((await agent.getAgentCard({ identity })).name, key);
  }

  const before = async (call) => Object.assign(call.options, { identity: users.pop().identity });
  const clientConfig = { interceptors: [{ before, after: async () => {} }] };
  const intercepted = await createClient(shared, "read", { ...options, clientConfig });
  for (const { key } of users.toReversed()) {
    assert.equal((await intercepted.getAgentCard({})).name, key);
  }
});

it("does not follow a card to another origin", async (t) => {
  const { url } = await startAgent(t, "http://other.invalid");
  const agent = await createClient(clientAt(url), "read");
  await notSent(() => agent.sendMessage(question()), "invalid_url");
});

it("shows a stock client a card with no binding that it knows", async (t) => {
  const { url } = await startAgent(t);
  await assert.rejects(new ClientFactory().createFromUrl(`${url}/`), /No compatible transport/);
  const served = await (await fetch(`${url}/.well-known/agent-card.json`)).json();
  assert.deepEqual(served, publicCard(cardAt(url)));
  assert.deepEqual(
    served.supportedInterfaces.map(({ protocolBinding }) => protocolBinding),
    [BINDING, BINDING],
  );
  assert.throws(() => publicCard({}), InvalidConfiguration);
});

it("builds no authenticated user for a request without a task", async () => {
  const request = { headers: { "ca2a-subject": holder.publicKey }, user: { userName: "x" } };
  assert.deepEqual(await userBuilder(request), { isAuthenticated: false, userName: "" });
  const unverified = { context: { user: { isAuthenticated: true, userName: holder.publicKey } } };
  for (const read of [userOf, identityOf]) assert.throws(() => read(unverified), /userBuilder/);
});

it("keeps the SDK out of the other entry points, and the callee out of a page", async () => {
  const inputsOf = async (...entries) => {
    const contents = entries.map((entry) => `export * from "ca2a-response${entry}";`).join("");
    const stdin = { contents, resolveDir: inRepository("wasm/test") };
    const options = { stdin, bundle: true, format: "esm", write: false, metafile: true };
    return `${Object.keys((await build(options)).metafile.inputs)}`;
  };
  assert.doesNotMatch(await inputsOf("/callee", "/receipts", "/hardware", ""), /@a2a-js/);
  const page = await inputsOf("", "/a2a/client");
  assert.match(page, /@a2a-js/);
  assert.doesNotMatch(page, /callee/);
});
