/** Telling the operator how deliveries end, and what failed. */

import type { RecordFields, ReportFields } from "../generated/callee.js";
import type { Stage } from "../outcome.js";
import { type Receipt, receiptFrom } from "../receipt.js";
import { calleeBuild } from "./stores.js";

/** How one delivery of a task ended. It holds no payload and no output. */
export interface DeliveryRecord {
  readonly outcome: "accepted" | "denied" | "unauthenticated" | "lost";
  readonly stage: Stage | null;
  readonly code: string | null;
  /** This and the next four are `null` unless the holder proof verified. */
  readonly subject: string | null;
  /** On whose behalf the subject called. */
  readonly user: string | null;
  /** The ID of the chain's leaf. Its issuer chose it, so escape it. */
  readonly credentialId: string | null;
  /** The caller's own text, so escape it. */
  readonly capability: string | null;
  /** The caller's own text, so escape it. */
  readonly recordId: string | null;
  readonly requestSha256: string | null;
  /** The digest of the request that led to this one, in the caller's word. */
  readonly parentRequestSha256: string | null;
  /** If the task is an HTTP request. */
  readonly httpMethod: string | null;
  /** If that request got a response. */
  readonly httpStatus: number | null;
  /** From the request's headers. */
  readonly durationMs: number;
}

/** Passes an error to `onError`, and never fails or waits. */
export type Report = (error: unknown) => void;

const sentences = new WeakMap<Error, string>();

/** Gives an error of our own a sentence that quotes nothing, and so may be logged. @internal */
export function loggedAs<Own extends Error>(sentence: string, error: Own): Own {
  sentences.set(error, sentence);
  return error;
}

/** For what a handler, a policy or an app gave that cannot be put in a reply. @internal */
export function unusable(why: string): TypeError {
  return loggedAs(why, new TypeError(why));
}

/** An observer that fails or hangs keeps no caller from its answer. @internal */
export class Observers {
  readonly #advised = new Set<string>();
  readonly #loggedAt = new Map<string, number>();

  constructor(
    private readonly onOutcome: ((record: DeliveryRecord) => unknown) | undefined,
    private readonly onReceipt: ((receipt: Receipt) => unknown) | undefined,
    private readonly onError: (error: unknown) => unknown = log,
  ) {}

  get wantsRecords(): boolean {
    return this.onOutcome !== undefined;
  }

  readonly failed: Report = (error) => void tell(this.onError, error).catch(() => {});

  /** For a step that a caller with no credential can cause, and so could fill the log with. */
  failedForAnyone(step: string, error: unknown): void {
    if (this.onError !== log || this.#isNews(step)) this.failed(error);
  }

  /** Returns the work of `onReceipt`, if it has any. That never fails. */
  ended({ record, receipt, unusable_result, advice }: ReportFields): Promise<void> | undefined {
    if (advice) warn(advice);
    if (unusable_result) this.failed(unusable(unusable_result));
    if (record && this.onOutcome) tell(this.onOutcome, recordFrom(record)).catch(this.failed);
    const copy = receiptFrom(receipt);
    return copy && this.onReceipt ? tell(this.onReceipt, copy).catch(this.failed) : undefined;
  }

  /** Names a likely mistake in how the agent is run. Anyone can provoke that, so it is said once. */
  advise(sentence: string): void {
    if (!this.#advised.has(sentence)) warn(sentence);
    this.#advised.add(sentence);
  }

  #isNews(step: string): boolean {
    const [now, last = -Infinity] = [Date.now(), this.#loggedAt.get(step)];
    if (now - last < calleeBuild().calleeConstants().warning_interval) return false;
    this.#loggedAt.set(step, now);
    return true;
  }
}

function warn(sentence: string): void {
  console.warn(`ca2a-response/callee: ${sentence}`);
}

async function tell<News>(observer: (news: News) => unknown, news: News): Promise<void> {
  await observer(news);
}

function recordFrom(fields: RecordFields): DeliveryRecord {
  return Object.freeze({
    outcome: fields.outcome,
    stage: fields.stage ?? null,
    code: fields.code ?? null,
    subject: fields.subject ?? null,
    user: fields.user ?? null,
    credentialId: fields.credential_id ?? null,
    capability: fields.capability ?? null,
    recordId: fields.record_id ?? null,
    requestSha256: fields.request_sha256 ?? null,
    parentRequestSha256: fields.parent_request_sha256 ?? null,
    httpMethod: fields.http_method ?? null,
    httpStatus: fields.http_status ?? null,
    durationMs: fields.duration,
  });
}

/** The application's errors may quote a payload, so only their type and place are logged. */
function log(error: unknown): void {
  const { name = typeof error, message = "", stack = "" } = error instanceof Error ? error : {};
  const sentence = sentences.get(error as Error);
  if (sentence) {
    console.error(`ca2a-response/callee: ${name}: ${sentence}`);
    return;
  }
  const frames = stack.slice(stack.indexOf(message) + message.length).match(/\n +at .*/g) ?? [];
  console.error(`ca2a-response/callee: ${name} (pass onError to see it whole)${frames.join("")}`);
}
