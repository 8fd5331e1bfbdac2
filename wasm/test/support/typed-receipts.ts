// Compiled against the installed package. A line marked as an error must be one.

import { Client, type Denied, Receipt, Trust } from "ca2a-response";
import { Callee } from "ca2a-response/callee";
import { Facts, InvalidReceipt, lineage, verifyReceipt } from "ca2a-response/receipts";

declare const denied: Denied;

const trust = Trust.pinnedKey("first", "second", { signers: ["signer"] });
const shared = new Client("https://agent.example", null, { trust });
const save = async (receipt: Receipt) => void receipt.withoutSalts("payload").toJson();

new Callee(
  async ({ identity }) => {
    // @ts-expect-error: a task has no identity without a grant.
    await shared.sendTask("read", { identity });
    if (!identity) return;
    await shared.sendSealedTask("read", { identity, grant: ["read"], grantLifetimeMs: 1 });
    const response = await shared.sealedFetch("read", { receipt: true, onReceipt: save })("/", {
      method: "POST",
      identity,
    });
    response.receipt?.responseRecord satisfies Uint8Array | null | undefined;
  },
  { trustedIssuers: [], capabilities: [], receipts: true, onReceipt: save },
).signer satisfies string;

const facts = await verifyReceipt(denied.receipt ?? Receipt.fromJson(""), {
  trust,
  trustedIssuers: [],
  payload: new Blob([]),
  output: new Blob([]).stream(),
  body: denied.bodyBytes,
  request: denied.receipt?.requestRecord,
});
lineage([facts]) satisfies (number | null | "unproven")[];
export const isForged = (error: unknown) =>
  error instanceof InvalidReceipt && error.check === "proof";

// @ts-expect-error: a grant is a list.
shared.sendSealedTask("read", { grant: "read" });
// @ts-expect-error: only a sealed call has a receipt.
shared.sendTask("read", { receipt: true });
// @ts-expect-error: facts come from a verification.
new Facts();
// @ts-expect-error: a lineage takes no receipt that has not been verified.
lineage([Receipt.fromJson("")]);
// @ts-expect-error: there is no such content.
denied.receipt?.withoutSalts("head");
