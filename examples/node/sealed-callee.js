import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Callee, Sealed } from "ca2a-response/callee";

async function* answer(prompt) {
  for (const word of `Only you can read this, word by word. You said: ${prompt}`.split(" ")) {
    yield `${word} `;
    await sleep(150);
  }
}

const callee = new Callee((task) => new Sealed(answer(Buffer.from(task.payload ?? []))), {
  trustedIssuers: [process.env.ROOT_KEY],
  capabilities: ["read"],
  sealed: "require",
});

const server = createServer(callee.serverOptions, callee.listener);
server.listen(process.env.PORT, "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${server.address().port} ${callee.publicKey}`);
});
