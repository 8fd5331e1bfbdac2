//! The one error that crosses, which each SDK turns into its own types.

use std::fmt;

use ca2a_response::evidence::InvalidEvidence;
use ca2a_response::{
    CallError, Denied, Execution, InvalidJson, InvalidReply, InvalidRequest, NotSent, Reason,
};

use crate::exchange::FfiAuthentication;

/// `sentence` is the text for people. A field named `message` would clash with Kotlin's own.
#[derive(Debug, uniffi::Error)]
pub enum FfiError {
    Denied {
        denial: FfiDenial,
        sentence: String,
    },
    UnauthenticatedReply {
        reason: String,
        unverified_status: Option<u16>,
        sentence: String,
    },
    LostReply {
        reason: String,
        sentence: String,
    },
    NotSent {
        reason: String,
        sentence: String,
    },
    InvalidJson {
        reason: String,
        path: String,
        sentence: String,
    },
    InvalidRequest {
        reason: String,
        sentence: String,
    },
    InvalidReply {
        reason: String,
        sentence: String,
    },
    InvalidEvidence {
        check: String,
        sentence: String,
    },
}

#[derive(Debug, uniffi::Record)]
pub struct FfiDenial {
    status: u16,
    code: Option<String>,
    message: Option<String>,
    detail_json: Option<Vec<u8>>,
    stage: Option<String>,
    /// Whether the execution is `not_started`, and not `unknown`.
    not_started: bool,
    body: Vec<u8>,
    authentication: FfiAuthentication,
}

impl FfiError {
    pub(crate) fn invalid_input(sentence: String) -> Self {
        ca2a_response::bridge::bad_input(Reason::InvalidInput, sentence).into()
    }
}

impl fmt::Display for FfiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Denied { sentence, .. }
        | Self::UnauthenticatedReply { sentence, .. }
        | Self::LostReply { sentence, .. }
        | Self::NotSent { sentence, .. }
        | Self::InvalidJson { sentence, .. }
        | Self::InvalidRequest { sentence, .. }
        | Self::InvalidReply { sentence, .. }
        | Self::InvalidEvidence { sentence, .. }) = self;
        f.write_str(sentence)
    }
}

impl From<CallError> for FfiError {
    fn from(error: CallError) -> Self {
        let sentence = error.to_string();
        match error {
            CallError::Denied(denied) => Self::Denied {
                denial: (*denied).into(),
                sentence,
            },
            CallError::UnauthenticatedReply(error) => Self::UnauthenticatedReply {
                reason: error.reason().to_string(),
                unverified_status: error.unverified_status(),
                sentence,
            },
            CallError::LostReply(error) => Self::LostReply {
                reason: error.reason().to_string(),
                sentence,
            },
            CallError::NotSent(error) => Self::NotSent {
                reason: error.reason().to_string(),
                sentence,
            },
        }
    }
}

impl From<Denied> for FfiDenial {
    fn from(denied: Denied) -> Self {
        Self {
            not_started: denied.execution() == Execution::NotStarted,
            authentication: (&denied.authentication).into(),
            status: denied.status,
            code: denied.code,
            message: denied.message,
            detail_json: denied.detail.map(String::into_bytes),
            stage: denied.stage.map(|stage| stage.as_str().into()),
            body: denied.body.into_bytes(),
        }
    }
}

impl From<NotSent> for FfiError {
    fn from(error: NotSent) -> Self {
        CallError::from(error).into()
    }
}

impl From<InvalidJson> for FfiError {
    fn from(error: InvalidJson) -> Self {
        Self::InvalidJson {
            reason: error.reason().as_str().into(),
            path: error.path(),
            sentence: error.to_string(),
        }
    }
}

impl From<InvalidRequest> for FfiError {
    fn from(error: InvalidRequest) -> Self {
        Self::InvalidRequest {
            reason: error.reason().into(),
            sentence: error.to_string(),
        }
    }
}

impl From<InvalidReply> for FfiError {
    fn from(error: InvalidReply) -> Self {
        Self::InvalidReply {
            reason: error.reason().into(),
            sentence: error.to_string(),
        }
    }
}

impl From<InvalidEvidence> for FfiError {
    fn from(error: InvalidEvidence) -> Self {
        Self::InvalidEvidence {
            check: error.check().to_string(),
            sentence: error.to_string(),
        }
    }
}
