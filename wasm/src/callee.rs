//! The callee's state machine, and its store in memory.

use ca2a_response::callee::{
    self as core, Answer, CalleeOptions, InvalidConfiguration, Policy, Request, RequestHead, Step,
    Store, Task,
};
use ca2a_response::{ChannelKey, Trust};
use serde::Deserialize;
use wasm_bindgen::prelude::*;
use zeroize::Zeroizing;

use crate::call::{binding_record, evidence, header_list, offer_record};
use crate::failure::{Failure, Fallible};
use crate::host::{self, clock, millis};
use crate::keys::channel_key;
use crate::record::{bytes, record};

/// The options that are not secret. What is absent keeps the core's default.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    trusted_issuers: Vec<String>,
    /// Absent when the host has a policy.
    capabilities: Option<Vec<String>>,
    max_depth: Option<u64>,
    attest: bool,
    require_caller_attestation: Option<String>,
    host_store: bool,
    store_capacity: Option<u64>,
    challenge_lifetime_ms: Option<f64>,
    duplicate_wait_ms: Option<f64>,
    read_timeout_ms: Option<f64>,
    legacy: bool,
    cors_origins: Vec<String>,
}

impl Settings {
    fn into_options(self) -> Result<CalleeOptions, InvalidConfiguration> {
        let issuers = self.trusted_issuers.iter().map(|key| key.parse());
        let policy = self.capabilities.map_or(Policy::Host, Policy::Capabilities);
        let mut options = CalleeOptions::new(issuers.collect::<Result<_, _>>()?, policy, clock());
        options.max_depth = self.max_depth.unwrap_or(options.max_depth);
        options.attest = self.attest;
        if let Some(level) = self.require_caller_attestation {
            options.require_caller_attestation = level.parse()?;
        }
        options.store = self.host_store.then_some(Store::Host);
        options.store_capacity = self.store_capacity.unwrap_or(options.store_capacity);
        for (given, option) in [
            (self.challenge_lifetime_ms, &mut options.challenge_lifetime),
            (self.duplicate_wait_ms, &mut options.duplicate_wait),
            (self.read_timeout_ms, &mut options.read_timeout),
        ] {
            *option = given.map_or(*option, millis);
        }
        options.legacy = self.legacy;
        options.cors_origins = self.cors_origins;
        Ok(options)
    }
}

impl From<InvalidConfiguration> for Failure {
    fn from(error: InvalidConfiguration) -> Self {
        Self::new("invalid_configuration", "", error.to_string())
    }
}

#[wasm_bindgen]
#[derive(Debug)]
pub struct MemoryStore(core::MemoryStore);

#[wasm_bindgen]
impl MemoryStore {
    pub fn empty() -> Self {
        Self(core::MemoryStore::new(clock()))
    }

    /// Another handle to the same records, for a function that frees its argument.
    pub fn share(&self) -> Self {
        Self(self.0.clone())
    }

    pub fn execute(&self, command: Vec<String>) -> Vec<String> {
        self.0.execute(&command)
    }
}

#[wasm_bindgen(js_name = redisScript)]
pub fn redis_script() -> String {
    core::REDIS_SCRIPT.to_owned()
}

#[wasm_bindgen(js_name = redisKeys)]
pub fn redis_keys(namespace: &str) -> Vec<String> {
    core::redis_keys(namespace).into()
}

#[wasm_bindgen(js_name = storeTimeoutMs)]
pub fn store_timeout_ms() -> f64 {
    core::STORE_TIMEOUT.as_secs_f64() * 1e3
}

#[wasm_bindgen(js_name = attesterTimeoutMs)]
pub fn attester_timeout_ms() -> f64 {
    core::ATTESTER_TIMEOUT.as_secs_f64() * 1e3
}

#[wasm_bindgen]
#[derive(Debug)]
pub struct Callee(core::Callee);

#[wasm_bindgen]
impl Callee {
    /// `previous_keys` holds 32-byte secrets, end to end.
    #[wasm_bindgen(constructor)]
    pub fn new(
        settings: &str,
        caller_policy: Option<Vec<u8>>,
        key: Option<Vec<u8>>,
        previous_keys: Vec<u8>,
        challenge_secret: Option<Vec<u8>>,
        memory: Option<MemoryStore>,
    ) -> Fallible<Self> {
        let previous_keys = Zeroizing::new(previous_keys);
        let challenge_secret = challenge_secret.map(Zeroizing::new);
        let key = key.map(channel_key).transpose()?;
        let settings: Settings = serde_json::from_str(settings)
            .map_err(|error| Failure::new("invalid_configuration", "", error.to_string()))?;

        let mut options = settings.into_options()?;
        options.caller_trust = caller_policy
            .as_deref()
            .map(Trust::from_policy)
            .transpose()?;
        options.channel_key = key;
        options.previous_channel_keys =
            (previous_keys.chunks(32).map(ChannelKey::from_bytes)).collect::<Result<_, _>>()?;
        options.challenge_secret = challenge_secret;
        if let Some(MemoryStore(store)) = memory {
            options.store = Some(Store::Memory(store));
        }
        Ok(Self(core::Callee::new(options)?))
    }

