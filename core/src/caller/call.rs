//! One call as a state machine, so that every host makes the same decisions in the same order:
//! handshake, appraisal, attestation, signature, submission.

use std::fmt;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::connection::Lease;
use super::draft::Draft;
use super::endpoint::Endpoint;
use super::handshake::{Candidate, Handshake};
use super::task::CheckedTask;
use super::{Answer, Caller, Completion, Identity, LegacyReply, Step, Task};
use crate::clock::{Clock, Deadline, MAX_TIMEOUT};
use crate::failure::{Fault, Interruption, LostReply, NotSent, Reason, UnauthenticatedReply};
use crate::message::{LEGACY_TASK_PATH, TASK_PATH};
use crate::outcome::CallError;
use crate::peer::{Assurance, Peer};
use crate::process::Process;
use crate::response::{Occurrence, PendingResponse};
use crate::trust::{Trust, Verdict, host_measurement};

/// A call in progress. The host carries out each [`Step`] and passes the result to
/// [`advance`](Self::advance), until the step is [`Step::Done`] or an error ends the call.
pub struct Call {
    state: State,
    /// The task, until there is a peer to draft it for.
    task: Option<(Identity, CheckedTask)>,
    /// Absent when the host asked for one part of a call alone.
    route: Option<(Caller, Delivery)>,
    deadline: Deadline,
    process: Process,
    /// Whether the host has been given the task's bytes, and so may have sent them.
    handed_over: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Delivery {
    Authenticated,
    Legacy,
}

/// What the call is waiting for. Leaving a state drops its lease, unless it is passed on.
enum State {
    Offer(Handshake, Lease),
    Measurement(Candidate, Lease),
    Evidence(Draft, Lease),
    Signature(Draft, Lease),
    Reply(PendingResponse, Lease),
    LegacyReply,
    Nothing,
}

impl Call {
    /// The handshake alone, for a host with its own transport. It ends in [`Completion::Peer`],
    /// and the peer expires `max_age` from now.
    pub fn handshake(
        trust: Trust,
        max_age: Duration,
        clock: Arc<dyn Clock>,
    ) -> Result<(Self, Step), NotSent> {
        let handshake = Handshake::new(trust, max_age, Arc::clone(&clock))?;
        let step = Step::Http(Endpoint::default().get(&handshake.path()));
        let mut call = Self::idle(None, max_age, clock)?;
        call.state = State::Offer(handshake, Lease::none());
        Ok((call, step))
    }

    /// The building of a task alone. It ends in [`Completion::Message`].
    ///
    /// A callee may take two messages for copies if they have the same peer, capability, record
    /// ID and parent, and no payload. Make a new handshake to send such a task again.
    pub fn build_message(
        identity: &Identity,
        peer: &Peer,
        task: Task,
        clock: Arc<dyn Clock>,
    ) -> Result<(Self, Step), NotSent> {
        let mut call = Self::idle(None, MAX_TIMEOUT, clock)?;
        let task = CheckedTask::new(task)?;
        peer.check_fresh()?;
        let step = call.complete(
            Draft::new(identity.clone(), peer.clone(), task)?,
            Lease::none(),
        )?;
        Ok((call, step))
    }

    pub(super) fn connect(caller: &Caller, timeout: Duration) -> Result<(Self, Step), NotSent> {
        let lease = caller.0.connections.lease();
        let mut call = Self::routed(caller, Delivery::Authenticated, timeout)?;
        let step = call.ask_for_offer(caller, lease)?;
        Ok((call, step))
    }

    pub(super) fn send(
        caller: &Caller,
        task: Task,
        delivery: Delivery,
        timeout: Duration,
    ) -> Result<(Self, Step), NotSent> {
        let lease = caller.0.connections.lease();
        let mut call = Self::routed(caller, delivery, timeout)?;
        let (identity, task) = (caller.0.identity.clone(), CheckedTask::new(task)?);
        let step = if let Some(peer) = lease.peer_for(&task) {
            call.complete(Draft::new(identity, peer, task)?, lease)?
        } else {
            call.task = Some((identity, task));
            call.ask_for_offer(caller, lease)?
        };
        Ok((call, step))
    }

