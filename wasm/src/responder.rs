//! The callee's half of the exchange.

use ca2a_response::bridge::values::{Bytes, CanonicalJson, Status};
use ca2a_response::bridge::{Once, plain};
use ca2a_response::{ChannelKey, InvalidReply, Reply, Responder};
use wasm_bindgen::prelude::*;

use crate::clock::clock;
use crate::convert::{FromJs, ToJs};
use crate::failure::Fallible;

local_shape! { [output] struct ReceivedFields {
    state: Responder,
    unverified_message: CanonicalJson,
    request_sha256: String,
}}

#[wasm_bindgen(unchecked_return_type = "ReceivedFields")]
pub fn receive(
    #[wasm_bindgen(unchecked_param_type = "ChannelKey")] key: &JsValue,
    request: &[u8],
) -> Fallible {
    let received = ChannelKey::from_js(key)?.receive(request)?;
    let fields = ReceivedFields {
        request_sha256: hex::encode(received.responder.request_sha256()),
        unverified_message: CanonicalJson(received.unverified_message.into_owned()),
        state: received.responder,
    };
    Ok(fields.to_js())
}

#[wasm_bindgen(unchecked_return_type = "ReplyFields")]
pub fn accept(
    #[wasm_bindgen(unchecked_param_type = "Responder")] state: &mut [u8],
    body: &[u8],
) -> Fallible {
    answer(state, |responder| responder.accept(body))
}

#[wasm_bindgen(unchecked_return_type = "ReplyFields")]
pub fn deny(
    #[wasm_bindgen(unchecked_param_type = "Responder")] state: &mut [u8],
    #[wasm_bindgen(unchecked_param_type = "Status")] status: &JsValue,
    error: &[u8],
) -> Fallible {
    let status = Status::from_js(status)?;
    answer(state, |responder| responder.deny(status.0, error))
}

local_shape! { [output] struct ReplyFields {
    status: u16,
    bytes: Bytes,
}}

/// Wipes `state` if a reply is made. The glue copies the zeros back to JavaScript.
fn answer(
    state: &mut [u8],
    make: impl FnOnce(&Once<Responder>) -> Result<Reply, InvalidReply>,
) -> Fallible {
    let Reply { status, bytes, .. } =
        plain::use_once(state, &clock(), make).map_err(InvalidReply::from)??;
    Ok(ReplyFields { status, bytes }.to_js())
}
