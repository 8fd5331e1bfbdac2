//! The caller's state machine, in terms of shapes.

use std::sync::{Arc, Mutex};

use super::fault::Diagnosis;
use super::sealed::SealedCall;
use super::shapes::{
    BridgeError, CallAnswer, CallCompletion, CallGoal, CallStep, ClientFields, HeaderFields,
    InterruptionFields, RequestFields, TaskFields,
};
use super::values::Timespan;
use crate::caller::{
    Answer, Call, Caller, CallerOptions, Completion, HttpRequest, Identity, Step, Task,
};
use crate::clock::Clock;
use crate::failure::{Fault, Interruption, InvalidInput, NotSent};
use crate::json::MAX_MESSAGE_BYTES;
use crate::outcome::CallError;
use crate::peer::Peer;
use crate::process::lock;
use crate::trust::Trust;

pub fn new_caller(
    client: ClientFields,
    identity: Identity,
    trust: Trust,
    clock: Arc<dyn Clock>,
) -> Result<Caller, InvalidInput> {
    let options = CallerOptions {
        clock,
        headers: client.headers.into_iter().map(Into::into).collect(),
        peer_max_age: client.peer_max_age.0,
    };
    Caller::new(&client.url, identity, trust, options)
}

/// A call in either profile, which a host's threads can share.
pub struct HostCall(Mutex<Profile>);

enum Profile {
    Base(Call),
    Sealed(Box<SealedCall>),
}

/// A call, and its first step.
pub type Started = Result<(HostCall, CallStep), CallError>;

impl HostCall {
    pub fn start(caller: &Caller, mut goal: CallGoal) -> Started {
        let caller = &caller
            .with_headers(goal.take_headers())
            .map_err(NotSent::from)?;
        let sealed = |start: super::sealed::Start, task, options| {
            let (call, step) = SealedCall::start(start, caller, task, options)?;
            Ok((Self(Mutex::new(Profile::Sealed(Box::new(call)))), step))
        };
        match goal {
            CallGoal::Connect { options } => Self::hold(caller.connect(options.timeout.0)),
            CallGoal::Send { task, options } => {
                Self::hold(caller.send_task(task.into(), options.timeout.0))
            }
            CallGoal::SendLegacy { task, options } => {
                Self::hold(caller.send_legacy_task(task.into(), options.timeout.0))
            }
            CallGoal::SendSealed { task, options } => {
                sealed(Caller::send_sealed_task, task.try_into()?, options)
            }
            CallGoal::StreamSealed { task, options } => {
                sealed(Caller::stream_sealed_task, task.try_into()?, options)
            }
            CallGoal::Request {
                request,
                task,
                options,
            } => {
                let task = request.into_task(task.try_into()?, caller)?;
                sealed(Caller::stream_sealed_task, task, options)
            }
        }
    }

    /// Starts with an `Http` step whose URL is a path alone, and ends in `Peer`.
    pub fn handshake(trust: Trust, max_age: Timespan, clock: Arc<dyn Clock>) -> Started {
        Self::hold(Call::handshake(trust, max_age.0, clock))
    }

    /// Ends in `Message`.
    pub fn build_message(
        identity: &Identity,
        peer: &Peer,
        task: TaskFields,
        clock: Arc<dyn Clock>,
    ) -> Started {
        Self::hold(Call::build_message(identity, peer, task.into(), clock))
    }

    /// The time that the host has for the current step.
    pub fn remaining(&self) -> Timespan {
        Timespan(match &mut *lock(&self.0) {
            Profile::Base(call) => call.remaining(),
            Profile::Sealed(sealed) => sealed.call.remaining(),
        })
    }

    pub fn advance(&self, answer: CallAnswer) -> Result<CallStep, CallError> {
        let diagnosis = Diagnosis::of(&answer);
        let step = match &mut *lock(&self.0) {
            Profile::Base(call) => advance_base(call, answer).map(Into::into),
            Profile::Sealed(call) => call.advance(answer),
        };
        step.map_err(|error| diagnosis.explain(error))
    }

