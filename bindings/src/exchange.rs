//! The I/O-free exchange: a pending response on one side, and a responder on the other.

use std::sync::Arc;

use ca2a_response::bridge::shapes::{AcceptedFields, BridgeError, InterruptionFields};
use ca2a_response::bridge::values::{Status, Timespan};
use ca2a_response::bridge::{Cross as _, Once, PeerHandle};
use ca2a_response::{NotSent, PendingResponse, Reply, Responder, SystemClock, danger};

use crate::error::Result;
use crate::keys::FfiChannelKey;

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
fn ffi_pending(peer: &PeerHandle, message: &[u8], timeout: Timespan) -> Result<FfiPending> {
    Ok(PendingResponse::new(&peer.0, message, timeout.0, SystemClock::shared())?.into())
}

#[uniffi::export]
fn ffi_pending_from_secrets(
    peer_key: String,
    message: Vec<u8>,
    caller_secret: Vec<u8>,
    session: Vec<u8>,
    timeout: Timespan,
) -> Result<FfiPending> {
    let pending = danger::pending_from_secrets(
        peer_key.parse().map_err(NotSent::from)?,
        &message,
        &caller_secret,
        &session,
        timeout.0,
        SystemClock::shared(),
    )?;
    Ok(pending.into())
}

#[derive(Debug, uniffi::Object)]
pub struct FfiPendingHandle(Once<PendingResponse>);

#[uniffi::export]
impl FfiPendingHandle {
    fn verify(&self, status: Status, reply: &[u8]) -> Result<AcceptedFields> {
        Ok(self.0.verify(status.0, reply)?.cross())
    }

    /// Gives up on the reply, and returns the outcome.
    fn abandon(&self, interruption: InterruptionFields) -> BridgeError {
        self.0.abandon(interruption.cross()).into()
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

    fn deny(&self, status: Status, error: &[u8]) -> Result<FfiReply> {
        Ok(self.0.deny(status.0, error)?.into())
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
