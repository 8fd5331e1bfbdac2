// Getting a receipt and verifying it, in any runtime.

export async function audit(lib, { url, policy, chain, key }) {
  const identity = new lib.Identity(lib.Chain.fromJson(chain), lib.SigningKey.parse(key));
  const trust = lib.Trust.fromPolicy(policy);
  const client = new lib.Client(url, null, { trust });
  const options = { identity, payload: "pay 5", grant: ["write"], receipt: true };
  const reply = await client.sendSealedTask("read", options);
  const facts = await lib.verifyReceipt(reply.receipt.toJson(), {
    trust,
    trustedIssuers: [identity.chain.leaf.issuer],
    payload: new Blob(["pay ", "5"]),
    output: new Response(reply.output).body,
  });
  return { file: reply.receipt.toJson(), facts: { ...facts } };
}
