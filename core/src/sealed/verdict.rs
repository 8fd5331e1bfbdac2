//! A reply's verdict: a base reply's status and body, for one request.

use crate::failure::{Reason, UnauthenticatedReply};
use crate::json::{self, Document, Value};
use crate::outcome::Authentication;
use crate::response::{self, Judgement};

#[cfg(feature = "callee")]
pub(crate) fn write(
    request_sha256: &[u8; 32],
    body: &response::ReplyBody<'_>,
    jws: Option<&str>,
) -> String {
    use json::Field;
    json::object(&[
        ("request_sha256", Field::Hex(request_sha256)),
        ("status", Field::Integer(body.status.into())),
        ("body", Field::Json(&body.text)),
        ("receipt", Field::text_or_null(jws)),
    ])
}

/// Parses the content of a reply's JSON record, which must arrive in canonical form.
pub(crate) fn parse_record(content: &[u8]) -> Result<Document<'_>, UnauthenticatedReply> {
    let document = Document::parse(content).map_err(UnauthenticatedReply::invalid_json)?;
    if document.root().text().as_bytes() != content {
        let cause = "the reply has JSON that is not in canonical form";
        return Err(UnauthenticatedReply::new(Reason::InvalidJson, cause));
    }
    Ok(document)
}

/// Gives the verdict's `receipt` too, unless that is null. It is canonical JSON, and unchecked.
pub(crate) fn read(
    content: &[u8],
    authentication: Authentication,
) -> Result<(Judgement, Option<String>), UnauthenticatedReply> {
    let document = parse_record(content)?;
    let verdict = Verdict::read(document.root()).ok_or_else(|| {
        let cause = "the reply's verdict lacks the fields of one";
        UnauthenticatedReply::new(Reason::MalformedReply, cause)
    })?;
    if verdict.request_sha256 != hex::encode(authentication.request_sha256) {
        return Err(UnauthenticatedReply::wrong_request());
    }
    // No reply has the status 0.
    let status = verdict.status.try_into().unwrap_or(0);
    response::check_status(status)?;
    let judgement = response::judge_body(status, verdict.body, authentication)?;
    Ok((
        judgement,
        verdict.receipt.map(|receipt| receipt.text().into()),
    ))
}

struct Verdict<'a> {
    request_sha256: &'a str,
    status: i64,
    body: Value<'a>,
    receipt: Option<Value<'a>>,
}

json::members! {
    struct VerdictMembers { request_sha256, status, body, receipt }
}

impl<'a> Verdict<'a> {
    fn read(verdict: Value<'a>) -> Option<Self> {
        let verdict = VerdictMembers::of(verdict).filter(|verdict| !verdict.has_others)?;
        Some(Self {
            request_sha256: verdict.request_sha256?.escaped()?,
            status: verdict.status?.integer()?,
            body: verdict.body?,
            receipt: verdict.receipt?.nullable(Some)?,
        })
    }
}
