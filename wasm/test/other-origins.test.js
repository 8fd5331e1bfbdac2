// `sealedFetch`'s other origins get nothing that is the agent's.

import assert from "node:assert/strict";
import { after, it } from "node:test";
import { SealedResponse } from "ca2a-response/callee";
import { invalidInput, notSent } from "./support/fixtures.js";
import { gateway } from "./support/gateway.js";
import { listen } from "./support/peer.js";
import { clientAt } from "./support/sealed.js";

const agent = await listen(gateway({ fetch: () => new Response("sealed") }).listener);
const other = await listen((request, response) => {
  if (request.url === "/moved") response.writeHead(307, { location: agent.url }).end();
  else request.pipe(response.setHeader("x-seen", request.headers["x-key"] ?? "none"));
});
after(agent.close);
after(other.close);

const send = clientAt(agent.url).sealedFetch("read", {
  otherOrigins: [`${other.url.toUpperCase()}/`],
  headers: { "x-key": "secret" },
});

it("sends a plain request to a listed origin, and seals the agent's", async () => {
  const post = { method: "POST", body: "plain" };
  for (const request of [[other.url, post], [new Request(other.url, post)]]) {
    const response = await send(...request);
    assert.deepEqual([await response.text(), response.headers.get("x-seen")], ["plain", "none"]);
    assert.ok(!(response instanceof SealedResponse));
  }
  assert.ok((await send("/")) instanceof SealedResponse);
});

it("follows no redirect from there", async () => {
  const response = await send(`${other.url}/moved`, { redirect: "follow" });
  assert.deepEqual([response.status, response.redirected], [307, false]);
});

it("refuses an origin that is not listed, and a request for a receipt", async () => {
  await notSent(() => send(other.url.replace("127.0.0.1", "localhost")), "invalid_url");
  await notSent(() => send(other.url, { receipt: true }), "invalid_url");
});

for (const [url, origin, cause] of [
  ["https://agent.test/base", "https://agent.test", /agent's own/],
  ["https://agent.test", "HTTPS://Agent.test.:443/", /agent's own/],
  ["https://agent.test", "http://agent.test", /agent's own/],
  ["http://[::1]:8000", "http://0x7f.1:08000", /agent's own/],
  ["https://agent.test", "https://login.test/token", /has a path/],
  ["https://agent.test", "http://1.2.3.256", /no valid host/],
]) {
  it(`cannot list ${origin} beside ${url}`, async () => {
    const listing = () => clientAt(url).sealedFetch("read", { otherOrigins: [origin] });
    await invalidInput(listing, "invalid_url", cause);
  });
}
