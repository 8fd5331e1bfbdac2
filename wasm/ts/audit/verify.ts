/** Verifying one receipt. The core makes the checks; this runs a verifier and reads streams. */

import { calleeBuild } from "../callee/stores.js";
import { bridged } from "../errors.js";
import type { Verification } from "../generated/callee.js";
import {
  type BytesLike,
  checkOptions,
  longContents,
  natural,
  optional,
  strings,
} from "../input.js";
import { appraise, type Verifier } from "../offer.js";
import { type ContentName, Receipt, receiptFile } from "../receipt.js";
import { handleOf, type Snapshot } from "../revocation.js";
import { isStreamable, type Source, type Streamable, sourceOf } from "../source.js";
import { type Trust, trustParts } from "../trust.js";
import { type Facts, factsFrom } from "./facts.js";

/** Bytes, text as UTF-8, or a `Blob` or a stream of any length. */
export type Content = BytesLike | string | Blob | Streamable<BytesLike | string>;

/** A content that is given must match the receipt, and one that is left out is not checked. */
export interface VerifyReceiptOptions
  extends Partial<Record<ContentName, Content | null | undefined>> {
  /** Pins keys and signers, or appraises hardware. */
  trust: Trust;
  /** The keys that may be the chain's root, in hex. */
  trustedIssuers: Iterable<string>;
  /** Without it, revocation is not checked. */
  revocations?: Snapshot | undefined;
  /** The Unix second at which hardware evidence is judged; now by default. */
  at?: number | undefined;
  /** The greatest `depth` that a credential may have; 8 by default. */
  maxDepth?: number | undefined;
}

const CONTENTS: ContentName[] = ["payload", "request", "output", "response", "body"];
const OPTIONS = ["trust", "trustedIssuers", ...CONTENTS, "revocations", "at", "maxDepth"];

/** Wasm memory never shrinks, so content crosses in slices. */
const SLICE_BYTES = 1 << 16;

/**
 * Verifies a receipt offline, or rejects with `InvalidReceipt`. However that ends, it closes the
 * streams that it was given.
 */
export async function verifyReceipt(
  receipt: Receipt | string | BytesLike,
  options: VerifyReceiptOptions,
): Promise<Facts> {
  const { sources, errors } = openContents(options);
  let verification: Verification | undefined;
  try {
    checkOptions(options, OPTIONS);
    if (errors.length > 0) throw errors[0];
    const started = start(receipt, options);
    verification = started;
    const refusal = await askVerifier(started, trustParts(options.trust).verifier);
    for (const [name, source] of sources) await addContent(started, name, source);
    return factsFrom(bridged(() => started.finish(), refusal));
  } finally {
    verification?.free();
    await Promise.allSettled(Array.from(sources.values(), (source) => source.close()));
  }
}

/** It goes on after an error, so that every other stream can be closed. */
function openContents(options: VerifyReceiptOptions | undefined): {
  sources: Map<ContentName, Source>;
  errors: unknown[];
} {
  const sources = new Map<ContentName, Source>();
  const errors: unknown[] = [];
  for (const name of CONTENTS) {
    const content = options?.[name];
    try {
      if (content !== undefined && content !== null) sources.set(name, piecesOf(content));
    } catch (error) {
      errors.push(error);
    }
  }
  return { sources, errors };
}

function start(receipt: Receipt | string | BytesLike, options: VerifyReceiptOptions): Verification {
  const file = receiptFile(receipt instanceof Receipt ? receipt.toJson() : receipt);
  const trust = trustParts(options.trust).fields;
  const fields = {
    trusted_issuers: strings("the trusted issuers", options.trustedIssuers),
    at: optional(natural, "at", options.at),
    max_depth: optional(natural, "maxDepth", options.maxDepth),
  };
  const snapshot = options.revocations === undefined ? undefined : handleOf(options.revocations);
  return bridged(() => new (calleeBuild().Verification)(file, trust, fields, snapshot?.share()));
}

/** Returns what the verifier threw. The core fails a signer that was not approved. */
async function askVerifier(
  verification: Verification,
  verifier: Verifier | undefined,
): Promise<{ cause: unknown } | undefined> {
  const offer = verification.offerToAppraise();
  if (!offer || !verifier) return undefined;
  try {
    verification.approveSigner(await appraise(verifier, offer, new AbortController().signal));
    return undefined;
  } catch (cause) {
    return { cause };
  }
}

function piecesOf(content: Content): Source {
  if (content instanceof Blob) return sourceOf(content.stream());
  return sourceOf(isStreamable(content) && !ArrayBuffer.isView(content) ? content : [content]);
}

async function addContent(
  verification: Verification,
  name: ContentName,
  source: Source,
): Promise<void> {
  // An empty content is checked too.
  verification.addContent(name, new Uint8Array());
  for (let next = await source.next(); !next.done; next = await source.next()) {
    const piece = longContents(`the ${name}, or each piece of it,`, next.value);
    for (let at = 0; at < piece.length; at += SLICE_BYTES) {
      verification.addContent(name, piece.subarray(at, at + SLICE_BYTES));
    }
  }
}
