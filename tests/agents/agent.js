// An agent on the A2A SDK and Express. a2a_setups.py says what it does.

import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AgentCard, Part, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import {
  agentCardHandler,
  jsonRpcHandler,
  restHandler,
  UserBuilder,
} from "@a2a-js/sdk/server/express";
import express from "express";
import { Gateway, userBuilder } from "./packed.js";

const [folder, root, publicUrl, servedUrl, onlyUser] = process.argv.slice(2);
const memory = new Map();
const contextIds = new Map();

function updater(taskId, events) {
  const ids = { taskId, contextId: contextIds.get(taskId) };
  return {
    enter(state) {
      const update = { ...ids, status: { state: `TASK_STATE_${state}` } };
      events.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON(update)));
    },
    add(...parts) {
      const update = { ...ids, artifact: { artifactId: crypto.randomUUID(), parts } };
      events.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON(update)));
    },
  };
}

const executor = {
  async execute({ taskId, contextId, task: earlier, userMessage, context }, events) {
    contextIds.set(taskId, contextId);
    const fresh = { id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } };
    events.publish(AgentEvent.task(earlier ?? Task.fromJSON(fresh)));
    const task = updater(taskId, events);
    const [command, ...parts] = userMessage.parts.map(Part.toJSON);
    if (command.text === "ask") return task.enter("INPUT_REQUIRED");
    task.enter("WORKING");
    if (command.text === "echo") {
      task.add({ text: context.user.userName }, ...parts);
    } else if (command.text === "note") {
      memory.set(contextId, [...(memory.get(contextId) ?? []), ...parts]);
      task.add({ text: contextId }, ...memory.get(contextId));
    } else {
      for (const step of ["one", "two"]) {
        task.add({ text: step });
        while (!existsSync(join(folder, `${taskId}-${step}`))) await sleep(10);
      }
    }
    task.enter("COMPLETED");
  },

  async cancelTask(taskId, events) {
    updater(taskId, events).enter("CANCELED");
  },
};

function agentAt(url, tellUsersApart) {
  const userBuilder = onlyUser ? UserBuilder.noAuthentication : tellUsersApart;
  const text = readFileSync(new URL("card.json", import.meta.url), "utf8").replaceAll("URL", url);
  const card = AgentCard.fromJSON(JSON.parse(text));
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  const app = express()
    .use(express.json({ limit: "16mb" }))
    .use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }))
    .use("/inner-rpc", jsonRpcHandler({ requestHandler, userBuilder }))
    .use("/inner-rest", restHandler({ requestHandler, userBuilder }));
  return { app, card };
}

async function listen() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

async function userFromHeader(request) {
  return { isAuthenticated: true, userName: request.headers["ca2a-user"] };
}

const [sealed, plain] = [await listen(), await listen()];
const { app, card } = agentAt(publicUrl, userBuilder);
const users = onlyUser ? { user: onlyUser } : { manyUsers: true };
const settings = { capability: "agent", trustedIssuers: [root], publicCard: card, ...users };
const gateway = new Gateway(app, { ...settings, receipts: true });
sealed.server.on("request", gateway.listener);
plain.server.on("request", agentAt(servedUrl, userFromHeader).app);
const keys = { key: gateway.publicKey, signer: gateway.signer };
console.log(JSON.stringify({ url: sealed.url, plain: plain.url, ...keys }));
