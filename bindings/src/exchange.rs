//! The I/O-free exchange: a pending response on one side, and a responder on the other.

use std::sync::Arc;

use ca2a_response::bridge::{self, Once};
use ca2a_response::{
    Accepted, Authentication, PendingResponse, Reply, Responder, SystemClock, danger,
};

use crate::call::FfiFault;
use crate::keys::FfiChannelKey;
use crate::peer::FfiPeerHandle;
use crate::{FfiError, Result};

#[derive(Debug, uniffi::Record)]
pub struct FfiAuthentication {
    peer_key: String,
    assurance: String,
    measurement: Option<String>,
    request_sha256: String,
}

impl From<&Authentication> for FfiAuthentication {
    fn from(authentication: &Authentication) -> Self {
        Self {
            peer_key: authentication.peer_key.to_string(),
            assurance: authentication.assurance.as_str().into(),
            measurement: authentication.measurement.clone(),
            request_sha256: hex::encode(authentication.request_sha256),
        }
    }
}

#[derive(Debug, uniffi::Record)]
pub struct FfiAccepted {
    body: Vec<u8>,
    authentication: FfiAuthentication,
}

impl From<Accepted> for FfiAccepted {
    fn from(accepted: Accepted) -> Self {
        Self {
            authentication: accepted.authentication().into(),
            body: accepted.into_body().into_bytes(),
        }
    }
}

#[derive(Debug, uniffi::Record)]
pub struct FfiPending {
    handle: Arc<FfiPendingHandle>,
    request_bytes: Vec<u8>,
    request_sha256: String,
}

impl From<(Vec<u8>, PendingResponse)> for FfiPending {
    fn from((request_bytes, pending): (Vec<u8>, PendingResponse)) -> Self {
        Self {
            request_bytes,
            request_sha256: hex::encode(pending.request_sha256()),
            handle: Arc::new(FfiPendingHandle(Once::new(pending))),
        }
    }
}

#[uniffi::export]
fn ffi_pending(peer: &FfiPeerHandle, message: &[u8], timeout: f64) -> Result<FfiPending> {
    let timeout = bridge::seconds(timeout);
    Ok(PendingResponse::new(&peer.0, message, timeout, SystemClock::shared())?.into())
}

#[uniffi::export]
fn ffi_pending_from_secrets(
    peer_key: String,
    message: Vec<u8>,
    caller_secret: Vec<u8>,
    session: Vec<u8>,
    timeout: f64,
) -> Result<FfiPending> {
    let pending = danger::pending_from_secrets(
        peer_key.parse()?,
        &message,
        &caller_secret,
        &session,
        bridge::seconds(timeout),
        SystemClock::shared(),
    )?;
    Ok(pending.into())
}

#[derive(Debug, uniffi::Object)]
pub struct FfiPendingHandle(Once<PendingResponse>);

#[uniffi::export]
impl FfiPendingHandle {
    fn verify(&self, status: i64, reply: &[u8]) -> Result<FfiAccepted> {
        Ok(self.0.verify(bridge::status(status), reply)?.into())
    }

    /// Returns the outcome. `maybe_sent` is false only if the host knows that no byte left.
    fn abandon(&self, fault: FfiFault, maybe_sent: bool) -> FfiError {
        self.0.abandon(fault.interruption(maybe_sent)).into()
    }
}

#[derive(Debug, uniffi::Record)]
pub struct FfiResponder {
    handle: Arc<FfiResponderHandle>,
    unverified_message: Vec<u8>,
    request_sha256: String,
}

#[uniffi::export]
impl FfiChannelKey {
    fn receive(&self, request: &[u8]) -> Result<FfiResponder> {
        let received = self.0.receive(request)?;
        Ok(FfiResponder {
            unverified_message: received.unverified_message.into_owned().into_bytes(),
            request_sha256: hex::encode(received.responder.request_sha256()),
            handle: Arc::new(FfiResponderHandle(Once::new(received.responder))),
        })
    }
}

#[derive(Debug, uniffi::Object)]
pub struct FfiResponderHandle(Once<Responder>);

#[uniffi::export]
impl FfiResponderHandle {
    fn accept(&self, body: &[u8]) -> Result<FfiReply> {
        Ok(self.0.accept(body)?.into())
    }

    fn deny(&self, status: i64, error: &[u8]) -> Result<FfiReply> {
        Ok(self.0.deny(bridge::status(status), error)?.into())
    }
}

#[derive(Debug, uniffi::Record)]
pub struct FfiReply {
    status: u16,
    bytes: Vec<u8>,
}

impl From<Reply> for FfiReply {
    fn from(Reply { status, bytes }: Reply) -> Self {
        Self { status, bytes }
    }
}
