//! The caller's state machine, one step at a time.

use ca2a_response::bridge::{self, plain};
use ca2a_response::{
    self as core, Answer, Binding, CallerOptions, Completion, Evidence, HttpRequest, NotSent,
    Offer, Step, Trust,
};
use wasm_bindgen::prelude::*;

use crate::credential::identity;
use crate::exchange::peer_record;
use crate::failure::{Failure, Fallible, authenticated};
use crate::host::{self, clock, millis};
use crate::record::{bytes, record};

/// Freed by the function that it is passed to.
#[wasm_bindgen]
#[derive(Debug)]
pub struct Task(core::Task);

#[wasm_bindgen]
impl Task {
    #[wasm_bindgen(constructor)]
    pub fn new(
        capability: String,
        payload: Option<Vec<u8>>,
        record_id: Option<String>,
        parent_record_hash: Option<String>,
        message_fields: Option<Vec<u8>>,
        attest_caller: bool,
    ) -> Self {
        let mut task = core::Task::new(capability);
        task.payload = payload;
        task.record_id = record_id;
        task.parent_record_hash = parent_record_hash;
        task.message_fields = message_fields;
        task.attest_caller = attest_caller;
        Self(task)
    }
}

#[wasm_bindgen]
#[derive(Debug)]
pub struct Caller(core::Caller);

#[wasm_bindgen]
impl Caller {
    /// `headers` alternates names and values.
    #[wasm_bindgen(constructor)]
    pub fn new(
        url: &str,
        chain: &str,
        holder: &str,
        seed: Option<Vec<u8>>,
        policy: &[u8],
        headers: Vec<String>,
        peer_max_age_ms: f64,
    ) -> Fallible<Self> {
        let (identity, trust) = (identity(chain, holder, seed)?, Trust::from_policy(policy)?);
        let mut options = CallerOptions::new(clock());
        let mut headers = headers.into_iter();
        options.headers = std::iter::from_fn(|| headers.next().zip(headers.next())).collect();
        options.peer_max_age = millis(peer_max_age_ms);
        Ok(Self(core::Caller::new(url, identity, trust, options)?))
    }

    #[wasm_bindgen(unchecked_return_type = "Records.Started")]
    pub fn connect(&self, timeout_ms: f64) -> Fallible {
        started(self.0.connect(millis(timeout_ms)))
    }

    #[wasm_bindgen(js_name = sendTask, unchecked_return_type = "Records.Started")]
    pub fn send_task(&self, task: Task, timeout_ms: f64) -> Fallible {
        started(self.0.send_task(task.0, millis(timeout_ms)))
    }

    #[wasm_bindgen(js_name = sendLegacyTask, unchecked_return_type = "Records.Started")]
    pub fn send_legacy_task(&self, task: Task, timeout_ms: f64) -> Fallible {
        started(self.0.send_legacy_task(task.0, millis(timeout_ms)))
    }
}

#[wasm_bindgen(unchecked_return_type = "Records.Started")]
pub fn handshake(policy: &[u8], max_age_ms: f64) -> Fallible {
    let trust = Trust::from_policy(policy)?;
    started(core::Call::handshake(trust, millis(max_age_ms), clock()))
}

#[wasm_bindgen(js_name = buildMessage, unchecked_return_type = "Records.Started")]
pub fn build_message(
    chain: &str,
    holder: &str,
    seed: Option<Vec<u8>>,
    peer: &[u8],
    task: Task,
) -> Fallible {
    let (identity, peer) = (identity(chain, holder, seed)?, plain::load(peer, &clock())?);
    started(core::Call::build_message(&identity, &peer, task.0, clock()))
}

#[wasm_bindgen(js_name = bindingDigest, unchecked_return_type = "Records.Bytes | undefined")]
pub fn binding_digest(platform: &str, role: &str, key: &str, nonce: String) -> JsValue {
    let digest = bridge::binding_digest(platform, role, key, nonce);
    digest.map(|digest| bytes(&digest)).into()
}

#[wasm_bindgen(js_name = softwareOnly, unchecked_return_type = "Records.Evidence")]
pub fn software_only() -> JsValue {
    evidence_record(&Evidence::software_only())
}

#[wasm_bindgen]
#[derive(Debug)]
pub struct Call(core::Call);

#[wasm_bindgen]
impl Call {
    #[wasm_bindgen(js_name = remainingMs)]
    pub fn remaining_ms(&mut self) -> f64 {
        self.0.remaining().as_secs_f64() * 1e3
    }

