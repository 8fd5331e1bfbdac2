// The SDK's client. It calls each tool in one session, and prints how each call ended.

import { readFileSync } from "node:fs";
import { ClientCredentialsProvider } from "@modelcontextprotocol/sdk/client/auth-extensions.js";
import { Client as McpClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { Chain, Client, Identity, SigningKey, Trust } from "../packed.js";

const { url, key, files, calls, oauth } = JSON.parse(process.argv[2]);

const chain = Chain.fromJson(readFileSync(`${files}.json`));
const identity = new Identity(chain, SigningKey.parse(readFileSync(`${files}.pem`)));
const client = new Client(url, identity, { trust: Trust.pinnedKey(key) });
const transport = new StreamableHTTPClientTransport(new URL("/mcp", url), {
  fetch: client.sealedFetch("agent", { otherOrigins: oauth ? [oauth.expectedIssuer] : [] }),
  authProvider: oauth && new ClientCredentialsProvider(oauth),
});

const tools = new McpClient({ name: "test", version: "1" });
await tools.connect(transport);
for (const call of calls) {
  const end = await tools.callTool(call).then(
    ({ content }) => content.map(({ text }) => text).join(),
    (error) => `${error.outcome} ${error.code}`,
  );
  console.log(end);
}
await tools.close();
