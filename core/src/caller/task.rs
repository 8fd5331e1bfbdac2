//! What the application asks for, checked before the network is touched.

use std::fmt;

use zeroize::Zeroizing;

use super::reuse::ProofFingerprint;
use crate::failure::{InvalidInput, NotSent, Reason};
use crate::json::{self, Document, Field, Value};
use crate::{crypto, message};

/// A task to send.
#[derive(Clone)]
#[non_exhaustive]
pub struct Task {
    /// The capability asked for.
    pub capability: String,
    /// Bytes that only the appraised key can open.
    pub payload: Option<Vec<u8>>,
    /// The name of the provenance record; a fresh one if absent. It is not an idempotency key.
    pub record_id: Option<String>,
    /// The previous hop's `record_hash`.
    pub parent_record_hash: Option<String>,
    /// More A2A message fields, such as `parts`, as a JSON object. Anyone on the path can read
    /// them, and the holder proof does not cover them.
    pub message_fields: Option<Vec<u8>>,
    /// Whether to attest the caller too, with a [`Step::Attest`](super::Step::Attest).
    pub attest_caller: bool,
}

impl Task {
    /// A task that asks for `capability`, and carries nothing yet.
    pub fn new(capability: impl Into<String>) -> Self {
        Self {
            capability: capability.into(),
            payload: None,
            record_id: None,
            parent_record_hash: None,
            message_fields: None,
            attest_caller: false,
        }
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task")
            .field("capability", &self.capability)
            .field("record_id", &self.record_id)
            .finish_non_exhaustive()
    }
}

pub(super) struct CheckedTask {
    pub(super) capability: String,
    pub(super) payload: Option<Zeroizing<Vec<u8>>>,
    pub(super) record_id: String,
    pub(super) parent_record_hash: Option<String>,
    pub(super) attest_caller: bool,
    /// A canonical object.
    message_fields: String,
}

impl CheckedTask {
    pub(super) fn new(task: Task) -> Result<Self, NotSent> {
        let payload = task.payload.map(Zeroizing::new);
        let record_id = checked_record_id(&task.capability, task.record_id)?;
        let message_fields = check_fields(task.message_fields.as_deref().unwrap_or(b"{}"))?;

        // A lower bound, to refuse early. The finished request is measured again.
        let payload_as_base64 = payload.as_ref().map_or(0, |payload| payload.len() / 3 * 4);
        let parent = task.parent_record_hash.as_ref().map_or(0, String::len);
        let texts = task.capability.len() + record_id.len() + parent + message_fields.len();
        NotSent::check_request_size(payload_as_base64 + texts)?;

        Ok(Self {
            capability: task.capability,
            payload,
            record_id,
            parent_record_hash: task.parent_record_hash,
            attest_caller: task.attest_caller,
            message_fields,
        })
    }

    /// A digest of the parts of the holder proof that vary under one challenge. `None` if the
    /// proof covers a fresh key, as it does with a payload or an attestation.
    pub(super) fn proof_fingerprint(&self) -> Option<ProofFingerprint> {
        (self.payload.is_none() && !self.attest_caller).then(|| {
            let varying = json::object(&[
                ("capability", Field::Text(&self.capability)),
                (
                    "parent",
                    Field::text_or_null(self.parent_record_hash.as_deref()),
                ),
                ("record", Field::Text(&self.record_id)),
            ]);
            crypto::sha256(varying.as_bytes())
        })
    }

    /// The application's fields, with `ours` added to their `metadata`.
    pub(super) fn message_with_metadata(&self, ours: &[(&str, Option<Field<'_>>)]) -> String {
        let fields = Value::of_canonical(&self.message_fields);
        let theirs = fields
            .member("metadata")
            .and_then(Value::members)
            .unwrap_or_default();
        fields.with_member("metadata", Field::Json(&json::object_with(&theirs, ours)))
    }
}

/// The record ID, or a fresh one. Neither it nor the capability may be empty.
pub(super) fn checked_record_id(
    capability: &str,
    given: Option<String>,
) -> Result<String, NotSent> {
    let record_id = given.map_or_else(crypto::random_token, Ok)?;
    if capability.is_empty() || record_id.is_empty() {
        return Err(invalid_input(
            "the capability and the record ID must not be empty",
        ));
    }
    Ok(record_id)
}

json::members! {
    struct MessageMembers { metadata, params }
}

fn check_fields(json: &[u8]) -> Result<String, NotSent> {
    let fields = Document::parse_at_depth(json, 1)
        .map_err(|error| InvalidInput::invalid_json("the message", &error))?;
    let given = MessageMembers::of(fields.root())
        .ok_or_else(|| invalid_input("the message fields must be a JSON object"))?;
    if given.params.is_some_and(Value::is_object) {
        return Err(invalid_input(
            "the message fields cannot have a `params` object, which would hide the metadata",
        ));
    }
    if let Some(metadata) = given.metadata {
        let members = metadata
            .members()
            .ok_or_else(|| invalid_input("the message's `metadata` must be an object"))?;
        if members
            .iter()
            .any(|(key, _)| key.starts_with(message::KEY_PREFIX))
        {
            return Err(invalid_input(
                "the message's `metadata` cannot set cA2A's own keys",
            ));
        }
    }
    Ok(fields.into_text().into_owned())
}

fn invalid_input(sentence: &'static str) -> NotSent {
    NotSent::new(Reason::InvalidInput, sentence)
}
