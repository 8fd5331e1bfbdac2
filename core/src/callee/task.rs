//! What the host's policy and handler see, and the acceptance that answers it.

use std::fmt;
use std::sync::Arc;

use super::attestation::AttestationName;
use super::authenticated::Intent;
use super::denial::{self, Denial};
use super::{Answer, CallerAttestation};
use crate::caller::identity::{Identity, IdentityHandle};
use crate::credential::Chain;
use crate::crypto;
use crate::json::{self, Document, Field};
use crate::keys::VerifyingKey;
use crate::outcome::Stage;
use crate::response::{ACCEPTED_STATUS, InvalidReply, ReplyBody};
use crate::sealed::InnerRequest;
use crate::shape::values::{Bytes, HeaderFields, SecretBytes};

/// A request whose chain, holder proof and caller attestation have verified, and that is no copy.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The verified chain. In a base call, the holder proof covers only its leaf's ID and subject,
    /// so another valid chain with that leaf can be swapped in: choose a tenant by `user` alone.
    pub chain: Chain,
    /// On whose behalf the task is made: the issuer of the chain's first grant, or else the leaf's
    /// subject. In a base call it is always that subject.
    pub user: VerifyingKey,
    /// The capability asked for.
    pub capability: String,
    /// The caller's name for the provenance record. It is not an idempotency key.
    pub record_id: String,
    /// The previous hop's `record_hash`, in the caller's word.
    pub parent_record_hash: Option<String>,
    /// The digest of the request that led to this one, in the caller's word.
    pub parent_request_sha256: Option<[u8; 32]>,
    /// What is known of the caller's workload.
    pub caller_attestation: CallerAttestation,
}

shape! { [output] struct TaskRequestFields {
    chain: Chain,
    subject: String,
    user: String,
    capability: String,
    record_id: String,
    parent_record_hash: Option<String>,
    parent_request_sha256: Option<String>,
    caller_attestation: AttestationName,
    caller_measurement: Option<String>,
}}

shape! { [output] struct InnerRequestFields {
    method: String,
    target: String,
    // Percent-decoded, without the query.
    path: String,
    headers: Vec<HeaderFields>,
}}

crossings! {
    Request => TaskRequestFields: |request| TaskRequestFields {
        subject: request.chain.leaf().subject.cross(),
        user: request.user.cross(),
        chain: request.chain,
        parent_request_sha256: request.parent_request_sha256.cross(),
        capability: request.capability,
        record_id: request.record_id,
        parent_record_hash: request.parent_record_hash,
        caller_attestation: request.caller_attestation.kind().cross(),
        caller_measurement: request.caller_attestation.measurement().map(Into::into),
    };
    InnerRequest => InnerRequestFields: |request| InnerRequestFields {
        path: request.path(),
        method: request.method,
        target: request.target,
        headers: request.headers.cross(),
    };
}

impl Request {
    pub(super) fn new(intent: &Intent, caller_attestation: CallerAttestation) -> Self {
        Self {
            chain: intent.chain.clone(),
            user: intent.user,
            parent_request_sha256: intent.parent_request_sha256,
            capability: intent.capability.clone(),
            record_id: intent.record_id.clone(),
            parent_record_hash: intent.parent_record_hash.clone(),
            caller_attestation,
        }
    }

    pub(super) fn record_hash(&self) -> String {
        hex::encode(crypto::sha256(self.record(None).as_bytes()))
    }

    /// This hop's provenance record.
    fn record(&self, record_hash: Option<&str>) -> String {
        let leaf = self.chain.leaf();
        json::object_with(
            &[
                ("record_id", Field::Text(&self.record_id)),
                ("credential_id", Field::Text(&leaf.credential_id)),
                ("subject", Field::Hex(&leaf.subject.0)),
                ("scope", Field::Strings(&leaf.scope)),
                (
                    "parent_record_hash",
                    Field::text_or_null(self.parent_record_hash.as_deref()),
                ),
                (
                    "caller_attestation",
                    Field::Text(self.caller_attestation.as_str()),
                ),
            ],
            &[("record_hash", record_hash.map(Field::Text))],
        )
    }
}

