/**
 * Withdraws a credential before it expires, and checks a chain offline. Keys are in hex, and times
 * in Unix seconds. The formats and the codes are the reference's.
 */

import { calleeBuild } from "./callee/stores.js";
import { Chain, type ChainLike } from "./chain.js";
import { bridged, nameErrors } from "./errors.js";
import type * as Bridge from "./generated/callee.js";
import {
  type BytesLike,
  checkOptions,
  invalid,
  longContents,
  natural,
  optional,
  strings,
} from "./input.js";
import { INTERNAL, internalOnly } from "./internal.js";
import { InvalidInput } from "./invalid-input.js";
import { type Signer, signerKey, signWith } from "./keys.js";

/** A statement or a snapshot is malformed, or has a signature that does not verify. */
export class InvalidRevocation extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** A chain broke a rule. */
export class ChainRefused extends Error {
  constructor(
    /** The reference's code, such as `CREDENTIAL_REVOKED`. */
    readonly code: string,
    /** The credential that broke it, the root being 0. A missing or stale snapshot has none. */
    readonly hop: number | undefined,
    message: string,
  ) {
    super(message);
  }
}

nameErrors({ ChainRefused, InvalidRevocation });

/** Like `bridged`, with the two errors that only this build has. @internal */
export function judged<T>(call: () => T): T {
  return bridged(() => {
    try {
      return call();
    } catch (thrown) {
      const error = thrown as Bridge.RevocationError;
      switch (error.kind) {
        case "InvalidRevocation":
          throw new InvalidRevocation(error.code, error.sentence);
        case "ChainRefused":
          throw new ChainRefused(error.code, error.hop, error.sentence);
        default:
          throw thrown;
      }
    }
  });
}

/**
 * Wasm memory never shrinks, so this ends one byte past the limit, where the core refuses it.
 * @internal
 */
export function fileContents(what: string, source: unknown): Uint8Array {
  return longContents(what, source).subarray(0, calleeBuild().maxSnapshotBytes() + 1);
}

let statementFrom: (fields: Bridge.StatementFields) => Statement;

/** A revoker's signed word that one credential is withdrawn. {@link revoke} makes one. */
export class Statement {
  /** `sha256:`, and the digest of what the credential's issuer signed. */
  readonly revokedDigest: string;
  readonly revoker: string;
  readonly issuedAt: number;
  readonly #json: string;

  private constructor(token: symbol, fields: Bridge.StatementFields) {
    internalOnly(token);
    this.revokedDigest = fields.revoked_digest;
    this.revoker = fields.revoker;
    this.issuedAt = fields.issued_at;
    this.#json = fields.json;
    Object.freeze(this);
  }

  static {
    statementFrom = (fields) => new Statement(INTERNAL, fields);
  }

  /** Reads a statement and verifies its signature. Throws {@link InvalidRevocation}. */
  static fromJson(source: string | BytesLike): Statement {
    const json = fileContents("the statement", source);
    return statementFrom(judged(() => calleeBuild().readStatement(json)));
  }

  /** The statement as canonical JSON text. */
  toJson(): string {
    return this.#json;
  }

  /** Lets `JSON.stringify` write what {@link Statement.fromJson} reads. */
  toJSON(): unknown {
    return JSON.parse(this.#json);
  }
}

export interface RevokeOptions {
  /** Which credential, the root being 0. The leaf by default. */
  hop?: number | undefined;
  /** Now by default. */
  issuedAt?: number | undefined;
}

/** Withdraws a credential of `chain`. `signer` must have issued that credential or one above it. */
export async function revoke(
  chain: ChainLike,
  signer: Signer,
  options: RevokeOptions = {},
): Promise<Statement> {
  checkOptions(options, ["hop", "issuedAt"]);
  const json = Chain.fromJson(chain).toJson();
  const fields = {
    revoker: signerKey(signer),
    hop: optional(natural, "hop", options.hop),
    issued_at: optional(natural, "issuedAt", options.issuedAt),
  };
  const draft = bridged(() => new (calleeBuild().UnsignedStatement)(json, fields));
  const signature = await signWith(signer, draft.signingBytes()).catch((cause) => {
    draft.free();
    throw new InvalidInput("signer_failed", "the signer gave no signature", { cause });
  });
  return statementFrom(bridged(() => draft.finish(signature)));
}

/** @internal */
export let handleOf: (snapshot: unknown) => Bridge.Snapshot;

/** Verified statements, and the time at which they were last brought up to date. */
export class Snapshot {
  readonly asOf: number;
  #handle: Bridge.Snapshot | undefined;

