// Each switch stops compiling when its union gains or loses a member.

import type {
  Accepted,
  Assurance,
  Binding,
  CallError,
  Execution,
  HttpRequest,
  InvalidJson,
  InvalidReply,
  InvalidRequest,
  LostReason,
  NotSentReason,
  Stage,
  UnauthenticatedReason,
} from "ca2a-response";
import type { TaskRequest } from "ca2a-response/callee";
import type { evidence } from "ca2a-response/hardware";

function unreleased(value: never): never {
  throw new Error(`0.1.0 has no ${value}`);
}

export function outcome(value: (Accepted | CallError)["outcome"]) {
  switch (value) {
    case "accepted":
    case "denied":
    case "unauthenticated":
    case "lost":
    case "not_sent":
      return value;
    default:
      return unreleased(value);
  }
}

export function assurance(value: Assurance) {
  switch (value) {
    case "none":
    case "pinned":
    case "hardware":
      return value;
    default:
      return unreleased(value);
  }
}

export function execution(value: Execution) {
  switch (value) {
    case "not_started":
    case "unknown":
      return value;
    default:
      return unreleased(value);
  }
}

export function stage(value: Stage | null) {
  switch (value) {
    case "authentication":
    case "admission":
    case "duplicate":
    case "handler":
    case null:
      return value;
    default:
      return unreleased(value);
  }
}

export function role(value: Binding["role"]) {
  switch (value) {
    case "callee":
    case "caller":
      return value;
    default:
      return unreleased(value);
  }
}

export function method(value: HttpRequest["method"]) {
  switch (value) {
    case "GET":
    case "POST":
      return value;
    default:
      return unreleased(value);
  }
}

export function platform(value: evidence.Claims["platform"]) {
  switch (value) {
    case "sev-snp":
    case "tdx":
      return value;
    default:
      return unreleased(value);
  }
}

export function callerAttestation(value: TaskRequest["callerAttestation"]) {
  switch (value) {
    case "not_offered":
    case "software-only":
    case "hardware":
      return value;
    default:
      return unreleased(value);
  }
}

export function notSentReason(value: NotSentReason) {
  switch (value) {
    case "invalid_input":
    case "invalid_url":
    case "invalid_json":
    case "too_large":
    case "invalid_key":
    case "invalid_chain":
    case "key_mismatch":
    case "invalid_policy":
    case "connection_failed":
    case "handshake_failed":
    case "invalid_offer":
    case "untrusted_peer":
    case "appraisal_failed":
    case "peer_expired":
    case "already_used":
    case "signer_failed":
    case "attester_failed":
    case "timeout":
    case "cancelled":
    case "clock_fault":
    case "no_randomness":
      return value;
    default:
      return unreleased(value);
  }
}

export function lostReason(value: LostReason) {
  switch (value) {
    case "timeout":
    case "connection_lost":
    case "cancelled":
    case "clock_fault":
      return value;
    default:
      return unreleased(value);
  }
}

export function unauthenticatedReason(value: UnauthenticatedReason) {
  switch (value) {
    case "wrong_process":
    case "already_used":
    case "too_large":
    case "invalid_json":
    case "malformed_reply":
    case "unknown_profile":
    case "wrong_request":
    case "bad_status":
    case "bad_mac":
    case "wrong_kind":
    case "malformed_body":
      return value;
    default:
      return unreleased(value);
  }
}

export function invalidJsonReason(value: InvalidJson["reason"]) {
  switch (value) {
    case "too_large":
    case "too_deep":
    case "invalid_utf8":
    case "syntax":
    case "not_an_integer":
    case "unsafe_integer":
    case "lone_surrogate":
    case "duplicate_key":
      return value;
    default:
      return unreleased(value);
  }
}

export function invalidRequestReason(value: InvalidRequest["reason"]) {
  switch (value) {
    case "too_large":
    case "invalid_json":
    case "malformed_request":
    case "unknown_profile":
    case "wrong_peer":
    case "weak_key":
      return value;
    default:
      return unreleased(value);
  }
}

export function invalidReplyReason(value: InvalidReply["reason"]) {
  switch (value) {
    case "invalid_json":
    case "too_large":
    case "malformed_body":
    case "bad_status":
    case "already_used":
    case "wrong_process":
      return value;
    default:
      return unreleased(value);
  }
}
