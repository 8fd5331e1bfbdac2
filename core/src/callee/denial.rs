//! The errors that a callee answers with. None quotes the request.

use std::borrow::Cow;
use std::fmt::Display;

use super::Answer;
use crate::failure::InvalidInput;
use crate::json::{self, Document, Field};
use crate::outcome::{STAGE_KEY, Stage};
use crate::response::{ACCEPTED_STATUS, InvalidReply, Reply, ReplyBody};
use crate::revocation::ChainRefused;

/// An error code, and the status that goes with it.
#[derive(Clone, Copy)]
pub(super) struct Code(&'static str, u16);

// The reference's. Those for a chain are in `ChainFault`.
pub(super) const NOT_FOUND: Code = Code("NOT_FOUND", 404);
pub(super) const BAD_REQUEST: Code = Code("BAD_REQUEST", 400);
pub(super) const BAD_ENVELOPE: Code = Code("RESPONSE_AUTHENTICATION_FAILED", 400);
pub(super) const TRANSPORT_ERROR: Code = Code("TRANSPORT_ERROR", 400);
pub(super) const HOLDER_PROOF_INVALID: Code = Code("HOLDER_PROOF_INVALID", 401);
pub(super) const ATTESTATION_FAILED: Code = Code("ATTESTATION_FAILED", 412);
pub(super) const SCOPE_NOT_PERMITTED: Code = Code("SCOPE_NOT_PERMITTED", 403);
pub(super) const SEALED_CHANNEL_ERROR: Code = Code("SEALED_CHANNEL_ERROR", 500);

// Ours.
pub(super) const REQUEST_REPLAYED: Code = Code("REQUEST_REPLAYED", 409);
pub(super) const STORE_UNAVAILABLE: Code = Code("REPLAY_STORE_UNAVAILABLE", 503);
pub(super) const CALLEE_BUSY: Code = Code("CALLEE_BUSY", 503);
pub(super) const RATE_LIMITED: Code = Code("RATE_LIMITED", 429);
pub(super) const USER_NOT_SERVED: Code = Code("USER_NOT_SERVED", 403);
pub(super) const POLICY_FAILED: Code = Code("POLICY_FAILED", 500);
pub(super) const HANDLER_FAILED: Code = Code("HANDLER_FAILED", 500);
pub(super) const INTERNAL_ERROR: Code = Code("INTERNAL_ERROR", 500);

// The sealed profile's.
pub(super) const SEALED_CALL_REQUIRED: Code = Code("SEALED_CALL_REQUIRED", 403);
pub(super) const WRONG_KIND_OF_TASK: Code = Code("WRONG_KIND_OF_TASK", 400);
pub(super) const PAYLOAD_TOO_LARGE: Code = Code("PAYLOAD_TOO_LARGE", 413);
pub(super) const SEALED_CHANNEL_ERROR_400: Code = Code("SEALED_CHANNEL_ERROR", 400);
pub(super) const UPSTREAM_FAILED: Code = Code("UPSTREAM_FAILED", 502);
pub(super) const AMBIGUOUS_REQUEST: Code = Code("AMBIGUOUS_REQUEST", 400);
pub(super) const PUSH_NOTIFICATIONS_REFUSED: Code = Code("PUSH_NOTIFICATIONS_REFUSED", 403);

// Denials that more than one profile gives.

pub(super) fn malformed(member: &str) -> Denial {
    TRANSPORT_ERROR.because(format!("`{member}` is missing or malformed"))
}

pub(super) fn not_the_holders_proof() -> Denial {
    HOLDER_PROOF_INVALID.because("the holder proof is not the leaf subject's, for this request")
}

pub(super) fn unusable_result(why: impl Display) -> Denial {
    (HANDLER_FAILED.because("the handler's result cannot be put in a reply")).of_unusable(why)
}

pub(super) fn clock_failed() -> Denial {
    INTERNAL_ERROR.because("the agent's clock failed")
}

pub(super) fn internal_error(cause: &InvalidInput) -> Denial {
    INTERNAL_ERROR.because(cause.to_string())
}

impl From<ChainRefused> for Denial {
    fn from(refusal: ChainRefused) -> Self {
        let fault = refusal.fault();
        Code(fault.code(), fault.status()).because(refusal.to_string())
    }
}

impl Code {
    pub(super) fn because(self, message: impl Into<Cow<'static, str>>) -> Denial {
        Denial {
            status: self.1,
            code: self.0.into(),
            message: message.into(),
            detail: None,
            cause: None,
        }
    }
}

pub(super) struct Denial {
    status: u16,
    code: Cow<'static, str>,
    message: Cow<'static, str>,
    /// Canonical JSON.
    detail: Option<String>,
    pub(super) cause: Option<Cause>,
}

/// What the operator may be told of a denial. It is never sent.
#[derive(Clone)]
pub(super) enum Cause {
    UnusableResult(String),
    /// The request was made for a key or a challenge that is not this callee's.
    UnknownHandshake,
    /// A limit on callers with no credential was reached. This says which.
    Overload(&'static str),
}

impl Denial {
    /// The host's own denial, if `answer` is one, or why it does not fit in a reply with this stage.
    pub(super) fn from_host(answer: Answer, stage: Stage) -> Option<Result<Self, InvalidReply>> {
        let Answer::Denied {
            status,
            code,
            message,
            detail,
        } = answer
        else {
            return None;
        };
        let read = || {
            if status == ACCEPTED_STATUS {
                return Err(InvalidReply::BadStatus);
            }
            let detail = detail
                .as_ref()
                .map(|json| Document::parse_at_depth(json, 3));
            let denial = Self {
                status,
                code: code.into(),
                message: message.into(),
                detail: (detail.transpose()?).map(|detail| detail.into_text().into_owned()),
                cause: None,
            };
            denial.reply_body(Some(stage)).map(|_| denial)
        };
        Some(read())
    }

    pub(super) fn of_unusable(self, why: impl Display) -> Self {
        let cause = Some(Cause::UnusableResult(why.to_string()));
        Self { cause, ..self }
    }

    pub(super) fn of_unknown_handshake(self) -> Self {
        let cause = Some(Cause::UnknownHandshake);
        Self { cause, ..self }
    }

    pub(super) fn of_overload(self, warning: &'static str) -> Self {
        let cause = Some(Cause::Overload(warning));
        Self { cause, ..self }
    }

    pub(super) fn code(&self) -> &str {
        &self.code
    }

    /// The stage is not part of a denial: only the delivery knows how far it got.
    pub(super) fn reply_body(
        &self,
        stage: Option<Stage>,
    ) -> Result<ReplyBody<'static>, InvalidReply> {
        ReplyBody::of_canonical(self.status, self.body(stage).into())
    }

    /// The answer to a request that gives no key for a MAC.
    pub(super) fn unsigned(&self) -> Reply {
        Reply {
            status: self.status,
            bytes: self.body(None).into_bytes(),
        }
    }

    fn body(&self, stage: Option<Stage>) -> String {
        let error = json::object_with(
            &[
                ("code", Field::Text(&self.code)),
                ("message", Field::Text(&self.message)),
                ("detail", Field::json_or_null(self.detail.as_deref())),
                ("http_status", Field::Integer(self.status.into())),
            ],
            &[(STAGE_KEY, stage.map(|stage| Field::Text(stage.as_str())))],
        );
        json::object(&[("error", Field::Json(&error))])
    }
}
