//! The caller's state machine, one step at a time.

use ca2a_response::bridge::call::{HostCall, Started, new_caller};
use ca2a_response::bridge::shapes::{
    BindingFields, CallAnswer, CallKind, CallStep, ClientFields, EvidenceFields, TaskFields,
};
use ca2a_response::bridge::values::Timespan;
use ca2a_response::bridge::{Cross as _, PeerHandle};
use ca2a_response::{self as core, Evidence, Identity, Trust, bridge};
use wasm_bindgen::prelude::*;

use crate::clock::clock;
use crate::convert::{FromJs, ToJs};
use crate::failure::Fallible;

#[wasm_bindgen]
pub struct Caller(core::Caller);

#[wasm_bindgen]
impl Caller {
    #[wasm_bindgen(constructor)]
    pub fn new(
        #[wasm_bindgen(unchecked_param_type = "ClientFields")] client: &JsValue,
        #[wasm_bindgen(unchecked_param_type = "Option<Identity>")] identity: &JsValue,
        #[wasm_bindgen(unchecked_param_type = "Trust")] trust: &JsValue,
    ) -> Fallible<Self> {
        let client = ClientFields::from_js(client)?;
        let (identity, trust) = (Option::from_js(identity)?, Trust::from_js(trust)?);
        Ok(Self(new_caller(client, identity, trust, clock())?))
    }

    #[wasm_bindgen(unchecked_return_type = "StartedCall")]
    pub fn connect(
        &self,
        #[wasm_bindgen(unchecked_param_type = "Timespan")] timeout: &JsValue,
        #[wasm_bindgen(unchecked_param_type = "Vec<HeaderFields>")] headers: &JsValue,
    ) -> Fallible {
        let (timeout, headers) = (Timespan::from_js(timeout)?, Vec::from_js(headers)?);
        hand_over(HostCall::connect(&self.0, timeout, headers))
    }

    #[wasm_bindgen(unchecked_return_type = "StartedCall")]
    pub fn send(
        &self,
        #[wasm_bindgen(unchecked_param_type = "CallKind")] kind: &JsValue,
        #[wasm_bindgen(unchecked_param_type = "TaskFields")] task: &JsValue,
    ) -> Fallible {
        let (kind, task) = (CallKind::from_js(kind)?, TaskFields::from_js(task)?);
        hand_over(HostCall::send(&self.0, kind, task))
    }
}

#[wasm_bindgen(unchecked_return_type = "StartedCall")]
pub fn handshake(
    #[wasm_bindgen(unchecked_param_type = "Trust")] trust: &JsValue,
    #[wasm_bindgen(unchecked_param_type = "Timespan")] max_age: &JsValue,
) -> Fallible {
    let (trust, max_age) = (Trust::from_js(trust)?, Timespan::from_js(max_age)?);
    hand_over(HostCall::handshake(trust, max_age, clock()))
}

#[wasm_bindgen(js_name = buildMessage, unchecked_return_type = "StartedCall")]
pub fn build_message(
    #[wasm_bindgen(unchecked_param_type = "Identity")] identity: &JsValue,
    #[wasm_bindgen(unchecked_param_type = "PeerHandle")] peer: &JsValue,
    #[wasm_bindgen(unchecked_param_type = "TaskFields")] task: &JsValue,
) -> Fallible {
    let (identity, peer) = (Identity::from_js(identity)?, PeerHandle::from_js(peer)?);
    let task = TaskFields::from_js(task)?;
    hand_over(HostCall::build_message(&identity, &peer.0, task, clock()))
}

local_shape! { [output] struct StartedCall {
    call: Call,
    step: CallStep,
}}

fn hand_over(started: Started) -> Fallible {
    let (call, step) = started?;
    let call = Call(call);
    Ok(StartedCall { call, step }.to_js())
}

#[wasm_bindgen]
pub struct Call(HostCall);

impl ToJs for Call {
    fn to_js(self) -> JsValue {
        self.into()
    }
}

#[wasm_bindgen]
impl Call {
    #[wasm_bindgen(unchecked_return_type = "Timespan")]
    pub fn remaining(&self) -> Fallible {
        Ok(self.0.remaining().to_js())
    }

    #[wasm_bindgen(unchecked_return_type = "CallStep")]
    pub fn advance(
        &self,
        #[wasm_bindgen(unchecked_param_type = "CallAnswer")] answer: &JsValue,
    ) -> Fallible {
        // The conversion's own error is a `NotSent`, and the task may have left by now.
        let answer = CallAnswer::from_js(answer).map_err(|_| self.0.reject_answer())?;
        Ok(self.0.advance(answer)?.to_js())
    }
}

#[wasm_bindgen(unchecked_return_type = "Constants")]
pub fn constants() -> Fallible {
    Ok(bridge::constants().to_js())
}

#[wasm_bindgen(js_name = contentCoding, unchecked_return_type = "CodingName")]
pub fn content_coding(header: &str) -> Fallible {
    Ok(bridge::content_coding(header).to_js())
}

#[wasm_bindgen(js_name = otherOrigin)]
pub fn other_origin(agent: &str, text: &str) -> Fallible<String> {
    Ok(bridge::other_origin(agent, text)?)
}

#[wasm_bindgen(js_name = bindingDigest, unchecked_return_type = "Option<Bytes>")]
pub fn binding_digest(
    #[wasm_bindgen(unchecked_param_type = "BindingFields")] binding: &JsValue,
    platform: &str,
) -> Fallible {
    let digest = BindingFields::from_js(binding)?
        .parse()
        .and_then(|it| it.digest(platform));
    Ok(digest.map(Vec::from).to_js())
}

#[wasm_bindgen(js_name = softwareOnly, unchecked_return_type = "EvidenceFields")]
pub fn software_only() -> Fallible {
    Ok(EvidenceFields::to_js(Evidence::software_only().cross()))
}

#[wasm_bindgen(js_name = readReceipt, unchecked_return_type = "ReceiptFields")]
pub fn read_receipt(
    file: &[u8],
    #[wasm_bindgen(unchecked_param_type = "Vec<ContentName>")] without_salts: &JsValue,
) -> Fallible {
    Ok(bridge::read_receipt(file, Vec::from_js(without_salts)?)?.to_js())
}
