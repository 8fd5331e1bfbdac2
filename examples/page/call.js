// Sending a task, and showing its outcome.

import { CallError, Chain, Client, Identity, InvalidInput, SigningKey, Trust } from "ca2a-response";
import { byId, showResult } from "./view.js";

const OUTCOMES = {
  sending: ["Sending…", "Appraising the agent, then sending the task."],
  streaming: ["Streaming…", "Each piece is the agent's own. The output is not whole yet."],
  accepted: ["Accepted", "The appraised key says that it accepted this very request."],
  denied: ["Denied", "The appraised key refused this very request."],
  unauthenticated: ["Unauthenticated", "A reply arrived and proves nothing, so it is not shown."],
  lost: ["Lost", "The task was sent, and no whole reply came back."],
  not_sent: ["Not sent", "Nothing of the task left. It is safe to try again."],
};

async function call(fields, chainFile, keyFile) {
  const identity = new Identity(Chain.fromJson(chainFile), SigningKey.parse(keyFile));
  const trust = fields.channelKey ? Trust.pinnedKey(fields.channelKey) : Trust.unattested();
  const url = fields.url.startsWith("/") ? location.origin + fields.url : fields.url;
  const client = new Client(url, identity, { trust });
  const options = { payload: fields.payload };
  if (!fields.sealed) return client.sendTask(fields.capability, options);

  const stream = client.streamSealedTask(fields.capability, options);
  const decoder = new TextDecoder();
  for await (const item of stream) {
    show({ outcome: "streaming" });
    byId("output").hidden = false;
    byId("output").append(decoder.decode(item, { stream: true }));
  }
  return stream.accepted;
}

function show(result) {
  const facts = {
    Assurance: result.assurance,
    "Request digest": result.requestSha256,
    "Agent's key": result.peerKey,
    Reason: result.reason,
    Code: result.code,
    Message: result.message,
    Execution: result.execution,
  };
  showResult(byId("result"), result.outcome, OUTCOMES[result.outcome], facts);
  byId("body").hidden = !result.body;
  byId("body").textContent = JSON.stringify(result.body, null, 2);
}

byId("call").addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = event.target.querySelector("button");
  button.disabled = true;
  Object.assign(byId("output"), { hidden: true, textContent: "" });
  show({ outcome: "sending" });
  try {
    const fields = Object.fromEntries(new FormData(event.target));
    const result = await Promise.all([fields.chain.arrayBuffer(), fields.key.arrayBuffer()]).then(
      (files) => call(fields, ...files),
      () => ({ outcome: "not_sent", message: "A file could not be read." }),
    );
    show(result);
  } catch (error) {
    if (error instanceof CallError) show(error);
    else if (error instanceof InvalidInput) show({ outcome: "not_sent", message: error.message });
    else throw error;
  } finally {
    button.disabled = false;
  }
});
