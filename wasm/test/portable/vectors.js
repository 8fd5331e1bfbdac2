// The shared vectors, in any runtime. Each function throws if its case comes out wrong.

const text = (bytes) => new TextDecoder().decode(bytes);

export const fromHex = (hex) => Uint8Array.from(hex.match(/../g) ?? [], (b) => parseInt(b, 16));

export function join(parts) {
  const units = parts.map(({ hex, text, times = 1 }) => ({
    unit: hex === undefined ? new TextEncoder().encode(text) : fromHex(hex),
    times,
  }));
  const bytes = new Uint8Array(
    units.reduce((sum, { unit, times }) => sum + unit.length * times, 0),
  );
  let at = 0;
  for (const { unit, times } of units) {
    for (let copy = 0; copy < times; copy++, at += unit.length) bytes.set(unit, at);
  }
  return bytes;
}

export function same(what, actual, expected) {
  if (actual !== expected) {
    throw new Error(`${what} is ${`${actual}`.slice(0, 200)}, not ${`${expected}`.slice(0, 200)}`);
  }
}

/** A value as JSON with its keys in order, for comparing. */
export function sorted(value) {
  const inOrder = (part) =>
    Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)));
  return JSON.stringify(value, (_, part) => (part?.constructor === Object ? inOrder(part) : part));
}

export function sameBytes(what, actual, parts) {
  const expected = join(parts);
  if (actual?.length !== expected.length || actual.some((byte, at) => byte !== expected[at])) {
    throw new Error(`${what} differs: ${actual && text(actual).slice(0, 200)}`);
  }
}

function attempt(work) {
  try {
    return work();
  } catch (error) {
    return error;
  }
}

function sameRefusal(result, type, reason) {
  same("the error's class", result.constructor, type);
  same("the reason", result.reason, reason);
}

function canonical(lib, { input, expect }) {
  const result = attempt(() => lib.canonicalize(join(input)));
  if (expect.reason) sameRefusal(result, lib.InvalidJson, expect.reason);
  else sameBytes("the canonical form", result, expect.bytes);
}

async function caller(lib, vector) {
  const { expect } = vector;
  const pending = attempt(() =>
    lib.danger.pendingFromSecrets(vector.peer, join(vector.message), {
      callerSecret: fromHex(vector.caller_secret),
      session: fromHex(vector.session),
      timeoutMs: vector.timeout_ms,
    }),
  );
  if (expect.reason) return sameRefusal(pending, lib.NotSent, expect.reason);
  sameBytes("the request", pending.requestBytes, expect.request_bytes);
  same("the digest", pending.requestSha256, expect.request_sha256);

  for (const delivery of vector.deliveries) {
    if (delivery.wait_ms) await new Promise((done) => setTimeout(done, delivery.wait_ms + 2));
    const verify = async () => attempt(() => pending.verify(delivery.status, join(delivery.raw)));
    const [first, ...copies] = await Promise.all(Array.from({ length: delivery.copies }, verify));
    sameOutcome(first, delivery.expect, expect.request_sha256);
    for (const copy of copies) sameRefusal(copy, lib.UnauthenticatedReply, "already_used");
  }
}

export function sameOutcome(result, { body_bytes, detail_json, ...fields }, digest) {
  // An error's `message` is always a string.
  if (fields.message === null) fields.message = "";
  for (const [name, value] of Object.entries(fields)) same(name, result[name], value);
  if (body_bytes) sameBytes("the body", result.bodyBytes, body_bytes);
  if (detail_json) {
    same("the detail", JSON.stringify(result.detail), JSON.stringify(JSON.parse(detail_json)));
  }
  if (!fields.reason) {
    same("the assurance", result.assurance, "none");
    same("the digest", result.requestSha256, digest);
  }
}

function responder(lib, { channel_secret, envelope, expect, replies }) {
  const key = lib.ChannelKey.fromBytes(fromHex(channel_secret));
  const received = attempt(() => key.receive(join(envelope)));
  if (expect.reason) return sameRefusal(received, lib.InvalidRequest, expect.reason);
  sameBytes("the message", received.unverifiedMessageBytes, expect.message);

  for (const { deny, content, expect } of replies) {
    const body = join(content);
    const reply = attempt(() =>
      deny === null ? received.accept(body) : received.deny(deny, body),
    );
    if (expect.reason) {
      sameRefusal(reply, lib.InvalidReply, expect.reason);
    } else {
      same("the status", reply.status, expect.status);
      sameBytes("the reply", reply.bytes, expect.bytes);
    }
  }
}

function evidence(lib, vector) {
  const verify = {
    "sev-snp": lib.evidence.verifySevSnp,
    tdx: lib.evidence.verifyTdx,
    azure: lib.evidence.verifyAzure,
    tpm: (quote, key) => lib.evidence.verifyTpm(quote, join(vector.signature), key),
  }[vector.platform];
  const report = join(vector.evidence);
  if (vector.flip !== undefined) report[vector.flip] ^= 1;
  const result = attempt(() => verify(report, join(vector.endorsements), { at: vector.at }));
  same("the check", result.check, vector.check);
  same("the measurement", result.measurement, vector.measurement);
  same("being refused", result instanceof lib.InvalidEvidence, "check" in vector);
}

function keys(lib, { key, half, file, expect }) {
  const Key = key === "signing" ? lib.SigningKey : lib.ChannelKey;
  const read = attempt(() =>
    half === "secret" ? Key.parse(join(file)).publicKey : Key.parsePublicKey(join(file)),
  );
  if (!expect.reason) return same("the public key", read, expect.public_key);
  sameRefusal(read, lib.InvalidInput, expect.reason);
  same(`"${expect.cause}" being in "${read.message}"`, read.message.includes(expect.cause), true);
}

/** Runs one file's cases, and returns for each `null` or what went wrong. */
export async function vectors(lib, { file, cases }) {
  const run = { canonical, caller, responder, evidence, keys }[file];
  const results = [];
  for (const vector of cases) {
    try {
      await run(lib, vector);
      results.push(null);
    } catch (error) {
      results.push(`${vector.id ?? vector.name}: ${error}`);
    }
  }
  return results;
}
