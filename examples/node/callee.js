// An agent in one process. Usage: ROOT_KEY=HEX PORT=8080 node callee.js

import { createServer } from "node:http";
import { Callee, Readable } from "ca2a-response/callee";

const callee = new Callee((task) => new Readable({ bytes_received: task.payload?.length ?? 0 }), {
  trustedIssuers: [process.env.ROOT_KEY],
  capabilities: ["read"],
});

const server = createServer(callee.serverOptions, callee.listener);
server.listen(process.env.PORT, "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${server.address().port} ${callee.publicKey}`);
});