    #[wasm_bindgen(js_name = publicKey)]
    pub fn public_key(&self) -> String {
        self.0.public_key().to_string()
    }

    #[wasm_bindgen(js_name = rotateKey)]
    pub fn rotate_key(&self, key: Vec<u8>) -> Fallible<()> {
        self.0.rotate_key(channel_key(key)?);
        Ok(())
    }

    #[wasm_bindgen(unchecked_return_type = "Records.Delivering")]
    pub fn receive(
        &self,
        method: &str,
        path: &str,
        query: &str,
        origin: Option<String>,
        content_length: Option<String>,
    ) -> JsValue {
        let (delivery, step) = self.0.receive(&RequestHead {
            method,
            path,
            query,
            origin: origin.as_deref(),
            content_length: content_length.as_deref(),
        });
        record! { delivery: Delivery(delivery), step: step_record(step) }
    }
}

#[wasm_bindgen]
#[derive(Debug)]
pub struct Delivery(core::Delivery);

#[wasm_bindgen]
impl Delivery {
    #[wasm_bindgen(unchecked_return_type = "Records.DeliveryStep")]
    pub fn body(&mut self, body: &[u8]) -> JsValue {
        self.advance(Answer::Body(body))
    }

    #[wasm_bindgen(unchecked_return_type = "Records.DeliveryStep")]
    pub fn stored(&mut self, reply: Vec<String>) -> JsValue {
        self.advance(Answer::Stored(reply))
    }

    #[wasm_bindgen(unchecked_return_type = "Records.DeliveryStep")]
    pub fn slept(&mut self) -> JsValue {
        self.advance(Answer::Slept)
    }

    #[wasm_bindgen(unchecked_return_type = "Records.DeliveryStep")]
    pub fn evidence(
        &mut self,
        platform: String,
        claimed_measurement: String,
        raw: Option<Vec<u8>>,
        signature: Option<Vec<u8>>,
        key: Option<Vec<u8>>,
        key_chain: Option<Vec<u8>>,
    ) -> JsValue {
        let attached = [raw, signature, key, key_chain];
        self.advance(Answer::Evidence(evidence(
            platform,
            claimed_measurement,
            attached,
        )))
    }

    #[wasm_bindgen(unchecked_return_type = "Records.DeliveryStep")]
    pub fn measurement(&mut self, measurement: String) -> JsValue {
        self.advance(Answer::Measurement(measurement))
    }

    #[wasm_bindgen(unchecked_return_type = "Records.DeliveryStep")]
    pub fn capabilities(&mut self, allowed: Vec<String>) -> JsValue {
        self.advance(Answer::Capabilities(allowed))
    }

    #[wasm_bindgen(unchecked_return_type = "Records.DeliveryStep")]
    pub fn handled(&mut self, readable_data: Option<Vec<u8>>) -> JsValue {
        let readable_data = readable_data.as_deref();
        self.advance(Answer::Handled { readable_data })
    }

    #[wasm_bindgen(unchecked_return_type = "Records.DeliveryStep")]
    pub fn denied(
        &mut self,
        status: f64,
        code: String,
        message: String,
        detail: Option<Vec<u8>>,
    ) -> JsValue {
        self.advance(Answer::ReadableDenial {
            status: host::status(status),
            code,
            message,
            detail: detail.as_deref(),
        })
    }

    #[wasm_bindgen(unchecked_return_type = "Records.DeliveryStep")]
    pub fn failed(&mut self) -> JsValue {
        self.advance(Answer::Failed)
    }

    fn advance(&mut self, answer: Answer<'_>) -> JsValue {
        step_record(self.0.advance(answer))
    }
}

fn step_record(step: Step) -> JsValue {
    let (kind, value) = match step {
        Step::ReadBody(time) => ("readBody", (time.as_secs_f64() * 1e3).into()),
        Step::Store(command) => ("store", command.into()),
        Step::Sleep(time) => ("sleep", (time.as_secs_f64() * 1e3).into()),
        Step::Attest(binding) => ("attest", binding_record(&binding)),
        Step::Appraise(offer) => ("appraise", offer_record(&offer)),
        Step::Authorize(request) => ("authorize", request_record(&request)),
        Step::Handle(task) => ("handle", task_record(task)),
        Step::Respond(response) => (
            "respond",
            record! {
                status: response.status,
                headers: header_list(&response.headers),
                body: bytes(&response.body),
            },
        ),
    };
    record! { kind: kind, value: value }
}

fn request_record(request: &Request) -> JsValue {
    record! {
        chain: request.chain.to_json(),
        subject: request.chain.leaf().subject.to_string(),
        capability: &request.capability,
        recordId: &request.record_id,
        parentRecordHash: request.parent_record_hash.as_deref(),
        callerAttestation: request.caller_attestation.as_str(),
        callerMeasurement: request.caller_attestation.measurement(),
    }
}

fn task_record(task: Task) -> JsValue {
    record! {
        request: request_record(&task.request),
        effectiveScope: task.effective_scope,
        recordHash: task.record_hash,
        payload: task.payload.map(|payload| bytes(&payload)),
        message: bytes(task.unverified_message.as_bytes()),
    }
}
