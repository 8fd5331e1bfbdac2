/** What verified receipts show, alone and together. */

import type { Assurance } from "../authentication.js";
import { calleeBuild } from "../callee/stores.js";
import type { FactsFields, LinkFields } from "../generated/callee.js";
import { invalid } from "../input.js";
import { INTERNAL, internalOnly } from "../internal.js";
import type { ContentName } from "../receipt.js";

/** @internal */
export let factsFrom: (fields: FactsFields) => Facts;
let linkOf: (facts: unknown) => LinkFields;

/**
 * What a verified receipt shows. Holding one is proof that the checks ran. Its texts are the
 * caller's or the agent's, so escape them. Keys and digests are in hex, and times in Unix seconds.
 */
export class Facts {
  /** On whose behalf the call was made. Under a grant, the user signed that and not this request. */
  readonly user: string;
  /** Who signed the request. */
  readonly subject: string;
  readonly capability: string;
  readonly recordId: string;
  /** The previous hop's `record_hash`, in the caller's word. */
  readonly parentRecordHash: string | null;
  /** What the caller granted to the agent. */
  readonly grantedScope: readonly string[] | null;
  /** The agent. */
  readonly signer: string;
  /** Why that signer is trusted. */
  readonly assurance: Assurance;
  /** The verified measurement, with `hardware` assurance. */
  readonly measurement: string | null;
  /** When the task started, on the agent's clock. */
  readonly issuedAt: number;
  readonly outcome: "accepted" | "denied";
  /** 200, or a denial's status. */
  readonly status: number;
  /** A denial's code. */
  readonly code: string | null;
  /** The status of the response, if the task was an HTTP request that got one. */
  readonly httpStatus: number | null;
  /** The contents that were given, all of which matched. */
  readonly checked: readonly ContentName[];
  /** The snapshot's time. Unless it is `issuedAt` or later, the chain may have been revoked. */
  readonly revocationsAsOf: number | null;
  readonly requestSha256: string;
  /** The request that it claims to follow from. Only {@link lineage} says whether it does. */
  readonly parentRequestSha256: string | null;
  readonly #link: LinkFields;

  private constructor(token: symbol, fields: FactsFields) {
    internalOnly(token);
    this.user = fields.user;
    this.subject = fields.subject;
    this.capability = fields.capability;
    this.recordId = fields.record_id;
    this.parentRecordHash = fields.parent_record_hash ?? null;
    this.grantedScope = Object.freeze(fields.granted_scope) ?? null;
    this.signer = fields.signer;
    this.assurance = fields.assurance;
    this.measurement = fields.measurement ?? null;
    this.issuedAt = fields.issued_at;
    this.outcome = fields.outcome;
    this.status = fields.status;
    this.code = fields.code ?? null;
    this.httpStatus = fields.http_status ?? null;
    this.checked = Object.freeze(fields.checked);
    this.revocationsAsOf = fields.revocations_as_of ?? null;
    this.requestSha256 = fields.link.request_sha256;
    this.parentRequestSha256 = fields.link.parent_request_sha256 ?? null;
    this.#link = fields.link;
    Object.freeze(this);
  }

  static {
    factsFrom = (fields) => new Facts(INTERNAL, fields);
    linkOf = (facts) => {
      if (facts instanceof Facts) return facts.#link;
      throw invalid("a lineage takes only Facts, which verifyReceipt resolves to");
    };
  }
}

/**
 * The index of the receipt under whose grant a call was made; `null` if it claims no parent; or
 * `"unproven"` if the other receipts do not bear its claim out.
 */
export type Parent = number | null | "unproven";

/** Each receipt's parent, in the same order. **Nothing shows that a lineage is complete.** */
export function lineage(facts: Iterable<Facts>): Parent[] {
  if (!(Symbol.iterator in Object(facts))) throw invalid("a lineage takes an array of Facts");
  const parents = calleeBuild().lineage(Array.from(facts, linkOf));
  return parents.map(({ index, is_unproven }) => (is_unproven ? "unproven" : (index ?? null)));
}
