/** The plain data that the Rust bridge hands out. None of it is public. */

import type { Evidence } from "./offer.js";
import type { Assurance, Execution, Stage } from "./outcome.js";

export type { Evidence };

export type Bytes = Uint8Array<ArrayBuffer>;

export interface Key {
  state: Bytes;
  publicKey: string;
}

export interface Peer extends Key {
  assurance: Assurance;
  measurement?: string;
}

export interface Pending {
  state: Bytes;
  requestBytes: Bytes;
  requestSha256: string;
}

export interface Received {
  state: Bytes;
  message: Bytes;
  requestSha256: string;
}

export interface Reply {
  status: number;
  bytes: Bytes;
}

export interface Authenticated {
  bodyBytes: Bytes;
  assurance: Assurance;
  measurement?: string;
  peerKey: string;
  requestSha256: string;
}

export interface Denial {
  kind: "denied";
  message: string;
  execution: Execution;
  status: number;
  code?: string;
  peerMessage?: string;
  detail?: string;
  stage?: Stage;
  reply: Authenticated;
}

/** `reason` is typed `never` so that it fits each error class's own union of reasons. */
export type Failure =
  | Denial
  | ({ reason: never; message: string } & (
      | { kind: "not_sent" | "lost" | "invalid_request" | "invalid_reply" | "invalid_evidence" }
      | { kind: "invalid_configuration" }
      | { kind: "unauthenticated"; unverifiedStatus?: number }
      | { kind: "invalid_json"; path: string }
    ));

export interface Request {
  method: "GET" | "POST";
  url: string;
  headers: [string, string][];
  body: Bytes | undefined;
}

export interface Binding {
  role: "callee" | "caller";
  publicKey: string;
  nonce: string;
}

export interface Offer {
  binding: Binding;
  evidence: Evidence;
}

export type Question =
  | { kind: "http"; value: Request }
  | { kind: "appraise"; value: Offer }
  | { kind: "attest"; value: Binding }
  | { kind: "sign"; value: Bytes };

export type Step = Question | { kind: "done"; value: unknown };

/** @internal */
export interface Started {
  call: import("./generated/base.js").Call;
  step: Step;
}

export type Fault = "connect" | "tls" | "timeout" | "cancelled" | "other";

export interface TaskRequest {
  chain: string;
  subject: string;
  capability: string;
  recordId: string;
  parentRecordHash?: string;
  callerAttestation: "not_offered" | "software-only" | "hardware";
  callerMeasurement?: string;
}

export interface Task {
  request: TaskRequest;
  effectiveScope: string[];
  recordHash: string;
  payload?: Bytes;
  message: Bytes;
}

export interface Response {
  status: number;
  headers: [string, string][];
  body: Bytes;
}

export type DeliveryStep =
  | { kind: "readBody" | "sleep"; value: number }
  | { kind: "store"; value: string[] }
  | { kind: "attest"; value: Binding }
  | { kind: "appraise"; value: Offer }
  | { kind: "authorize"; value: TaskRequest }
  | { kind: "handle"; value: Task }
  | { kind: "respond"; value: Response };

/** @internal */
export interface Delivering {
  delivery: import("./generated/callee.js").Delivery;
  step: DeliveryStep;
}
