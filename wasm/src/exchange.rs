//! The exchange itself. One-use state is a `Uint8Array` that the core wipes when it is used.

use ca2a_response::bridge::{self, Once, plain};
use ca2a_response::{
    CallError, InvalidReply, Peer, PendingResponse, Reply, Responder, canonicalize, danger,
};
use wasm_bindgen::prelude::*;
use zeroize::Zeroizing;

use crate::failure::{Failure, Fallible, authenticated};
use crate::host::{self, clock, millis};
use crate::keys::channel_key;
use crate::record::{bytes, record};

#[wasm_bindgen(js_name = canonicalize, unchecked_return_type = "Records.Bytes")]
pub fn canonical_bytes(raw: &[u8]) -> Fallible {
    Ok(bytes(canonicalize(raw)?.as_bytes()))
}

pub(crate) fn peer_record(peer: &Peer) -> JsValue {
    record! {
        state: bytes(&plain::store(peer)),
        publicKey: peer.public_key().to_string(),
        assurance: peer.assurance().as_str(),
        measurement: peer.measurement(),
    }
}

#[wasm_bindgen(js_name = unattestedPeer, unchecked_return_type = "Records.Peer")]
pub fn unattested_peer(key: &str) -> Fallible {
    Ok(peer_record(&Peer::unattested(key.parse()?)))
}

#[wasm_bindgen(js_name = vouchForPeer, unchecked_return_type = "Records.Peer")]
pub fn vouch_for_peer(
    key: &str,
    measurement: String,
    challenge: Option<String>,
    max_age_ms: f64,
) -> Fallible {
    let max_age = millis(max_age_ms);
    let peer = danger::vouch_for_peer(key.parse()?, measurement, challenge, max_age, clock())?;
    Ok(peer_record(&peer))
}

fn pending_record((request, pending): (Vec<u8>, PendingResponse)) -> JsValue {
    record! {
        state: bytes(&plain::store(&pending)),
        requestBytes: bytes(&request),
        requestSha256: hex::encode(pending.request_sha256()),
    }
}

#[wasm_bindgen(js_name = newPending, unchecked_return_type = "Records.Pending")]
pub fn new_pending(peer: &[u8], message: &[u8], timeout_ms: f64) -> Fallible {
    let peer = plain::load(peer, &clock())?;
    let made = PendingResponse::new(&peer, message, millis(timeout_ms), clock())?;
    Ok(pending_record(made))
}

#[wasm_bindgen(js_name = pendingFromSecrets, unchecked_return_type = "Records.Pending")]
pub fn pending_from_secrets(
    peer: &str,
    message: &[u8],
    secret: Vec<u8>,
    session: &[u8],
    timeout_ms: f64,
) -> Fallible {
    let (secret, timeout) = (Zeroizing::new(secret), millis(timeout_ms));
    let made =
        danger::pending_from_secrets(peer.parse()?, message, &secret, session, timeout, clock())?;
    Ok(pending_record(made))
}

#[wasm_bindgen(unchecked_return_type = "Records.Authenticated")]
pub fn verify(pending: &mut [u8], status: f64, reply: &[u8]) -> Fallible {
    let accepted = plain::use_once(pending, &clock(), |pending: &Once<PendingResponse>| {
        pending.verify(host::status(status), reply)
    })??;
    Ok(authenticated(accepted.body(), accepted.authentication()))
}

#[wasm_bindgen(unchecked_return_type = "Records.Failure")]
pub fn abandon(pending: &mut [u8], fault: &str, maybe_sent: bool) -> JsValue {
    let outcome = plain::use_once(pending, &clock(), |pending: &Once<PendingResponse>| {
        pending.abandon(bridge::interruption(fault, maybe_sent))
    });
    Failure::from(outcome.unwrap_or_else(CallError::from)).into()
}

#[wasm_bindgen(unchecked_return_type = "Records.Received")]
pub fn receive(key: Vec<u8>, request: &[u8]) -> Fallible {
    let received = channel_key(key)?.receive(request)?;
    Ok(record! {
        state: bytes(&plain::store(&received.responder)),
        message: bytes(received.unverified_message.as_bytes()),
        requestSha256: hex::encode(received.responder.request_sha256()),
    })
}

#[wasm_bindgen(unchecked_return_type = "Records.Reply")]
pub fn accept(responder: &mut [u8], body: &[u8]) -> Fallible {
    answer(responder, &|responder| responder.accept(body))
}

#[wasm_bindgen(unchecked_return_type = "Records.Reply")]
pub fn deny(responder: &mut [u8], status: f64, error: &[u8]) -> Fallible {
    let status = host::status(status);
    answer(responder, &|responder| responder.deny(status, error))
}

fn answer(
    responder: &mut [u8],
    make: &dyn Fn(&Once<Responder>) -> Result<Reply, InvalidReply>,
) -> Fallible {
    let reply = plain::use_once(responder, &clock(), make).map_err(InvalidReply::from)??;
    Ok(record! { status: reply.status, bytes: bytes(&reply.bytes) })
}
