/** The stable codes that say why something failed. A test holds them to the core's. */

export type NotSentReason =
  | "invalid_input"
  | "invalid_url"
  | "invalid_json"
  | "too_large"
  | "invalid_key"
  | "invalid_chain"
  | "key_mismatch"
  | "invalid_policy"
  | "connection_failed"
  | "handshake_failed"
  | "invalid_offer"
  | "untrusted_peer"
  | "appraisal_failed"
  | "peer_expired"
  | "already_used"
  | "identity_failed"
  | "signer_failed"
  | "attester_failed"
  | "timeout"
  | "cancelled"
  | "clock_fault"
  | "no_randomness"
  | "profile_not_offered";

export type LostReason =
  "timeout" | "connection_lost" | "cancelled" | "clock_fault" | "redirect_failed";

export type UnauthenticatedReason =
  | "wrong_process"
  | "already_used"
  | "too_large"
  | "invalid_json"
  | "malformed_reply"
  | "unknown_profile"
  | "wrong_request"
  | "bad_status"
  | "bad_mac"
  | "wrong_kind"
  | "malformed_body"
  | "bad_receipt";

export type InvalidInputReason = Extract<
  NotSentReason,
  | `invalid_${"input" | "url" | "json" | "key" | "chain" | "policy"}`
  | "too_large"
  | "key_mismatch"
  | "signer_failed"
  | "clock_fault"
  | "no_randomness"
>;
