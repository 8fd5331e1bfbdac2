/** What a policy and a handler see, and what they may say. */

import { Chain } from "../chain.js";
import { nameErrors } from "../errors.js";
import type {
  AdmittedTaskFields,
  InnerRequestFields,
  TaskRequestFields,
} from "../generated/callee.js";
import { grantedIdentity, type Identity } from "../identity.js";
import { internalOnly } from "../internal.js";
import { decode, type JsonObject } from "../json.js";
import type { Sealed } from "./sealed.js";

/** A request whose chain, holder proof and caller attestation have verified, and that is no copy. */
export class TaskRequest {
  readonly capability: string;
  /** The key that proved that it holds the chain's leaf, in hex. */
  readonly subject: string;
  /**
   * On whose behalf it calls: the issuer of the chain's first grant, or else the subject. In a base
   * call it is always the subject.
   */
  readonly user: string;
  /** The caller's name for the provenance record. It is not an idempotency key. */
  readonly recordId: string;
  /** The previous hop's `recordHash`, in the caller's word. */
  readonly parentRecordHash: string | null;
  /** The digest of the request that led to this one, in the caller's word. */
  readonly parentRequestSha256: string | null;
  readonly callerAttestation: "not_offered" | "software-only" | "hardware";
  /** The caller's verified measurement, with `hardware` attestation. */
  readonly callerMeasurement: string | null;
  #chain: Chain | string;

  /** Only a `Callee` can make one. */
  constructor(token: symbol, fields: object);
  constructor(token: symbol, request: TaskRequestFields) {
    internalOnly(token);
    this.capability = request.capability;
    this.subject = request.subject;
    this.user = request.user;
    this.recordId = request.record_id;
    this.parentRecordHash = request.parent_record_hash ?? null;
    this.parentRequestSha256 = request.parent_request_sha256 ?? null;
    this.callerAttestation = request.caller_attestation;
    this.callerMeasurement = request.caller_measurement ?? null;
    this.#chain = request.chain;
  }

  /**
   * The verified chain. In a base call the holder proof covers only its leaf's ID and subject, so
   * another valid chain with that leaf can be swapped in: choose a tenant by `user` alone.
   */
  get chain(): Chain {
    this.#chain = Chain.fromJson(this.#chain);
    return this.#chain;
  }
}

/** The HTTP request that a gateway's task carries. @internal */
export let httpOf: (task: Task) => InnerRequestFields | undefined;

/** An admitted task. No other delivery of it reaches a handler. */
export class Task extends TaskRequest {
  /** What both the leaf and the policy allow, sorted. */
  readonly effectiveScope: readonly string[];
  /** The hash of this hop's provenance record: the next hop's `parentRecordHash`. */
  readonly recordHash: string;
  readonly #task: AdmittedTaskFields;
  #message: JsonObject | undefined;
  #identity: Identity | undefined;
  readonly #signal: AbortSignal;

  /** Only a `Callee` can make one. */
  constructor(token: symbol, fields: object, signal: AbortSignal);
  constructor(token: symbol, task: AdmittedTaskFields, signal: AbortSignal) {
    super(token, task.request);
    this.effectiveScope = task.effective_scope;
    this.recordHash = task.record_hash;
    this.#task = task;
    this.#signal = signal;
  }

  static {
    httpOf = (task) => task.#task.http;
  }

  /** If the caller gave a grant, the `identity` with which to call others for the user. */
  get identity(): Identity | null {
    const fields = this.#task.identity;
    this.#identity ??= fields && grantedIdentity(fields);
    return this.#identity ?? null;
  }

  /**
   * Aborts when the handler's sealed stream is closed before its end. Give it to whatever a
   * generator waits for. It never aborts before the handler has returned.
   */
  get signal(): AbortSignal {
    return this.#signal;
  }

  /**
   * Whether it came as a sealed call. If so, the holder proof covers the whole chain and the
   * payload, only the caller can read the reply, and the handler may return {@link Sealed}.
   */
  get sealed(): boolean {
    return this.#task.sealed;
  }

  /**
   * The opened payload. If `ca2a-runtime` sealed it, nothing binds it to its sender, so another
   * delegate can submit it under its own proof. This library's callers bind theirs.
   */
  get payload(): Uint8Array<ArrayBuffer> | null {
    return this.#task.payload ?? null;
  }

  /** The whole A2A message. The holder proof does not cover its `parts`, or other fields. */
  get unverifiedMessage(): JsonObject {
    this.#message ??= decode(this.#task.unverified_message);
    return this.#message;
  }
}

/** A handler's data for the reply's `readable_data`. **Anyone on the path can read it.** */
export class Readable {
  // Keeps a plain `{ data }` from passing the type checker.
  declare private readonly nominal: never;

  constructor(readonly data: unknown) {}
}

/** A policy's or a handler's refusal. **Anyone on the path can read why.** */
export class ReadableDenial extends Error {
  constructor(
    /** From 400 to 599. */
    readonly status: number,
    /** A stable code, such as `CREDENTIAL_REVOKED`. */
    readonly code: string,
    message: string,
    readonly detail: unknown = null,
  ) {
    super(message);
  }
}

nameErrors({ ReadableDenial });

// biome-ignore lint/suspicious/noConfusingVoidType: a function with no `return` has this type.
type Handled = Readable | Sealed | undefined | void;

/**
 * Returns nothing, a {@link Readable} or a {@link Sealed}, or throws a {@link ReadableDenial}.
 *
 * Any other result or error becomes the denial `HANDLER_FAILED`, which tells the caller nothing
 * more. A handler runs to its end even if its caller leaves. Workers may end it instead, without
 * running its `finally`. Its share of `payloadBudget` then comes back after about 20 seconds.
 */
export type Handler = (task: Task) => Handled | Promise<Handled>;

type Capabilities = readonly string[] | ReadonlySet<string>;

/** Returns the capabilities that this caller may use, or throws a {@link ReadableDenial}. */
export type Policy = (request: TaskRequest) => Capabilities | Promise<Capabilities>;
