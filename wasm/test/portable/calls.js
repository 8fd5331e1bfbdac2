// Calls over HTTP, in any runtime.

import { fromHex } from "./vectors.js";

const logs = [];
for (const level of ["debug", "error", "info", "log", "warn"]) {
  console[level] = (...values) => logs.push(...values.map(everything));
}

/** All that an application could get out of a value, its causes and stack included. */
function everything(value) {
  if (typeof value !== "object" || value === null) return `${value}`;
  if (value instanceof Uint8Array) return new TextDecoder().decode(value);
  const names = [...Object.getOwnPropertyNames(value), "body", "bodyBytes"];
  const fields = names.filter((name) => name in value).map((name) => everything(value[name]));
  return [`${value}`, JSON.stringify(value), ...fields].join("\n");
}

async function post(url, value) {
  const response = await fetch(url, { method: "POST", body: JSON.stringify(value) });
  return response.json();
}

async function makeCall(lib, client, call) {
  const cancel = new AbortController();
  let cancelled;
  const options = {
    timeoutMs: call.timeout_ms,
    signal: cancel.signal,
    onCancel: (outcome) => {
      cancelled = outcome;
    },
  };
  if (call.cancel_url) fetch(call.cancel_url).finally(() => cancel.abort());
  try {
    if (call.connect) await client.connect(options);
    return await client[call.legacy ? "sendLegacyTask" : "sendTask"](call.capability, {
      ...options,
      recordId: call.record_id,
      payload: call.payload,
      attester: call.attest_caller ? lib.Evidence.softwareOnly : undefined,
    });
  } catch (error) {
    return error === cancel.signal.reason ? cancelled : error;
  }
}

function observation(result) {
  const { reason, execution, assurance, status, code, stage } = result;
  const body = result.outcome === "accepted" ? result.body : result.unverifiedBody;
  return {
    ...{ reason, execution, assurance, status, code, stage },
    outcome: result.unverifiedBody ? "legacy" : (result.outcome ?? "no outcome"),
    request_sha256: result.requestSha256,
    body: body && JSON.stringify(body),
    text: [everything(result), ...logs.splice(0)].join("\n"),
  };
}

/** Runs one scenario of the fault server, and returns its failures. */
export async function scenario(lib, { url, runtime }) {
  const opened = await post(url, {});
  const { client: plan, report_url } = opened;
  const identity = new lib.Identity(
    plan.chain,
    lib.SigningKey.fromBytes(fromHex(plan.holder_seed)),
  );
  const client = new lib.Client(plan.url, identity, {
    trust: lib.Trust.fromPolicy(plan.trust),
    headers: plan.headers,
    // The other runtimes are given the test's certificate authority when they start.
    caRoots: runtime === "node" ? plan.ca_pem : undefined,
  });
  let { call, failures } = opened;
  while (call) {
    const result = await makeCall(lib, client, call);
    ({ call, failures } = await post(report_url, observation(result)));
  }
  return failures;
}

/** Delegates to a key that cannot be exported, and calls with it. */
export async function webCryptoCall(lib, { url, chain, holder_seed, channel_key, capability }) {
  const pair = await crypto.subtle.generateKey("Ed25519", false, ["sign", "verify"]);
  const signer = await lib.webCryptoSigner(pair);
  const holder = lib.SigningKey.fromBytes(fromHex(holder_seed));
  const longer = await lib.Chain.fromJson(chain).extend(holder, {
    subject: signer.publicKey,
    scope: ["read", "write"],
  });
  const trust = lib.Trust.pinnedKey(channel_key);
  const client = new lib.Client(url, new lib.Identity(longer, signer), { trust });
  const result = await client.sendTask(capability, { payload: "hello" }).catch((error) => error);
  return { ...observation(result), subject: signer.publicKey };
}
