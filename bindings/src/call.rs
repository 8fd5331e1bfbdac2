//! A whole call, as steps for the SDK's one driver loop to carry out.

use std::sync::Arc;

use ca2a_response::bridge::call::{HostCall, new_caller};
use ca2a_response::bridge::shapes::{
    BridgeError, CallAnswer, CallKind, CallStep, ClientFields, InterruptionFields, TaskFields,
};
use ca2a_response::bridge::values::Timespan;
use ca2a_response::bridge::{IdentityHandle, PeerHandle};
use ca2a_response::{Caller, SystemClock};

use crate::error::Result;
use crate::peer::FfiTrust;

#[derive(Debug, uniffi::Object)]
pub struct FfiCaller(Caller);

#[uniffi::export]
impl FfiCaller {
    #[uniffi::constructor]
    fn new(
        client: ClientFields,
        identity: Option<Arc<IdentityHandle>>,
        trust: &FfiTrust,
    ) -> Result<Self> {
        let (identity, trust) = (identity.map(|given| given.0.clone()), trust.0.clone());
        let caller = new_caller(client, identity, trust, SystemClock::shared())?;
        Ok(Self(caller))
    }

    fn connect(&self, timeout: Timespan) -> Result<FfiStartedCall> {
        Ok(HostCall::connect(&self.0, timeout, Vec::new())?.into())
    }

    fn send(&self, kind: CallKind, task: TaskFields) -> Result<FfiStartedCall> {
        Ok(HostCall::send(&self.0, kind, task)?.into())
    }
}

/// Starts with an `Http` step whose URL is a path alone, and ends in `Peer`.
#[uniffi::export]
fn ffi_handshake(trust: &FfiTrust, max_age: Timespan) -> Result<FfiStartedCall> {
    Ok(HostCall::handshake(trust.0.clone(), max_age, SystemClock::shared())?.into())
}

/// Ends in `Message`.
#[uniffi::export]
fn ffi_build_message(
    identity: &IdentityHandle,
    peer: &PeerHandle,
    task: TaskFields,
) -> Result<FfiStartedCall> {
    Ok(HostCall::build_message(&identity.0, &peer.0, task, SystemClock::shared())?.into())
}

#[derive(uniffi::Record)]
pub struct FfiStartedCall {
    call: Arc<FfiCall>,
    first_step: CallStep,
}

impl From<(HostCall, CallStep)> for FfiStartedCall {
    fn from((call, first_step): (HostCall, CallStep)) -> Self {
        Self {
            call: Arc::new(FfiCall(call)),
            first_step,
        }
    }
}

#[derive(uniffi::Object)]
pub struct FfiCall(HostCall);

#[uniffi::export]
impl FfiCall {
    /// The time that the host has for the current step.
    fn remaining(&self) -> Timespan {
        self.0.remaining()
    }

    fn advance(&self, answer: CallAnswer) -> Result<CallStep> {
        Ok(self.0.advance(answer)?)
    }

    /// Ends the call because the host leaves it, and returns the outcome.
    fn abandon(&self, interruption: InterruptionFields) -> BridgeError {
        self.0.abandon(interruption)
    }
}
