// What every consumer does, once it has loaded the entry points in its own way.

const required = require("ca2a-response");

exports.calls = async function calls({ base, hardware, callee, receipts }, settings) {
  const { Chain, Client, Denied, Identity, SigningKey, Trust } = base;
  const chain = Chain.fromJson(settings.chain);
  const identity = new Identity(chain, SigningKey.parse(settings.secret));
  const trust = Trust.pinnedKey(settings.channelKey);
  const client = new Client(settings.url, identity, { trust });
  const reply = await client.sendTask("read", { payload: "hello" });
  const denial = await client.sendTask("write").catch((error) => error);

  const agent = new callee.Callee((task) => new callee.Sealed(task.payload), {
    trustedIssuers: [chain.credentials[0].issuer],
    capabilities: ["read"],
    sealed: "require",
    receipts: true,
  });
  const local = new Client("http://localhost", identity, {
    trust: Trust.pinnedKey(agent.publicKey),
    transport: base.fetchTransport((url, init) => agent.fetch(new Request(url, init))),
  });

  const echo = await local.sendSealedTask("read", { payload: "hello", receipt: true });
  const facts = await receipts.verifyReceipt(echo.receipt, {
    trust: Trust.pinnedKey(agent.publicKey, { signers: [agent.signer] }),
    trustedIssuers: [chain.credentials[0].issuer],
    output: echo.output,
  });

  let badQuote;
  try {
    hardware.evidence.verifyTdx(new Uint8Array(8), "{}");
  } catch (error) {
    badQuote = error;
  }

  return {
    reply: `${reply.outcome} ${reply.assurance} ${reply.body.granted_capability}`,
    denial: `${denial.name} ${denial.code}`,
    // In a bundle and in Node alike, `require` must give the classes that `import` gives.
    isOneClass: denial instanceof Denied && denial instanceof required.Denied,
    echo: echo.text(),
    receipt: `${facts.outcome} ${facts.checked}`,
    badQuote: badQuote.name,
  };
};
