//! A whole call, as steps for the SDK's one driver loop to carry out.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ca2a_response::{
    Answer, Call, Caller, CallerOptions, Completion, Fault, Interruption, Step, SystemClock, Task,
    bridge,
};

use crate::chain::FfiIdentity;
use crate::exchange::FfiAccepted;
use crate::offer::{FfiBinding, FfiEvidence};
use crate::peer::{FfiPeer, FfiPeerHandle, FfiTrust};
use crate::{FfiError, Result};

#[derive(uniffi::Record)]
pub struct FfiHeader {
    name: String,
    value: String,
}

#[derive(uniffi::Record)]
#[allow(missing_debug_implementations, reason = "the payload is secret")]
pub struct FfiTask {
    capability: String,
    payload: Option<Vec<u8>>,
    record_id: Option<String>,
    parent_record_hash: Option<String>,
    message_fields: Option<Vec<u8>>,
    attest_caller: bool,
}

impl From<FfiTask> for Task {
    fn from(given: FfiTask) -> Self {
        let mut task = Self::new(given.capability);
        task.payload = given.payload;
        task.record_id = given.record_id;
        task.parent_record_hash = given.parent_record_hash;
        task.message_fields = given.message_fields;
        task.attest_caller = given.attest_caller;
        task
    }
}

#[derive(Debug, uniffi::Object)]
pub struct FfiCaller(Caller);

#[uniffi::export]
impl FfiCaller {
    #[uniffi::constructor]
    fn new(
        url: String,
        identity: &FfiIdentity,
        trust: &FfiTrust,
        headers: Vec<FfiHeader>,
        peer_max_age: f64,
    ) -> Result<Self> {
        let mut options = CallerOptions::new(SystemClock::shared());
        options.headers = headers.into_iter().map(|h| (h.name, h.value)).collect();
        options.peer_max_age = bridge::seconds(peer_max_age);
        let caller = Caller::new(&url, identity.0.clone(), trust.0.clone(), options)?;
        Ok(Self(caller))
    }

    /// Ends in `Peer`.
    fn connect(&self, timeout: f64) -> Result<FfiStart> {
        Ok(self.0.connect(bridge::seconds(timeout))?.into())
    }

    /// Ends in `Accepted`.
    fn send_task(&self, task: FfiTask, timeout: f64) -> Result<FfiStart> {
        let timeout = bridge::seconds(timeout);
        Ok(self.0.send_task(task.into(), timeout)?.into())
    }

    /// Ends in `Legacy`.
    fn send_legacy_task(&self, task: FfiTask, timeout: f64) -> Result<FfiStart> {
        let timeout = bridge::seconds(timeout);
        Ok(self.0.send_legacy_task(task.into(), timeout)?.into())
    }
}

/// Starts with an `Http` step whose URL is a path alone, and ends in `Peer`.
#[uniffi::export]
fn ffi_handshake(trust: &FfiTrust, max_age: f64) -> Result<FfiStart> {
    let max_age = bridge::seconds(max_age);
    Ok(Call::handshake(trust.0.clone(), max_age, SystemClock::shared())?.into())
}

/// Ends in `Message`.
#[uniffi::export]
fn ffi_build_message(
    identity: &FfiIdentity,
    peer: &FfiPeerHandle,
    task: FfiTask,
) -> Result<FfiStart> {
    Ok(Call::build_message(&identity.0, &peer.0, task.into(), SystemClock::shared())?.into())
}

/// A call and its first step.
#[derive(uniffi::Record)]
pub struct FfiStart {
    call: Arc<FfiCall>,
    step: FfiStep,
}

impl From<(Call, Step)> for FfiStart {
    fn from((call, step): (Call, Step)) -> Self {
        Self {
            call: Arc::new(FfiCall(Mutex::new(call))),
            step: step.into(),
        }
    }
}

#[derive(Debug, uniffi::Object)]
pub struct FfiCall(Mutex<Call>);