  private constructor(token: symbol, handle: Bridge.Snapshot) {
    internalOnly(token);
    this.asOf = handle.asOf();
    this.#handle = handle;
    Object.freeze(this);
  }

  static {
    handleOf = (snapshot) => {
      if (snapshot instanceof Snapshot && snapshot.#handle) return snapshot.#handle;
      throw invalid("a snapshot must be a Snapshot that has not been freed");
    };
  }

  /** A snapshot that is current at `asOf`, by default now. */
  static of(
    statements: Iterable<Statement> = [],
    options: { asOf?: number | undefined } = {},
  ): Snapshot {
    checkOptions(options, ["asOf"]);
    const given = Symbol.iterator in Object(statements) ? [...statements] : undefined;
    if (!given?.every((statement) => statement instanceof Statement)) {
      throw invalid("the statements must be an array of Statement");
    }
    const fields = {
      statements: given.map((statement) => statement.toJson()),
      as_of: optional(natural, "asOf", options.asOf),
    };
    const handle = bridged(() => calleeBuild().Snapshot.of(fields));
    return new Snapshot(INTERNAL, handle);
  }

  /** Reads the contents of a snapshot file. Any bad statement throws {@link InvalidRevocation}. */
  static fromJson(source: string | BytesLike): Snapshot {
    const json = fileContents("the snapshot", source);
    const handle = judged(() => calleeBuild().Snapshot.read(json));
    return new Snapshot(INTERNAL, handle);
  }

  /** Each statement once, in no stated order. */
  get statements(): Statement[] {
    return handleOf(this).statements().map(statementFrom);
  }

  /** The statements of both snapshots, as of the later of their times. */
  merge(other: Snapshot): Snapshot {
    return new Snapshot(INTERNAL, handleOf(this).merge(handleOf(other)));
  }

  /** The snapshot as canonical JSON text, with the oldest statement first. */
  toJson(): string {
    return handleOf(this).write();
  }

  /** Lets `JSON.stringify` write what {@link Snapshot.fromJson} reads. */
  toJSON(): unknown {
    return JSON.parse(this.toJson());
  }

  /** Gives its memory back now, rather than when the garbage collector comes. */
  free(): void {
    this.#handle?.free();
    this.#handle = undefined;
  }
}

export interface VerifyChainOptions {
  /** The keys that may be the chain's root. */
  trustedIssuers: Iterable<string>;
  /** Judges the chain at this time, at which later statements do not count. Now by default. */
  at?: number | undefined;
  /** The greatest `depth` that a credential may have: 8. */
  maxDepth?: number | undefined;
  /** Without it, revocation is not checked. */
  revocations?: Snapshot | undefined;
  /** If set, a snapshot is required, and may be no older than this. */
  maxRevocationStalenessMs?: number | undefined;
}

export interface VerifiedChain {
  /** Whether there was a snapshot. If not, the chain may have been revoked. */
  readonly revocationChecked: boolean;
  /** The time of that snapshot. */
  readonly revocationsAsOf: number | undefined;
}

const CHECK_OPTIONS = [
  "trustedIssuers",
  "at",
  "maxDepth",
  "revocations",
  "maxRevocationStalenessMs",
];

/** Checks a chain by a callee's rules. Throws {@link ChainRefused}. */
export function verifyChain(chain: ChainLike, options: VerifyChainOptions): VerifiedChain {
  checkOptions(options, CHECK_OPTIONS);
  const json = Chain.fromJson(chain).toJson();
  const staleness = optional(natural, "maxRevocationStalenessMs", options.maxRevocationStalenessMs);
  const fields = {
    trusted_issuers: strings("the trusted issuers", options.trustedIssuers),
    at: optional(natural, "at", options.at),
    max_depth: optional(natural, "maxDepth", options.maxDepth),
    max_revocation_staleness: staleness && Math.floor(staleness / 1000),
  };
  const snapshot = options.revocations === undefined ? undefined : handleOf(options.revocations);
  const revocationsAsOf = judged(() => calleeBuild().verifyChain(json, fields, snapshot?.share()));
  return { revocationChecked: revocationsAsOf !== undefined, revocationsAsOf };
}