shape! {
    /// An admitted task. No other delivery of it reaches a handler.
    #[non_exhaustive]
    pub struct Task as AdmittedTaskFields [output] {
        /// Who asks for what.
        pub request: Request as TaskRequestFields,
        /// What both the leaf and the policy allow, sorted.
        pub effective_scope: Vec<String>,
        /// The hash of this hop's provenance record: the next hop's `parent_record_hash`.
        pub record_hash: String,
        /// The opened payload. If `ca2a-runtime` sealed it, nothing binds it to its sender, so another
        /// delegate can submit it under its own proof. This library's callers bind theirs.
        pub payload: Option<SecretBytes>,
        /// The whole A2A message as canonical JSON. The holder proof does not cover its `parts`, or
        /// anything else that is not in the fields above.
        pub unverified_message: String as Bytes,
        /// Whether it came as a sealed call. If so, the holder proof covers the whole chain and the
        /// payload, there is no message but `{}`, and only the caller can read the reply.
        pub sealed: bool,
        /// The HTTP request, for a handler that takes those. Its body is the payload.
        pub http: Option<InnerRequest> as Option<InnerRequestFields>,
        /// If the caller gave a grant, the identity with which to call others for its user.
        pub identity: Option<Identity> as Option<Arc<IdentityHandle>>,
    }
}

impl Task {
    pub(super) fn acceptance(&self) -> Acceptance {
        Acceptance {
            is_private: self.sealed,
            effective_scope: self.effective_scope.clone(),
            capability: self.request.capability.clone(),
            caller_attestation: self.request.caller_attestation.as_str(),
            record: self.request.record(Some(&self.record_hash)),
        }
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut task = f.debug_struct("Task");
        // All of a sealed task is private.
        if !self.sealed {
            task.field("request", &self.request);
        }
        task.finish_non_exhaustive()
    }
}

/// The reply's body without the handler's data. It never holds the payload, so it cannot echo it.
pub(super) struct Acceptance {
    is_private: bool,
    effective_scope: Vec<String>,
    capability: String,
    caller_attestation: &'static str,
    record: String,
}

impl Acceptance {
    /// The accepting body for the handler's last answer, or else why the task is denied.
    pub(super) fn reply_body(&self, answer: Answer) -> Result<ReplyBody<'static>, Denial> {
        let Answer::Handled(readable_data) = answer else {
            return Err(match Denial::from_host(answer, Stage::Handler) {
                Some(denial) => denial.unwrap_or_else(|flaw| self.unusable(flaw)),
                None => denial::HANDLER_FAILED.because("the handler failed"),
            });
        };
        self.body(readable_data.as_deref())
            .and_then(|body| ReplyBody::of_canonical(ACCEPTED_STATUS, body.into()))
            .map_err(|flaw| self.unusable(flaw))
    }

    fn unusable(&self, flaw: InvalidReply) -> Denial {
        match flaw {
            // A path names keys of the result, and the log is no place for a private one's.
            InvalidReply::Json(error) if self.is_private => {
                denial::unusable_result(format!("the reply's body has {}", error.reason()))
            }
            flaw => denial::unusable_result(flaw),
        }
    }

    fn body(&self, readable_data: Option<&[u8]>) -> Result<String, InvalidReply> {
        let data = readable_data
            .map(|json| Document::parse_at_depth(json, 2))
            .transpose()?;
        Ok(json::object_with(
            &[
                ("accepted", Field::Json("true")),
                ("effective_scope", Field::Strings(&self.effective_scope)),
                ("granted_capability", Field::Text(&self.capability)),
                ("caller_attestation", Field::Text(self.caller_attestation)),
                ("record", Field::Json(&self.record)),
            ],
            &[(
                "readable_data",
                data.as_ref().map(|data| Field::Json(data.root().text())),
            )],
        ))
    }
}
