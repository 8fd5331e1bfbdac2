//! The core's errors as records, which the glue throws once Rust has returned.

use ca2a_response::bridge::Spent;
use ca2a_response::{
    Authentication, CallError, InvalidJson, InvalidReply, InvalidRequest, NotSent, Stage,
};
use wasm_bindgen::prelude::*;

use crate::record::{bytes, record};

pub(crate) type Fallible<T = JsValue> = Result<T, Failure>;

#[derive(Debug)]
pub struct Failure(JsValue);

impl Failure {
    pub(crate) fn new(kind: &str, reason: &str, message: String) -> Self {
        Self(record! { kind: kind, reason: reason, message: message })
    }
}

impl From<Failure> for JsValue {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        let (kind, message) = (error.outcome(), error.to_string());
        match &error {
            CallError::Denied(denied) => Self(record! {
                kind: kind,
                message: message,
                execution: denied.execution().as_str(),
                status: denied.status,
                code: denied.code.as_deref(),
                peerMessage: denied.message.as_deref(),
                detail: denied.detail.as_deref(),
                stage: denied.stage.map(Stage::as_str),
                reply: authenticated(&denied.body, &denied.authentication),
            }),
            CallError::UnauthenticatedReply(error) => Self(record! {
                kind: kind,
                reason: error.reason().as_str(),
                message: message,
                unverifiedStatus: error.unverified_status(),
            }),
            CallError::LostReply(error) => Self::new(kind, error.reason().as_str(), message),
            CallError::NotSent(error) => Self::new(kind, error.reason().as_str(), message),
        }
    }
}

impl From<NotSent> for Failure {
    fn from(error: NotSent) -> Self {
        CallError::from(error).into()
    }
}

impl From<Spent> for Failure {
    fn from(spent: Spent) -> Self {
        CallError::from(spent).into()
    }
}

impl From<InvalidJson> for Failure {
    fn from(error: InvalidJson) -> Self {
        Self(record! {
            kind: "invalid_json",
            reason: error.reason().as_str(),
            message: format!("the input has {error}"),
            path: error.path(),
        })
    }
}

impl From<InvalidRequest> for Failure {
    fn from(error: InvalidRequest) -> Self {
        Self::new("invalid_request", error.reason(), error.to_string())
    }
}

impl From<InvalidReply> for Failure {
    fn from(error: InvalidReply) -> Self {
        Self::new("invalid_reply", error.reason(), error.to_string())
    }
}

/// What an acceptance and a denial have in common.
pub(crate) fn authenticated(body: &str, authentication: &Authentication) -> JsValue {
    record! {
        bodyBytes: bytes(body.as_bytes()),
        assurance: authentication.assurance.as_str(),
        measurement: authentication.measurement.as_deref(),
        peerKey: authentication.peer_key.to_string(),
        requestSha256: hex::encode(authentication.request_sha256),
    }
}
