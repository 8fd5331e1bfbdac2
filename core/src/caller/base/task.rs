//! A task for the base profile, checked before the network is touched.

use zeroize::Zeroizing;

use crate::caller::Task;
use crate::caller::http::RequestBuilder;
use crate::caller::reuse::ProofFingerprint;
use crate::failure::{InvalidInput, NotSent, Reason};
use crate::json::{self, Document, Field, Value};
use crate::{crypto, message};

/// Where a message goes once it is signed.
pub(in crate::caller) enum Destination {
    /// Back to the host, which wraps and sends it itself.
    Host,
    /// In an envelope, to this agent.
    Authenticated(RequestBuilder),
    /// Bare, to this agent's legacy endpoint.
    Legacy(RequestBuilder),
}

pub(in crate::caller) struct BaseTask {
    pub(super) destination: Destination,
    pub(super) capability: String,
    pub(super) payload: Option<Zeroizing<Vec<u8>>>,
    pub(super) record_id: String,
    pub(super) parent_record_hash: Option<String>,
    pub(super) attest_caller: bool,
    /// A canonical object.
    message_fields: String,
}

impl BaseTask {
    pub(in crate::caller) fn new(
        mut task: Task,
        destination: Destination,
    ) -> Result<Self, NotSent> {
        let payload = task.payload.take().map(Zeroizing::new);
        let record_id = task.take_record_id()?;
        if task.http.is_some() || task.idle_timeout.is_some() || task.max_output_bytes.is_some() {
            return Err(invalid_input(
                "only a sealed call has an HTTP request, an idle timeout or a limit on its output",
            ));
        }
        if task.grant.is_some() || task.grant_lifetime.is_some() || task.receipt {
            return Err(invalid_input("only a sealed call has a grant or a receipt"));
        }
        let message_fields = check_fields(task.message_fields.as_deref().unwrap_or(b"{}"))?;

        // A lower bound, to refuse early. The finished request is measured again.
        let payload_as_base64 = payload.as_ref().map_or(0, |payload| payload.len() / 3 * 4);
        let parent = task.parent_record_hash.as_ref().map_or(0, String::len);
        let texts = task.capability.len() + record_id.len() + parent + message_fields.len();
        NotSent::check_request_size(payload_as_base64 + texts)?;

        Ok(Self {
            destination,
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
    pub(in crate::caller) fn fingerprint(&self) -> Option<ProofFingerprint> {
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
