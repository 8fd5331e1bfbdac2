// Compiled against the installed package. A line marked as an error must be one.

import { type Accepted, Client, Denied, type Identity, Peer, Trust } from "ca2a-response";
import { Callee, Gateway, Readable, Sealed, taskOf } from "ca2a-response/callee";
import * as hardware from "ca2a-response/hardware";

declare const identity: Identity;

const trust = hardware.Trust.tdx({ measurements: [], collateral: "" });
const client = new Client("https://agent.example", identity, { trust });
const reply: Accepted = await client.sendTask("read", { payload: new Uint8Array() });
await fetch("https://log.example", { method: "POST", body: reply.bodyBytes });

export const codeOf = (error: unknown) => (error instanceof Denied ? error.code : null);

const settings = { trustedIssuers: [], capabilities: [], callerTrust: trust };
new Callee(async (task) => new Readable(task.subject), settings).fetch(new Request("/"));
new Callee(() => {}, settings);
new Callee(() => new Sealed(new Blob([]).stream()), { ...settings, sealed: "require" });

const sealed: Accepted = await client.sendSealedTask("read", { payload: "", idleTimeoutMs: 1 });
for await (const item of client.streamSealedTask("read")) new Blob([item, sealed.bodyBytes]);

export const dropIn: typeof fetch = client.sealedFetch("read", { timeoutMs: 1 });
export const peerKey: string = (await client.sealedFetch("read")("/")).clone().peerKey;
const gateway = { capability: "read", trustedIssuers: [], manyUsers: true };
new Gateway({ fetch: (request) => new Response(taskOf(request)?.subject) }, gateway);
new Gateway({ listener: () => {} }, { ...gateway, furtherCapability: ({ path }) => path });

// @ts-expect-error: a bare function could be either kind of app.
new Gateway(() => new Response(), gateway);
// @ts-expect-error: a stream may have no acceptance.
client.streamSealedTask("read").accepted.body;
// @ts-expect-error: a sealed call has no readable fields.
client.sendSealedTask("read", { messageFields: {} });
// @ts-expect-error: JSON goes through `Sealed.json`.
new Sealed({ score: 0.5 });
// @ts-expect-error: a handler's data must be marked as readable.
new Callee(() => ({ data: 1 }), settings);
// @ts-expect-error: trust has no default.
new Client("https://agent.example", identity, {});
// @ts-expect-error: hardware policies are not in the base entry point.
Trust.tdx;
// @ts-expect-error: a peer comes from an appraisal.
new Peer();
// @ts-expect-error: a legacy reply has no assurance.
(await client.sendLegacyTask("read")).assurance;
