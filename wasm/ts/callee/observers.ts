/** Telling the operator how deliveries end, and what failed. */

import type { RecordFields, ReportFields } from "../generated/callee.js";
import type { Stage } from "../outcome.js";

/** How one delivery of a task ended. It holds no payload and no output. */
export interface DeliveryRecord {
  readonly outcome: "accepted" | "denied" | "unauthenticated" | "lost";
  readonly stage: Stage | null;
  readonly code: string | null;
  /** This and the next two are `null` unless the holder proof verified. */
  readonly subject: string | null;
  /** The caller's own text, so escape it. */
  readonly capability: string | null;
  /** The caller's own text, so escape it. */
  readonly recordId: string | null;
  readonly requestSha256: string | null;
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

  constructor(
    private readonly onOutcome: ((record: DeliveryRecord) => unknown) | undefined,
    private readonly onError: (error: unknown) => unknown = log,
  ) {}

  get wantsRecords(): boolean {
    return this.onOutcome !== undefined;
  }

  readonly failed: Report = (error) => void tell(this.onError, error).catch(() => {});

  ended({ record, unusable_result, advice }: ReportFields): void {
    if (advice) this.advise(advice);
    if (unusable_result) this.failed(unusable(unusable_result));
    if (record && this.onOutcome) tell(this.onOutcome, recordFrom(record)).catch(this.failed);
  }

  /** Names a likely mistake in how the agent is run. Anyone can provoke that, so it is said once. */
  advise(sentence: string): void {
    if (!this.#advised.has(sentence)) console.warn(`ca2a-response/callee: ${sentence}`);
    this.#advised.add(sentence);
  }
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
    capability: fields.capability ?? null,
    recordId: fields.record_id ?? null,
    requestSha256: fields.request_sha256 ?? null,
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
