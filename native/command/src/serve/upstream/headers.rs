//! The headers that an upstream gets.

use std::sync::Arc;

use ca2a_response::bridge::base_url;
use ca2a_response::bridge::relay::relayed_headers;
use ca2a_response_tokio::BoxError;
use ca2a_response_tokio::callee::Task;
use ca2a_response_tokio::http_parts::headers_from_http;
use http::HeaderMap;

use crate::failure::{Failure, Result};
use crate::grants::{self, Grants, Lease};
use crate::sidecar::messages::{Headers, encoded, own_headers, value_of};

pub(super) fn read_origin(text: &str) -> Result<String> {
    (base_url("--origin", text).ok())
        .filter(|origin| origin.matches('/').count() == 2)
        .ok_or_else(|| {
            Failure::invalid("the origin is a scheme and a host, such as https://agent.example")
        })
}

/// The caller's, with its body's framing. hyper adds the upstream's own `Host`.
pub(super) fn passed_on(given: &HeaderMap, origin: Option<&str>) -> Option<Headers> {
    let given = headers_from_http(given);
    let framing = match value_of(&given, "transfer-encoding") {
        Some(_) => Some(("transfer-encoding".into(), "chunked".into())),
        None => value_of(&given, "content-length")
            .map(|length| ("content-length".into(), length.into())),
    };
    let mut headers = relayed_headers(given)?;
    headers.extend(framing);
    if let Some((scheme, host)) = origin.and_then(|origin| origin.split_once("://")) {
        headers.push(("x-forwarded-proto".into(), scheme.into()));
        headers.push(("x-forwarded-host".into(), host.into()));
    }
    Some(headers)
}

/// Who is calling.
pub(super) fn of_task(task: &Task) -> Headers {
    let request = &task.request;
    let mut headers = own_headers([
        ("user", Some(&request.user.to_string())),
        ("subject", Some(&request.chain.leaf().subject.to_string())),
        ("capability", Some(&request.capability)),
        ("record-id", Some(&request.record_id)),
        ("record-hash", Some(&task.record_hash)),
        ("parent-record-hash", request.parent_record_hash.as_deref()),
        (
            "caller-attestation",
            Some(request.caller_attestation.as_str()),
        ),
        (
            "caller-measurement",
            request.caller_attestation.measurement(),
        ),
        ("chain", Some(&request.chain.to_json())),
    ]);
    let scope = Vec::from_iter(task.effective_scope.iter().map(|name| encoded(name)));
    headers.push(("ca2a-effective-scope".into(), scope.join(",")));
    headers
}

/// A request with no grant gets the header too. An app that passes it on is then refused, and does not
/// call under the agent's own identity by mistake.
pub(super) fn add_onward(
    headers: &mut Headers,
    grants: &Arc<Grants>,
    task: Option<&Task>,
) -> Result<Option<Lease>, BoxError> {
    let lease = task.and_then(|task| Some(grants.lend(task.identity.as_ref()?)));
    let lease = lease.transpose().map_err(|error| error.to_string())?;
    let value = lease
        .as_ref()
        .map_or(grants::NO_GRANT.into(), Lease::header);
    headers.push((grants::HEADER.into(), value));
    Ok(lease)
}
