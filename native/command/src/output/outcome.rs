//! A call's outcome, as fields to print.

use ca2a_response::{Accepted, Authentication, CallError};
use serde_json::Value;

use super::Fields;

pub(crate) fn describe_accepted(accepted: &Accepted) -> Fields {
    let mut fields = vec![("outcome", "accepted".into())];
    fields.extend(proven(accepted.authentication(), accepted.body()));
    fields
}

pub(crate) fn describe_error(error: &CallError) -> Fields {
    let mut fields = vec![
        ("outcome", error.outcome().into()),
        ("execution", error.execution().as_str().into()),
    ];
    if let CallError::Denied(denied) = error {
        fields.extend([
            ("status", denied.status.into()),
            ("code", denied.code.as_deref().into()),
            ("message", denied.message.as_deref().into()),
            ("stage", denied.stage.map(|stage| stage.as_str()).into()),
        ]);
        fields.extend(proven(&denied.authentication, &denied.body));
        return fields;
    }
    fields.push((
        "reason",
        error.reason().map(|reason| reason.as_str()).into(),
    ));
    if let CallError::UnauthenticatedReply(reply) = error {
        fields.push(("unverified_status", reply.unverified_status().into()));
    }
    fields.push(("error", error.to_string().into()));
    fields
}

fn proven(author: &Authentication, body: &str) -> [(&'static str, Value); 5] {
    [
        ("assurance", author.assurance.as_str().into()),
        ("measurement", author.measurement.as_deref().into()),
        ("peer_key", author.peer_key.to_string().into()),
        ("request_sha256", hex::encode(author.request_sha256).into()),
        // The core's JSON is a subset of what this parser reads.
        ("body", serde_json::from_str(body).unwrap_or_default()),
    ]
}
