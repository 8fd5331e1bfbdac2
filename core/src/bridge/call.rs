//! A call that a host's threads can share, in terms of shapes.

use std::sync::{Arc, Mutex};

use super::outcome::BridgeError;
use crate::caller::step::{CallAnswer, CallStep};
use crate::caller::task::TaskFields;
use crate::caller::{Call, Caller, CallerOptions, Identity, Step, Task};
use crate::clock::Clock;
use crate::failure::InvalidInput;
use crate::fault::{Fault, Interruption, InterruptionFields, SettingNames};
use crate::outcome::CallError;
use crate::peer::Peer;
use crate::process::lock;
use crate::shape::Cross as _;
use crate::shape::values::{HeaderFields, Timespan};
use crate::trust::Trust;

shape! { [input] struct ClientFields {
    url: String,
    headers: Vec<HeaderFields>,
    peer_max_age: Option<Timespan>,
    setting_names: SettingNames,
}}

shape! {
    /// Which of a caller's methods sends a task.
    pub names Sending as CallKind [input] {
        Base = "base",
        Legacy = "legacy",
        Sealed = "sealed",
        Stream = "stream",
    }
}

pub fn new_caller(
    client: ClientFields,
    identity: Option<Identity>,
    trust: Trust,
    clock: Arc<dyn Clock>,
) -> Result<Caller, InvalidInput> {
    let options = CallerOptions {
        clock,
        headers: client.headers.cross(),
        peer_max_age: client.peer_max_age.cross(),
        names: Arc::new(client.setting_names),
    };
    Caller::new(&client.url, identity, trust, options)
}

pub struct HostCall(Mutex<Call>);

/// A call, and its first step.
pub type Started = Result<(HostCall, CallStep), CallError>;

impl HostCall {
    pub fn send(caller: &Caller, kind: CallKind, task: TaskFields) -> Started {
        let send = match kind.cross() {
            Sending::Base => Caller::send_task,
            Sending::Legacy => Caller::send_legacy_task,
            Sending::Sealed => Caller::send_sealed_task,
            Sending::Stream => Caller::stream_sealed_task,
        };
        let mut task: Task = task.cross();
        // An HTTP client has a URL where the core has a target.
        if let Some(http) = &mut task.http {
            http.target = (caller.target_of(&http.target))
                .map_err(|error| caller.after_redirect(task.redirected_from, error.into()))?;
        }
        send(caller, task).map(Self::hold)
    }

    pub fn connect(caller: &Caller, timeout: Timespan, headers: Vec<HeaderFields>) -> Started {
        (caller.with_headers(headers.cross())?.connect(timeout.0)).map(Self::hold)
    }

    /// Starts with an `Http` step whose URL is a path alone, and ends in `Peer`.
    pub fn handshake(trust: Trust, max_age: Timespan, clock: Arc<dyn Clock>) -> Started {
        Call::handshake(trust, max_age.0, clock).map(Self::hold)
    }

    /// Ends in `Message`.
    pub fn build_message(
        identity: &Identity,
        peer: &Peer,
        task: TaskFields,
        clock: Arc<dyn Clock>,
    ) -> Started {
        Call::build_message(identity, peer, task.cross(), clock).map(Self::hold)
    }

    /// The time that the host has for the current step.
    pub fn remaining(&self) -> Timespan {
        lock(&self.0).remaining().cross()
    }

    pub fn advance(&self, answer: CallAnswer) -> Result<CallStep, CallError> {
        Ok(lock(&self.0).advance(answer.cross())?.cross())
    }

    /// Ends the call because the host leaves it, and returns the outcome.
    pub fn abandon(&self, interruption: InterruptionFields) -> BridgeError {
        lock(&self.0).abandon(interruption.cross()).into()
    }

    /// Ends the call because a step's answer has the wrong type, and returns the outcome.
    pub fn reject_answer(&self) -> BridgeError {
        (lock(&self.0).abandon(Interruption::MaybeSent(Fault::Other))).into()
    }

    fn hold((call, step): (Call, Step)) -> (Self, CallStep) {
        (Self(Mutex::new(call)), step.cross())
    }
}
