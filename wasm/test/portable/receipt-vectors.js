// tests/vectors/receipts.json, in any runtime. Each function returns what its case expects.

import { join, sorted } from "./vectors.js";

const snakeCase = (name) => name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);

function optionsOf(lib, { policy, measurement, trusted_issuers, at, max_depth, snapshot }) {
  const approve = () => measurement ?? Promise.reject(new Error("refused"));
  const verifier = policy.trust === "verifier" ? approve : undefined;
  return {
    trust: lib.Trust.fromPolicy(policy, { verifier }),
    trustedIssuers: trusted_issuers,
    at,
    maxDepth: max_depth,
    revocations: snapshot ? lib.revocation.Snapshot.fromJson(join(snapshot)) : undefined,
  };
}

async function verify(lib, vector) {
  const contents = Object.entries(vector.contents).map(([name, parts]) => [name, join(parts)]);
  try {
    const options = { ...optionsOf(lib, vector), ...Object.fromEntries(contents) };
    const facts = Object.entries(await lib.verifyReceipt(join(vector.file), options));
    return { facts: Object.fromEntries(facts.map(([name, value]) => [snakeCase(name), value])) };
  } catch (error) {
    if (error instanceof lib.InvalidReceipt) return { check: error.check };
    if (error instanceof lib.InvalidInput) return { reason: error.reason };
    throw error;
  }
}

async function lineage(lib, vector) {
  const verified = vector.files.map((file) =>
    lib.verifyReceipt(join(file), optionsOf(lib, vector)),
  );
  return { parents: lib.lineage(await Promise.all(verified)) };
}

/** Maps each case's ID to `null`, or to what went wrong. */
export async function receiptVectors(lib, { cases }) {
  const results = {};
  for (const vector of cases) {
    const actual = await { verify, lineage }[vector.kind](lib, vector).then(sorted, String);
    results[vector.id] = actual === sorted(vector.expect) ? null : `${vector.id}: ${actual}`;
  }
  return results;
}
