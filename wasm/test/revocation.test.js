// What the vectors cannot express about revocation. conformance.test.js runs those.

import assert from "node:assert/strict";
import { it } from "node:test";
import { Chain, revocation, SigningKey } from "ca2a-response/callee";

const { Snapshot, Statement, revoke, verifyChain } = revocation;

const root = SigningKey.generate();
const chain = await Chain.issue(root, { subject: root.publicKey, scope: ["read"] });
const verify = (options) => verifyChain(chain, { trustedIssuers: [root.publicKey], ...options });

it("revokes now, and reads back what JSON.stringify writes", async () => {
  const statement = await revoke(chain, root);
  const snapshot = Snapshot.fromJson(JSON.stringify(Snapshot.of([statement])));
  assert.deepEqual(snapshot.statements, [Statement.fromJson(JSON.stringify(statement))]);
  assert.equal(statement.revoker, root.publicKey);

  assert.equal(verify().revocationChecked, false);
  const maxRevocationStalenessMs = 600_000;
  assert.ok(verify({ revocations: Snapshot.of(), maxRevocationStalenessMs }).revocationChecked);
  // Twice, because a check must leave its snapshot usable.
  for (const revocations of [snapshot, snapshot]) {
    const refusal = { name: "ChainRefused", code: "CREDENTIAL_REVOKED", hop: 0 };
    assert.throws(() => verify({ revocations }), refusal);
  }
});

it("revokes with an external signer, and checks what it returns", async () => {
  const by = (sign) => revoke(chain, { publicKey: root.publicKey, sign }, { issuedAt: 1 });
  const expected = await revoke(chain, root, { issuedAt: 1 });
  assert.equal((await by(async (bytes) => root.sign(bytes))).toJson(), expected.toJson());
  for (const sign of [() => new Uint8Array(64), () => Promise.reject(new Error("offline"))]) {
    await assert.rejects(by(sign), { reason: "signer_failed" });
  }
});

it("never takes a wrong argument as the absence of a check", () => {
  const freed = Snapshot.of();
  freed.free();
  for (const attempt of [
    () => verify({ revocations: freed }),
    () => verify({ revocations: Snapshot.of().toJson() }),
    () => verify({ maxRevocationStaleness: 60 }),
    () => verify({ maxRevocationStalenessMs: Number.NaN }),
    () => verify({ trustedIssuers: root.publicKey }),
    () => Snapshot.of([{}]),
    () => Snapshot.of(7),
  ]) {
    assert.throws(attempt, { name: "InvalidInput", reason: "invalid_input" }, `${attempt}`);
  }
});

it("refuses a snapshot over the limit", () => {
  const padded = Snapshot.of()
    .toJson()
    .padEnd(65 << 20);
  assert.throws(() => Snapshot.fromJson(padded), { code: "INVALID_REVOCATION", message: /64 MiB/ });
});
