/** How a call ends. */

import { type Assurance, type Authentication, authenticationFrom } from "./authentication.js";
import { CallError as BaseError, type Execution } from "./call-error.js";
import type { AcceptedFields, Bytes, DeniedFields } from "./generated/base.js";
import { internalOnly } from "./internal.js";
import { decode, type JsonObject, type JsonValue } from "./json.js";
import type { LostReason, NotSentReason, UnauthenticatedReason } from "./reasons.js";
import { type Receipt, receiptFrom } from "./receipt.js";
import type { AcceptedBody, DeniedBody } from "./reply-body.js";

export type { Assurance, Authentication, Execution };

/** Where a delivery stopped, in the word of the callee that denied it. */
export type Stage = "authentication" | "admission" | "duplicate" | "handler";

/**
 * The appraised peer says that it accepted this request. Holding one is proof that the check ran.
 * `Data` is the type that you expect of `body.readable_data`, and is not checked.
 */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the constructor assigns those members.
export class Accepted<Data = JsonValue> {
  readonly outcome = "accepted";
  readonly #bodyBytes: Bytes;
  #body: JsonObject | undefined;

  /** Only the library can make one. */
  constructor(token: symbol, fields: object);
  constructor(token: symbol, fields: AcceptedFields) {
    internalOnly(token);
    Object.assign(this, authenticationFrom(fields.authentication));
    this.#bodyBytes = fields.body;
    if (new.target === Accepted) Object.freeze(this);
  }

  /** What the peer said, decoded on first read. */
  get body(): AcceptedBody<Data> {
    this.#body ??= decode(this.#bodyBytes);
    return this.#body as AcceptedBody<Data>;
  }

  /** What the peer said, as canonical JSON. */
  get bodyBytes(): Uint8Array<ArrayBuffer> {
    return this.#bodyBytes;
  }

  toJSON(): JsonObject {
    return { ...(this as object), body: this.body };
  }
}

// biome-ignore lint/correctness/noUnusedVariables: it must repeat the parameters of the class.
export interface Accepted<Data = JsonValue> extends Authentication {}

/** What came back from the legacy endpoint. **Anyone on the path could have written it.** */
export interface LegacyReply {
  readonly unverifiedStatus: number;
  readonly unverifiedBody: JsonObject;
  /** The body as canonical JSON. */
  readonly unverifiedBodyBytes: Uint8Array<ArrayBuffer>;
}

/** Every way that a call ends other than {@link Accepted}. `outcome` tells which. */
export type CallError = Denied | UnauthenticatedReply | LostReply | NotSent;

/** The class that all four extend. */
export const CallError = BaseError as typeof BaseError & {
  [Symbol.hasInstance](value: unknown): value is CallError;
};

export interface Denied extends Authentication {}

/** The appraised peer refused this request. The task may have run, unless `execution` says not. */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the constructor assigns those members.
export class Denied extends BaseError {
  readonly outcome = "denied";
  readonly execution: Execution;
  /** The authenticated status, from 400 to 599. */
  readonly status: number;
  /** The peer's error code. */
  readonly code: string | null;
  /** The peer's message as it wrote it, or empty. `toString()` and `stack` show it quoted. */
  declare readonly message: string;
  readonly detail: JsonValue;
  readonly stage: Stage | null;
  readonly #receipt: Receipt | null;
  readonly #sentence: string;
  readonly #bodyBytes: Bytes;
  #body: DeniedBody | undefined;

  /** Only the library can make one. */
  constructor(token: symbol, fields: object);
  constructor(token: symbol, fields: { denial: DeniedFields; sentence: string }) {
    internalOnly(token);
    const { denial, sentence } = fields;
    super(sentence);
    // Some engines write the stack on first read. It must show the sentence, not the peer's text.
    void this.stack;
    this.message = denial.message ?? "";
    this.execution = denial.execution;
    this.status = denial.status;
    this.code = denial.code ?? null;
    this.detail = denial.detail ? decode<JsonValue>(denial.detail) : null;
    this.stage = denial.stage ?? null;
    Object.assign(this, authenticationFrom(denial.authentication));
    this.#receipt = receiptFrom(denial.receipt);
    this.#sentence = sentence;
    this.#bodyBytes = denial.body;
  }

  /** If the call asked for one, and the stage is `handler`. */
  get receipt(): Receipt | null {
    return this.#receipt;
  }

  /** The whole denial, decoded on first read. */
  get body(): DeniedBody {
    this.#body ??= decode<DeniedBody>(this.#bodyBytes);
    return this.#body;
  }

  /** The whole denial, as canonical JSON. */
  get bodyBytes(): Uint8Array<ArrayBuffer> {
    return this.#bodyBytes;
  }

  override toString(): string {
    return `${this.name}: ${this.#sentence}`;
  }
}

/** A whole reply arrived and proves nothing. The task may have run. */
export class UnauthenticatedReply extends BaseError {
  readonly outcome = "unauthenticated";
  readonly execution = "unknown";

  constructor(
    readonly reason: UnauthenticatedReason,
    message: string,
    /** The outer HTTP status, which anyone on the path could have set. */
    readonly unverifiedStatus: number | null = null,
  ) {
    super(message);
  }
}

/** The task was submitted and no whole reply arrived in time. It may have run. */
export class LostReply extends BaseError {
  readonly outcome = "lost";
  readonly execution = "unknown";

  constructor(
    readonly reason: LostReason,
    message: string,
  ) {
    super(message);
  }
}

/**
 * The call failed before any byte of the task left. It is safe to try again.
 *
 * If your own identity function, verifier, attester or signer threw, that error is the `cause`.
 */
export class NotSent extends BaseError {
  readonly outcome = "not_sent";
  readonly execution = "not_started";

  constructor(
    readonly reason: NotSentReason,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

/**
 * The agent does not offer sealed calls, so none was sent. Anyone on the path can make it look so.
 *
 * Do not answer it by sending a secret in a base call. A call that asks for a receipt also ends so
 * if the agent gives none.
 */
export class ProfileNotOffered extends NotSent {
  constructor(message: string) {
    super("profile_not_offered", message);
  }
}