    /// Ends the call because a step gave no answer, and returns the outcome.
    pub fn abandon(&self, interruption: InterruptionFields) -> BridgeError {
        BridgeError::from(match &mut *lock(&self.0) {
            Profile::Base(call) => call.abandon(interruption.into()),
            Profile::Sealed(call) => call.abandon(interruption.into()),
        })
    }

    /// Ends the call because a step's answer has the wrong type, and returns the outcome.
    pub fn reject_answer(&self) -> BridgeError {
        self.abandon(InterruptionFields {
            fault: None,
            maybe_sent: true,
        })
    }

    fn hold(started: Result<(Call, Step), NotSent>) -> Started {
        let (call, step) = started?;
        Ok((Self(Mutex::new(Profile::Base(call))), step.into()))
    }
}

impl CallGoal {
    fn take_headers(&mut self) -> Vec<(String, String)> {
        let headers = match self {
            Self::Connect { options }
            | Self::Send { options, .. }
            | Self::SendLegacy { options, .. } => &mut options.headers,
            Self::SendSealed { options, .. }
            | Self::StreamSealed { options, .. }
            | Self::Request { options, .. } => &mut options.headers,
        };
        headers.drain(..).map(Into::into).collect()
    }
}

fn advance_base(call: &mut Call, answer: CallAnswer) -> Result<Step, CallError> {
    match answer {
        CallAnswer::Reply { status, body, .. } => call.advance(Answer::Reply {
            status: status.0,
            body: body.or_empty(),
        }),
        CallAnswer::Measurement { measurement } => call.advance(Answer::Measurement(measurement)),
        CallAnswer::Evidence { evidence } => call.advance(Answer::Evidence(evidence.into())),
        CallAnswer::Signature { signature } => call.advance(Answer::Signature(&signature)),
        CallAnswer::Interrupted { interruption, .. } => Err(call.abandon(interruption.into())),
        CallAnswer::Headers { .. }
        | CallAnswer::BodyBytes { .. }
        | CallAnswer::BodyEnd {}
        | CallAnswer::Taken {} => Err(call.abandon(Interruption::MaybeSent(Fault::Other))),
    }
}

impl From<TaskFields> for Task {
    fn from(given: TaskFields) -> Self {
        Self {
            capability: given.capability,
            payload: given.payload,
            record_id: given.record_id,
            parent_record_hash: given.parent_record_hash,
            message_fields: given.message_fields.map(|json| json.0),
            attest_caller: given.attest_caller,
        }
    }
}

impl From<Step> for CallStep {
    fn from(step: Step) -> Self {
        match step {
            Step::Http(request) => Self::Http {
                request: request.into(),
            },
            Step::Appraise(offer) => Self::Appraise {
                offer: offer.into(),
            },
            Step::Attest(binding) => Self::Attest {
                binding: binding.into(),
            },
            Step::Sign(bytes) => Self::Sign { bytes },
            Step::Done(completion) => Self::Done {
                completion: completion.into(),
            },
        }
    }
}

impl From<HttpRequest> for RequestFields {
    fn from(request: HttpRequest) -> Self {
        Self {
            is_repeatable: request.is_repeatable(),
            max_connection_idle: Timespan(request.max_connection_idle()),
            method: request.method.into(),
            url: request.url,
            headers: request.headers.into_iter().map(Into::into).collect(),
            body: request.body,
            // One byte more than a message may have shows that the reply is too large.
            read_limit: MAX_MESSAGE_BYTES as u64 + 1,
        }
    }
}

impl<Name: Into<String>> From<(Name, String)> for HeaderFields {
    fn from((name, value): (Name, String)) -> Self {
        Self {
            name: name.into(),
            value,
        }
    }
}

impl From<HeaderFields> for (String, String) {
    fn from(header: HeaderFields) -> Self {
        (header.name, header.value)
    }
}

impl From<Completion> for CallCompletion {
    fn from(completion: Completion) -> Self {
        match completion {
            Completion::Peer(peer) => Self::Peer { peer: peer.into() },
            Completion::Message(text) => Self::Message { bytes: text.into() },
            Completion::Accepted(accepted) => Self::Accepted {
                accepted: accepted.into(),
            },
            Completion::Legacy(reply) => Self::Legacy {
                status: reply.unverified_status,
                body: reply.unverified_body.into(),
            },
        }
    }
}