    /// The time that the host has for the current step.
    pub fn remaining(&mut self) -> Duration {
        self.deadline.check().unwrap_or_default()
    }

    /// Takes the result of the current step, and returns the next.
    pub fn advance(&mut self, answer: Answer<'_>) -> Result<Step, CallError> {
        match (self.take_state()?, answer) {
            (State::Reply(pending, lease), Answer::Reply { status, body }) => {
                let accepted = pending.verify(status, body)?;
                lease.keep();
                Ok(Step::Done(Completion::Accepted(accepted)))
            }
            (State::LegacyReply, Answer::Reply { status, body }) => {
                self.deadline.check().map_err(LostReply::from)?;
                let reply = LegacyReply::read(status, body).map_err(|e| e.with_status(status))?;
                Ok(Step::Done(Completion::Legacy(reply)))
            }
            (State::Reply(..) | State::LegacyReply, _) => Err(Fault::Other.lost().into()),
            (State::Nothing, _) if self.handed_over => {
                Err(UnauthenticatedReply::already_used().into())
            }
            (State::Nothing, _) => {
                let sentence = "the handshake or the call has already ended";
                Err(NotSent::new(Reason::AlreadyUsed, sentence).into())
            }
            (unsent, answer) => Ok(self.prepare(unsent, answer)?),
        }
    }

    /// Ends the call because the current step gave no answer, and says what is known. A host that
    /// is interrupted before it has used the last step's result may report that too.
    pub fn abandon(&mut self, interruption: Interruption) -> CallError {
        let host_failed = |reason, sentence| match interruption.fault() {
            fault @ (Fault::Timeout | Fault::Cancelled) => fault.not_sent().into(),
            _ => NotSent::new(reason, sentence).into(),
        };
        match self.take_state() {
            Err(error) => error.into(),
            Ok(State::Reply(..) | State::LegacyReply) => interruption.into(),
            Ok(State::Nothing) if self.handed_over => interruption.fault().lost().into(),
            Ok(State::Offer(..) | State::Nothing) => interruption.fault().not_sent().into(),
            Ok(State::Measurement(..)) => host_failed(
                Reason::AppraisalFailed,
                "the verifier refused the peer's evidence",
            ),
            Ok(State::Evidence(..)) => {
                host_failed(Reason::AttesterFailed, "the attester gave no evidence")
            }
            Ok(State::Signature(..)) => {
                host_failed(Reason::SignerFailed, "the signer gave no signature")
            }
        }
    }