impl FfiCall {
    /// A call spends its state before it works, so a poisoned one can only refuse.
    fn call(&self) -> MutexGuard<'_, Call> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn advance(&self, answer: Answer<'_>) -> Result<FfiStep> {
        Ok(self.call().advance(answer)?.into())
    }
}

#[uniffi::export]
impl FfiCall {
    /// The seconds that the host has for the current step.
    fn remaining(&self) -> f64 {
        self.call().remaining().as_secs_f64()
    }

    fn answer_http(&self, status: i64, body: &[u8]) -> Result<FfiStep> {
        let status = bridge::status(status);
        self.advance(Answer::Reply { status, body })
    }

    fn answer_appraise(&self, measurement: String) -> Result<FfiStep> {
        self.advance(Answer::Measurement(measurement))
    }

    fn answer_attest(&self, evidence: FfiEvidence) -> Result<FfiStep> {
        self.advance(Answer::Evidence(evidence.into()))
    }

    fn answer_sign(&self, signature: Vec<u8>) -> Result<FfiStep> {
        self.advance(Answer::Signature(&signature))
    }

    /// Returns the outcome. `maybe_sent` is false only if the host knows that no byte left.
    fn abandon(&self, fault: FfiFault, maybe_sent: bool) -> FfiError {
        self.call().abandon(fault.interruption(maybe_sent)).into()
    }
}

#[derive(uniffi::Enum)]
pub enum FfiStep {
    Http {
        request: FfiRequest,
    },
    Appraise {
        binding: FfiBinding,
        evidence: FfiEvidence,
    },
    Attest {
        binding: FfiBinding,
    },
    Sign {
        bytes: Vec<u8>,
    },
    Done {
        completion: FfiCompletion,
    },
}

#[derive(uniffi::Record)]
pub struct FfiRequest {
    method: String,
    url: String,
    headers: Vec<FfiHeader>,
    body: Option<Vec<u8>>,
}

#[derive(uniffi::Enum)]
pub enum FfiCompletion {
    Peer { peer: FfiPeer },
    Message { bytes: Vec<u8> },
    Accepted { accepted: FfiAccepted },
    Legacy { status: u16, body: Vec<u8> },
}

impl From<Step> for FfiStep {
    fn from(step: Step) -> Self {
        match step {
            Step::Http(request) => Self::Http {
                request: FfiRequest {
                    method: request.method.into(),
                    url: request.url,
                    headers: (request.headers.into_iter())
                        .map(|(name, value)| FfiHeader { name, value })
                        .collect(),
                    body: request.body,
                },
            },
            Step::Appraise(offer) => Self::Appraise {
                binding: offer.binding.into(),
                evidence: offer.evidence.into(),
            },
            Step::Attest(binding) => Self::Attest {
                binding: binding.into(),
            },
            Step::Sign(bytes) => Self::Sign { bytes },
            Step::Done(completion) => Self::Done {
                completion: completion.into(),
            },
        }
    }
}

impl From<Completion> for FfiCompletion {
    fn from(completion: Completion) -> Self {
        match completion {
            Completion::Peer(peer) => Self::Peer { peer: peer.into() },
            Completion::Message(text) => Self::Message { bytes: text.into() },
            Completion::Accepted(accepted) => Self::Accepted {
                accepted: accepted.into(),
            },
            Completion::Legacy(reply) => Self::Legacy {
                status: reply.unverified_status,
                body: reply.unverified_body.into(),
            },
        }
    }
}

#[derive(Clone, Copy, Debug, uniffi::Enum)]
pub enum FfiFault {
    Connect,
    Tls,
    Timeout,
    Cancelled,
    Other,
}

impl FfiFault {
    pub(crate) fn interruption(self, maybe_sent: bool) -> Interruption {
        let fault = match self {
            Self::Connect => Fault::Connect,
            Self::Tls => Fault::Tls,
            Self::Timeout => Fault::Timeout,
            Self::Cancelled => Fault::Cancelled,
            Self::Other => Fault::Other,
        };
        if maybe_sent {
            Interruption::MaybeSent(fault)
        } else {
            Interruption::BeforeSending(fault)
        }
    }
}
