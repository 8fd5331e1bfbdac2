//! Errors as shapes.

use std::fmt;

use crate::failure::{InvalidInput, NotSent};
use crate::json::InvalidJson;
use crate::outcome::{AuthenticationFields, CallError, Denied, ExecutionName, StageName};
use crate::receipt::ReceiptFields;
use crate::response::{InvalidReply, InvalidRequest};
use crate::shape::Cross as _;
use crate::shape::values::Bytes;

shape! { [output] struct DeniedFields {
    execution: ExecutionName,
    status: u16,
    code: Option<String>,
    message: Option<String>,
    detail: Option<Bytes>,
    stage: Option<StageName>,
    body: Bytes,
    authentication: AuthenticationFields,
    receipt: Option<ReceiptFields>,
}}

// Every error. `sentence` is the text for people; Kotlin reserves the name `message`.
shape! { [output] enum BridgeError {
    Denied { denial: DeniedFields, sentence: String },
    UnauthenticatedReply { reason: String, unverified_status: Option<u16>, sentence: String },
    LostReply { reason: String, sentence: String },
    NotSent { reason: String, sentence: String },
    InvalidInput { reason: String, sentence: String },
    InvalidJson { reason: String, path: String, sentence: String },
    InvalidRequest { reason: String, sentence: String },
    InvalidReply { reason: String, sentence: String },
    InvalidEvidence { check: String, sentence: String },
    InvalidReceipt { check: String, sentence: String },
    InvalidConfiguration { sentence: String },
}}

crossings! {
    Denied => DeniedFields: |denied| DeniedFields {
        execution: denied.execution().cross(),
        status: denied.status,
        code: denied.code,
        message: denied.message,
        detail: denied.detail.cross(),
        stage: denied.stage.cross(),
        body: denied.body.cross(),
        authentication: denied.authentication.cross(),
        receipt: denied.receipt.cross(),
    };
}

impl From<CallError> for BridgeError {
    fn from(error: CallError) -> Self {
        let sentence = error.to_string();
        match error {
            CallError::Denied(denied) => Self::Denied {
                denial: (*denied).cross(),
                sentence,
            },
            CallError::UnauthenticatedReply(error) => Self::UnauthenticatedReply {
                reason: error.reason().as_str().into(),
                unverified_status: error.unverified_status(),
                sentence,
            },
            CallError::LostReply(error) => Self::LostReply {
                reason: error.reason().as_str().into(),
                sentence,
            },
            CallError::NotSent(error) => Self::NotSent {
                reason: error.reason().as_str().into(),
                sentence,
            },
        }
    }
}

impl From<NotSent> for BridgeError {
    fn from(error: NotSent) -> Self {
        CallError::from(error).into()
    }
}

impl From<InvalidInput> for BridgeError {
    fn from(error: InvalidInput) -> Self {
        Self::InvalidInput {
            reason: error.reason().as_str().into(),
            sentence: error.to_string(),
        }
    }
}

impl From<InvalidJson> for BridgeError {
    fn from(error: InvalidJson) -> Self {
        Self::InvalidJson {
            reason: error.reason().as_str().into(),
            path: error.path(),
            sentence: format!("the JSON has {error}"),
        }
    }
}

impl From<InvalidRequest> for BridgeError {
    fn from(error: InvalidRequest) -> Self {
        Self::InvalidRequest {
            reason: error.reason().into(),
            sentence: error.to_string(),
        }
    }
}

impl From<InvalidReply> for BridgeError {
    fn from(error: InvalidReply) -> Self {
        Self::InvalidReply {
            reason: error.reason().into(),
            sentence: error.to_string(),
        }
    }
}

#[cfg(any(feature = "sev-snp", feature = "tdx", feature = "tpm"))]
impl From<crate::evidence::InvalidEvidence> for BridgeError {
    fn from(error: crate::evidence::InvalidEvidence) -> Self {
        Self::InvalidEvidence {
            check: error.check().as_str().into(),
            sentence: error.to_string(),
        }
    }
}

#[cfg(feature = "revocation")]
impl From<crate::audit::InvalidReceipt> for BridgeError {
    fn from(error: crate::audit::InvalidReceipt) -> Self {
        Self::InvalidReceipt {
            check: error.check().as_str().into(),
            sentence: error.to_string(),
        }
    }
}

#[cfg(feature = "callee")]
impl From<crate::callee::InvalidConfiguration> for BridgeError {
    fn from(error: crate::callee::InvalidConfiguration) -> Self {
        Self::InvalidConfiguration {
            sentence: error.to_string(),
        }
    }
}

impl fmt::Display for BridgeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Denied { sentence, .. }
        | Self::UnauthenticatedReply { sentence, .. }
        | Self::LostReply { sentence, .. }
        | Self::NotSent { sentence, .. }
        | Self::InvalidInput { sentence, .. }
        | Self::InvalidJson { sentence, .. }
        | Self::InvalidRequest { sentence, .. }
        | Self::InvalidReply { sentence, .. }
        | Self::InvalidEvidence { sentence, .. }
        | Self::InvalidReceipt { sentence, .. }
        | Self::InvalidConfiguration { sentence }) = self;
        f.write_str(sentence)
    }
}

impl fmt::Debug for BridgeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BridgeError({self})")
    }
}