    #[wasm_bindgen(unchecked_return_type = "Records.Step")]
    pub fn reply(&mut self, status: f64, body: &[u8]) -> Fallible {
        let status = host::status(status);
        self.advance(Answer::Reply { status, body })
    }

    #[wasm_bindgen(unchecked_return_type = "Records.Step")]
    pub fn measurement(&mut self, measurement: String) -> Fallible {
        self.advance(Answer::Measurement(measurement))
    }

    #[wasm_bindgen(unchecked_return_type = "Records.Step")]
    pub fn evidence(
        &mut self,
        platform: String,
        claimed_measurement: String,
        raw: Option<Vec<u8>>,
        signature: Option<Vec<u8>>,
        key: Option<Vec<u8>>,
        key_chain: Option<Vec<u8>>,
    ) -> Fallible {
        let attached = [raw, signature, key, key_chain];
        self.advance(Answer::Evidence(evidence(
            platform,
            claimed_measurement,
            attached,
        )))
    }

    #[wasm_bindgen(unchecked_return_type = "Records.Step")]
    pub fn signature(&mut self, signature: &[u8]) -> Fallible {
        self.advance(Answer::Signature(signature))
    }

    #[wasm_bindgen(unchecked_return_type = "Records.Failure")]
    pub fn abandon(&mut self, fault: &str, maybe_sent: bool) -> JsValue {
        Failure::from(self.0.abandon(bridge::interruption(fault, maybe_sent))).into()
    }

    fn advance(&mut self, answer: Answer<'_>) -> Fallible {
        Ok(step_record(self.0.advance(answer)?))
    }
}

pub(crate) fn evidence(
    platform: String,
    claim: String,
    attached: [Option<Vec<u8>>; 4],
) -> Evidence {
    let mut evidence = Evidence::new(platform, claim);
    [
        evidence.raw_evidence,
        evidence.quote_signature,
        evidence.attestation_key_pem,
        evidence.attestation_key_chain_pem,
    ] = attached;
    evidence
}

fn started(started: Result<(core::Call, Step), NotSent>) -> Fallible {
    let (call, step) = started?;
    Ok(record! { call: Call(call), step: step_record(step) })
}

fn step_record(step: Step) -> JsValue {
    let (kind, value) = match step {
        Step::Http(request) => ("http", request_record(&request)),
        Step::Appraise(offer) => ("appraise", offer_record(&offer)),
        Step::Attest(binding) => ("attest", binding_record(&binding)),
        Step::Sign(message) => ("sign", bytes(&message)),
        Step::Done(completion) => ("done", completion_record(completion)),
    };
    record! { kind: kind, value: value }
}

fn completion_record(completion: Completion) -> JsValue {
    match completion {
        Completion::Peer(peer) => peer_record(&peer),
        Completion::Message(message) => bytes(message.as_bytes()),
        Completion::Accepted(accepted) => authenticated(accepted.body(), accepted.authentication()),
        Completion::Legacy(reply) => record! {
            status: reply.unverified_status,
            bytes: bytes(reply.unverified_body.as_bytes()),
        },
    }
}

fn request_record(request: &HttpRequest) -> JsValue {
    record! {
        method: request.method,
        url: &request.url,
        headers: header_list(&request.headers),
        body: request.body.as_deref().map(bytes),
    }
}

pub(crate) fn header_list(headers: &[(impl AsRef<str>, impl AsRef<str>)]) -> Vec<JsValue> {
    let pair = |name: &str, value: &str| vec![JsValue::from(name), value.into()].into();
    (headers.iter())
        .map(|(name, value)| pair(name.as_ref(), value.as_ref()))
        .collect()
}

pub(crate) fn offer_record(offer: &Offer) -> JsValue {
    record! { binding: binding_record(&offer.binding), evidence: evidence_record(&offer.evidence) }
}

pub(crate) fn binding_record(binding: &Binding) -> JsValue {
    record! {
        role: binding.role.as_str(),
        publicKey: binding.public_key.to_string(),
        nonce: &binding.nonce,
    }
}

fn evidence_record(evidence: &Evidence) -> JsValue {
    record! {
        platform: &evidence.platform,
        claimedMeasurement: &evidence.claimed_measurement,
        rawEvidence: evidence.raw_evidence.as_deref().map(bytes),
        quoteSignature: evidence.quote_signature.as_deref().map(bytes),
        attestationKeyPem: evidence.attestation_key_pem.as_deref().map(bytes),
        attestationKeyChainPem: evidence.attestation_key_chain_pem.as_deref().map(bytes),
    }
}