    fn idle(
        route: Option<(Caller, Delivery)>,
        timeout: Duration,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, NotSent> {
        let deadline = Deadline::start("the timeout", timeout, clock)?;
        Ok(Self {
            state: State::Nothing,
            task: None,
            route,
            deadline,
            process: Process::current(),
            handed_over: false,
        })
    }

    fn routed(caller: &Caller, delivery: Delivery, timeout: Duration) -> Result<Self, NotSent> {
        Self::idle(
            Some((caller.clone(), delivery)),
            timeout,
            Arc::clone(&caller.0.clock),
        )
    }

    /// The state is spent before any fallible work, so an error leaves nothing to try again.
    fn take_state(&mut self) -> Result<State, UnauthenticatedReply> {
        if !self.process.is_current() {
            return Err(UnauthenticatedReply::wrong_process());
        }
        Ok(mem::replace(&mut self.state, State::Nothing))
    }

    /// Every transition before the task leaves, so every failure here is [`NotSent`].
    fn prepare(&mut self, state: State, answer: Answer<'_>) -> Result<Step, NotSent> {
        self.deadline.check()?;
        match (state, answer) {
            (State::Offer(handshake, lease), Answer::Reply { status, body }) => {
                match handshake.finish(status, body)? {
                    (
                        _,
                        Verdict::Trusted {
                            assurance,
                            measurement,
                        },
                        candidate,
                    ) => self.appraised(candidate.trusted(assurance, measurement)),
                    (offer, Verdict::AskHost, candidate) => {
                        self.wait(State::Measurement(candidate, lease), Step::Appraise(offer))
                    }
                }
            }
            (State::Measurement(candidate, _lease), Answer::Measurement(measurement)) => {
                let measurement = host_measurement(measurement)?;
                self.appraised(candidate.trusted(Assurance::Hardware, Some(measurement)))
            }
            (State::Evidence(mut draft, lease), Answer::Evidence(evidence)) => {
                draft.peer.check_fresh()?;
                draft.attest(evidence);
                self.complete(draft, lease)
            }
            (State::Signature(draft, lease), Answer::Signature(signature)) => {
                draft.peer.check_fresh()?;
                let holder = draft.identity.chain().leaf().subject;
                let signature = holder.check_host_signature(&draft.signing_bytes(), signature)?;
                self.submit(&draft, &signature, lease)
            }
            _ => Err(NotSent::new(
                Reason::InvalidInput,
                "the answer is for another kind of step",
            )),
        }
    }

    fn ask_for_offer(&mut self, caller: &Caller, lease: Lease) -> Result<Step, NotSent> {
        let settings = &caller.0;
        let clock = Arc::clone(&settings.clock);
        let handshake = Handshake::new(settings.trust.clone(), settings.peer_max_age, clock)?;
        let request = settings.endpoint.get(&handshake.path());
        self.wait(State::Offer(handshake, lease), Step::Http(request))
    }

    fn appraised(&mut self, peer: Peer) -> Result<Step, NotSent> {
        peer.check_fresh()?;
        let task = self.task.take();
        let lease = self.route.as_ref().map_or_else(Lease::none, |(caller, _)| {
            caller
                .0
                .connections
                .replace(&peer, task.as_ref().map(|(_, task)| task))
        });
        let Some((identity, task)) = task else {
            lease.keep();
            return Ok(Step::Done(Completion::Peer(peer)));
        };
        self.complete(Draft::new(identity, peer, task)?, lease)
    }

    /// Asks the host for what the draft still lacks, or submits it.
    fn complete(&mut self, draft: Draft, lease: Lease) -> Result<Step, NotSent> {
        if let Some(binding) = draft.unattested_binding() {
            return self.wait(State::Evidence(draft, lease), Step::Attest(binding));
        }
        let body = draft.signing_bytes();
        match draft.identity.key() {
            Some(key) => self.submit(&draft, &key.sign(&body), lease),
            None => self.wait(State::Signature(draft, lease), Step::Sign(body)),
        }
    }

    fn submit(
        &mut self,
        draft: &Draft,
        signature: &[u8; 64],
        lease: Lease,
    ) -> Result<Step, NotSent> {
        let message = draft.finish(signature)?;
        let (state, request) = match &self.route {
            None => {
                self.handed_over = true;
                return Ok(Step::Done(Completion::Message(message)));
            }
            Some((caller, Delivery::Legacy)) => (
                State::LegacyReply,
                caller
                    .0
                    .endpoint
                    .post(LEGACY_TASK_PATH, message.into_bytes()),
            ),
            Some((caller, Delivery::Authenticated)) => {
                let (occurrence, deadline) = (Occurrence::fresh()?, self.deadline.clone());
                let (envelope, pending) =
                    PendingResponse::wrap(&draft.peer, &message, &occurrence, deadline)?;
                (
                    State::Reply(pending, lease),
                    caller.0.endpoint.post(TASK_PATH, envelope),
                )
            }
        };
        let step = self.wait(state, Step::Http(request))?;
        self.handed_over = true;
        Ok(step)
    }

    /// No step is handed out past the deadline, least of all the one that sends the task.
    fn wait(&mut self, state: State, step: Step) -> Result<Step, NotSent> {
        self.deadline.check()?;
        self.state = state;
        Ok(step)
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").finish_non_exhaustive()
    }
}
