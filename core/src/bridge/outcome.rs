//! Outcomes and errors as shapes.

use std::fmt;
use std::sync::Arc;

use super::shapes::{AcceptedFields, AuthenticationFields, BridgeError, DeniedFields, PeerFields};
use super::values::{CanonicalJson, PeerHandle};
use crate::failure::{InvalidInput, NotSent};
use crate::json::InvalidJson;
use crate::outcome::{Accepted, Authentication, CallError, Denied};
use crate::peer::Peer;
use crate::response::{InvalidReply, InvalidRequest};

impl From<Peer> for PeerFields {
    fn from(peer: Peer) -> Self {
        Self {
            public_key: peer.key.to_string(),
            assurance: peer.assurance.as_str().into(),
            measurement: peer.measurement.clone(),
            handle: Arc::new(PeerHandle(peer)),
        }
    }
}

impl From<Authentication> for AuthenticationFields {
    fn from(authentication: Authentication) -> Self {
        Self {
            peer_key: authentication.peer_key.to_string(),
            assurance: authentication.assurance.as_str().into(),
            measurement: authentication.measurement,
            request_sha256: hex::encode(authentication.request_sha256),
        }
    }
}

impl From<Accepted> for AcceptedFields {
    fn from(accepted: Accepted) -> Self {
        Self {
            body: CanonicalJson(accepted.body),
            authentication: accepted.authentication.into(),
        }
    }
}

impl From<Denied> for DeniedFields {
    fn from(denied: Denied) -> Self {
        Self {
            execution: denied.execution().as_str().into(),
            status: denied.status,
            code: denied.code,
            message: denied.message,
            detail: denied.detail.map(String::into_bytes),
            stage: denied.stage.map(|stage| stage.as_str().into()),
            body: denied.body.into_bytes(),
            authentication: denied.authentication.into(),
        }
    }
}

impl From<CallError> for BridgeError {
    fn from(error: CallError) -> Self {
        let sentence = error.to_string();
        match error {
            CallError::Denied(denied) => Self::Denied {
                denial: (*denied).into(),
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
        | Self::InvalidConfiguration { sentence }) = self;
        f.write_str(sentence)
    }
}

impl fmt::Debug for BridgeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BridgeError({self})")
    }
}
