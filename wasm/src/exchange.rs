//! The caller's half of the exchange.

use ca2a_response::bridge::shapes::{AcceptedFields, BridgeError, InterruptionFields, PeerFields};
use ca2a_response::bridge::values::{Bytes, JsonInput, SecretBytes, Status, Timespan};
use ca2a_response::bridge::{Cross as _, Once, PeerHandle, plain};
use ca2a_response::{CallError, NotSent, Peer, PendingResponse, canonicalize, danger};
use wasm_bindgen::prelude::*;

use crate::clock::clock;
use crate::convert::{FromJs, ToJs};
use crate::failure::Fallible;

#[wasm_bindgen(js_name = canonicalize, unchecked_return_type = "Bytes")]
pub fn canonical_bytes(raw: &[u8]) -> Fallible {
    Ok(canonicalize(raw)?.as_bytes().to_js())
}

#[wasm_bindgen(js_name = unattestedPeer, unchecked_return_type = "PeerFields")]
pub fn unattested_peer(key: &str) -> Fallible {
    Ok(PeerFields::to_js(Peer::unattested(key.parse()?).cross()))
}

local_shape! { [input] struct VouchFields {
    public_key: String,
    measurement: String,
    challenge: Option<String>,
    max_age: Timespan,
}}

#[wasm_bindgen(js_name = vouchForPeer, unchecked_return_type = "PeerFields")]
pub fn vouch_for_peer(
    #[wasm_bindgen(unchecked_param_type = "VouchFields")] given: &JsValue,
) -> Fallible {
    let given = VouchFields::from_js(given)?;
    let peer = danger::vouch_for_peer(
        given.public_key.parse()?,
        given.measurement,
        given.challenge,
        given.max_age.0,
        clock(),
    )?;
    Ok(PeerFields::to_js(peer.cross()))
}

local_shape! { [output] struct PendingFields {
    state: PendingResponse,
    request_bytes: Bytes,
    request_sha256: String,
}}

impl From<(Bytes, PendingResponse)> for PendingFields {
    fn from((request_bytes, pending): (Bytes, PendingResponse)) -> Self {
        Self {
            request_bytes,
            request_sha256: hex::encode(pending.request_sha256()),
            state: pending,
        }
    }
}

#[wasm_bindgen(js_name = newPending, unchecked_return_type = "PendingFields")]
pub fn new_pending(
    #[wasm_bindgen(unchecked_param_type = "PeerHandle")] peer: &JsValue,
    message: &[u8],
    #[wasm_bindgen(unchecked_param_type = "Timespan")] timeout: &JsValue,
) -> Fallible {
    let (peer, timeout) = (PeerHandle::from_js(peer)?, Timespan::from_js(timeout)?);
    let made = PendingResponse::new(&peer.0, message, timeout.0, clock())?;
    Ok(PendingFields::from(made).to_js())
}

local_shape! { [input] struct FixedSecretsFields {
    peer_key: String,
    message: JsonInput,
    caller_secret: SecretBytes,
    session: Bytes,
    timeout: Timespan,
}}

#[wasm_bindgen(js_name = pendingFromSecrets, unchecked_return_type = "PendingFields")]
pub fn pending_from_secrets(
    #[wasm_bindgen(unchecked_param_type = "FixedSecretsFields")] given: &JsValue,
) -> Fallible {
    let given = FixedSecretsFields::from_js(given)?;
    let made = danger::pending_from_secrets(
        given.peer_key.parse().map_err(NotSent::from)?,
        &given.message.0,
        &given.caller_secret,
        &given.session,
        given.timeout.0,
        clock(),
    )?;
    Ok(PendingFields::from(made).to_js())
}

#[wasm_bindgen(unchecked_return_type = "AcceptedFields")]
pub fn verify(
    #[wasm_bindgen(unchecked_param_type = "PendingResponse")] state: &mut [u8],
    #[wasm_bindgen(unchecked_param_type = "Status")] status: &JsValue,
    reply: &[u8],
) -> Fallible {
    let status = Status::from_js(status)?;
    let accepted = spend(state, |pending| pending.verify(status.0, reply))??;
    Ok(AcceptedFields::to_js(accepted.cross()))
}

#[wasm_bindgen(js_name = rejectReply, unchecked_return_type = "BridgeError")]
pub fn reject_reply(
    #[wasm_bindgen(unchecked_param_type = "PendingResponse")] state: &mut [u8],
    sentence: String,
) -> Fallible {
    let (Ok(outcome) | Err(outcome)) = spend(state, |pending| pending.reject_reply(sentence));
    Ok(BridgeError::from(outcome).to_js())
}

#[wasm_bindgen(unchecked_return_type = "BridgeError")]
pub fn abandon(
    #[wasm_bindgen(unchecked_param_type = "PendingResponse")] state: &mut [u8],
    #[wasm_bindgen(unchecked_param_type = "InterruptionFields")] interruption: &JsValue,
) -> Fallible {
    let interruption = InterruptionFields::from_js(interruption)?.cross();
    let (Ok(outcome) | Err(outcome)) = spend(state, |pending| pending.abandon(interruption));
    Ok(BridgeError::from(outcome).to_js())
}

/// Wipes `state` once `work` has used it. The glue copies the zeros back to JavaScript.
fn spend<T>(
    state: &mut [u8],
    work: impl FnOnce(&Once<PendingResponse>) -> T,
) -> Result<T, CallError> {
    Ok(plain::use_once(state, &clock(), work)?)
}
