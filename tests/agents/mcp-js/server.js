// The SDK's server with its default check of the host, behind a gateway on the given address.

import { createServer } from "node:http";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { Gateway } from "../packed.js";

const [root, address] = process.argv.slice(2);

const app = createMcpExpressApp().post("/mcp", async (request, response) => {
  const tools = new McpServer({ name: "tools", version: "1" });
  tools.registerTool("greet", {}, () => ({ content: [{ type: "text", text: "hello" }] }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await tools.connect(transport);
  await transport.handleRequest(request, response, request.body);
});

const gateway = new Gateway(app, { capability: "agent", trustedIssuers: [root], manyUsers: true });
const server = createServer(gateway.listener).listen(0, address, () => {
  const url = `http://${address}:${server.address().port}`;
  console.log(JSON.stringify({ url, channel_key: gateway.publicKey }));
});
