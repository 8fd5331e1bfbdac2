//! The callee's state machine, one step at a time.

use ca2a_response::bridge::delivery::HostDelivery;
use ca2a_response::bridge::settings::{callee_constants, new_callee};
use ca2a_response::bridge::shapes::{CalleeFields, DeliveryAnswer, DeliveryStep, HeadFields};
use ca2a_response::bridge::values::Timespan;
use ca2a_response::{ChannelKey, callee as core};
use wasm_bindgen::prelude::*;

use crate::clock::clock;
use crate::convert::{FromJs, ToJs};
use crate::failure::Fallible;
use crate::revocation::refusal;

#[wasm_bindgen(js_name = calleeConstants, unchecked_return_type = "CalleeConstants")]
pub fn constants_of_callee() -> Fallible {
    Ok(callee_constants().to_js())
}

#[wasm_bindgen]
pub struct Callee(core::Callee);

#[wasm_bindgen]
impl Callee {
    #[wasm_bindgen(constructor)]
    pub fn new(
        #[wasm_bindgen(unchecked_param_type = "CalleeFields")] options: &JsValue,
    ) -> Fallible<Self> {
        Ok(Self(new_callee(CalleeFields::from_js(options)?, clock())?))
    }

    #[wasm_bindgen(js_name = publicKey)]
    pub fn public_key(&self) -> String {
        self.0.public_key().to_string()
    }

    pub fn signer(&self) -> String {
        self.0.signer().to_string()
    }

    #[wasm_bindgen(js_name = rotateKey)]
    pub fn rotate_key(
        &self,
        #[wasm_bindgen(unchecked_param_type = "ChannelKey")] key: &JsValue,
    ) -> Fallible<()> {
        self.0.rotate_key(ChannelKey::from_js(key)?);
        Ok(())
    }

    #[wasm_bindgen(js_name = updateRevocations)]
    pub fn update_revocations(&self, snapshot: &[u8]) -> Fallible<()> {
        self.0.update_revocations(snapshot).map_err(refusal)
    }

    #[wasm_bindgen(js_name = wipeExpired, unchecked_return_type = "Option<Timespan>")]
    pub fn wipe_expired(&self) -> Fallible {
        Ok(self.0.wipe_expired().map(Timespan).to_js())
    }

    #[wasm_bindgen(js_name = dueTickets, unchecked_return_type = "Vec<u64>")]
    pub fn due_tickets(&self) -> Fallible {
        Ok(self.0.due_tickets().to_js())
    }

    #[wasm_bindgen(unchecked_return_type = "StartedDelivery")]
    pub fn receive(
        &self,
        #[wasm_bindgen(unchecked_param_type = "HeadFields")] head: &JsValue,
    ) -> Fallible {
        let (delivery, step) = HostDelivery::start(&self.0, &HeadFields::from_js(head)?);
        let delivery = Delivery(delivery);
        Ok(StartedDelivery { delivery, step }.to_js())
    }
}

local_shape! { [output] struct StartedDelivery {
    delivery: Delivery,
    step: DeliveryStep,
}}

#[wasm_bindgen]
pub struct Delivery(HostDelivery);

impl ToJs for Delivery {
    fn to_js(self) -> JsValue {
        self.into()
    }
}

#[wasm_bindgen]
impl Delivery {
    /// An answer of the wrong type counts as the step's failure.
    #[wasm_bindgen(unchecked_return_type = "DeliveryStep")]
    pub fn advance(
        &self,
        #[wasm_bindgen(unchecked_param_type = "DeliveryAnswer")] answer: &JsValue,
    ) -> Fallible {
        let answer = DeliveryAnswer::from_js(answer).unwrap_or(DeliveryAnswer::Failed {});
        Ok(self.0.advance(answer).to_js())
    }

    #[wasm_bindgen(unchecked_return_type = "Option<ReportFields>")]
    pub fn report(&self, wants_record: bool) -> Fallible {
        Ok(self.0.report(wants_record).to_js())
    }
}
