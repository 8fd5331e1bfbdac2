//! One call, in either profile: a [`Preparation`], one POST, and the judgement of its reply.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

use super::base::{BaseTask, Destination};
use super::codec::{Awaited, Dispatch};
use super::coding::{blame_coding, unread_coding};
use super::incoming::{Gathered, Incoming};
use super::preparation::{Preparation, Progress};
use super::repeats::Attempt;
use super::reuse::ReuseGuard;
use super::sealed::{Receiving, Transition};
use super::{Answer, Caller, Completion, Identity, Step, Task};
use crate::clock::{Clock, Deadline, Lapse, MAX_TIMEOUT};
use crate::failure::{LostReply, NotSent, Reason, UnauthenticatedReply};
use crate::fault::{Fault, Interruption, SettingNames};
use crate::json::Document;
use crate::outcome::CallError;
use crate::peer::Peer;
use crate::process::Process;
use crate::trust::Trust;

/// A call in progress. The host carries out each [`Step`] and passes the result to
/// [`advance`](Self::advance), until the step is [`Step::Done`] or an error ends the call. Either
/// way, the host then closes a reply that has not ended.
pub struct Call {
    state: State,
    /// Present between the headers and the end of a reply that is judged whole.
    incoming: Option<Incoming>,
    /// Present while a reply that names a coding which is not read has given nothing that is sound.
    unread_coding: Option<&'static str>,
    deadline: Deadline,
    process: Process,
    /// Absent for a part of a call that runs alone.
    caller: Option<Caller>,
    /// Present for an HTTP request that is not safe to repeat.
    pub(super) attempt: Option<Attempt>,
    pub(super) redirected_from: Option<[u8; 32]>,
}

enum State {
    Preparing(Box<Preparation>),
    Posted(Awaited, ReuseGuard),
    Receiving(Box<Receiving>, ReuseGuard),
    /// The call is over, and the host never had the task's bytes.
    EndedUnsent,
    /// The call is over, and the host had the task's bytes, so it may have sent them.
    EndedMaybeSent,
}

impl Call {
    /// The handshake alone, for a host with its own transport. It ends in [`Completion::Peer`],
    /// and the peer expires `max_age` from now.
    pub fn handshake(
        trust: Trust,
        max_age: Duration,
        clock: Arc<dyn Clock>,
    ) -> Result<(Self, Step), CallError> {
        let progress = Preparation::handshake(trust, max_age, Arc::clone(&clock))?;
        let mut call = Self::new(None, max_age, clock)?;
        let step;
        (call.state, step) = call.follow(progress)?;
        Ok((call, step))
    }

    /// The building of a base task alone. It ends in [`Completion::Message`].
    ///
    /// A callee may take two messages for copies if they have the same peer, capability, record
    /// ID and parent, and no payload. Make a new handshake to send such a task again.
    pub fn build_message(
        identity: &Identity,
        peer: &Peer,
        task: Task,
        clock: Arc<dyn Clock>,
    ) -> Result<(Self, Step), CallError> {
        let call = Self::new(None, MAX_TIMEOUT, clock)?;
        let task = Box::new(BaseTask::new(task, Destination::Host)?);
        peer.check_fresh()?;
        let (identity, peer) = (identity.clone(), peer.clone());
        call.begin(Preparation::draft(
            identity,
            peer,
            task,
            ReuseGuard::default(),
        ))
    }

    /// The time that the host has for the current step.
    pub fn remaining(&mut self) -> Duration {
        let for_the_call = self.deadline.check().unwrap_or_default();
        let for_the_read = match &mut self.state {
            State::Receiving(receiving, _) => receiving.remaining(),
            _ => None,
        };
        for_the_read.map_or(for_the_call, |time| time.min(for_the_call))
    }

    /// Takes the result of the current step, and returns the next.
    pub fn advance(&mut self, answer: Answer) -> Result<Step, CallError> {
        let step = match self.process.is_current() {
            true => self.gather(answer),
            false => Err(UnauthenticatedReply::wrong_process().into()),
        };
        self.observe(step)
    }

    /// Ends the call because the host leaves it, and says what is known. Unlike
    /// [`Answer::Interrupted`], this always gives an error.
    pub fn abandon(&mut self, interruption: Interruption) -> CallError {
        let outcome = self.advance(Answer::Interrupted(interruption)).err();
        self.take_state();
        outcome.unwrap_or_else(|| interruption.fault().lost().into())
    }

    /// Starts the one deadline.
    pub(super) fn new(
        caller: Option<Caller>,
        timeout: Duration,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, NotSent> {
        Ok(Self {
            state: State::EndedUnsent,
            incoming: None,
            unread_coding: None,
            deadline: Deadline::from_now(timeout, clock)?,
            process: Process::current(),
            caller,
            attempt: None,
            redirected_from: None,
        })
    }

    pub(super) fn begin(
        mut self,
        start: Result<Progress, NotSent>,
    ) -> Result<(Self, Step), CallError> {
        let step = start.and_then(|progress| self.prepare(progress));
        let step = self.observe(step.map_err(Into::into))?;
        Ok((self, step))
    }

    /// Turns the pieces of a reply that is judged whole into one answer.
    fn gather(&mut self, answer: Answer) -> Result<Step, CallError> {
        let is_awaited_whole = match &self.state {
            State::Preparing(preparation) => preparation.awaits_offer(),
            state => matches!(state, State::Posted(Awaited::Whole(_), _)),
        };
        if let Answer::Head {
            content_encoding, ..
        } = &answer
        {
            self.unread_coding = content_encoding.as_deref().and_then(unread_coding);
        }
        let gathered = match (self.incoming.take(), answer) {
            (None, Answer::Head { status, .. }) if is_awaited_whole => {
                Gathered::Part(Incoming::new(status))
            }
            (None, answer) => Gathered::Whole(answer),
            (Some(incoming), answer) => incoming.take(answer),
        };
        let answer = match gathered {
            Gathered::Part(incoming) if self.deadline.check().is_ok() => {
                self.incoming = Some(incoming);
                return Ok(Step::Read);
            }
            Gathered::Part(_) => Answer::Interrupted(Interruption::MaybeSent(Fault::Timeout)),
            Gathered::Whole(answer) => answer,
        };
        // Once a reply has given JSON or output, its coding is not what is wrong with it.
        self.unread_coding.take_if(|_| match &answer {
            Answer::Reply { body, .. } => Document::parse(body).is_ok(),
            Answer::Interrupted(_) => is_awaited_whole,
            answer => matches!(answer, Answer::Taken),
        });
        self.transition(answer)
    }

    fn transition(&mut self, answer: Answer) -> Result<Step, CallError> {
        match (self.take_state(), answer) {
            (State::Preparing(preparation), Answer::Interrupted(interruption)) => {
                Err((preparation.abandon(interruption.fault(), &self.names())).into())
            }
            (State::Preparing(preparation), answer) => {
                self.deadline.check().map_err(NotSent::from)?;
                Ok(self.prepare(preparation.advance(answer)?)?)
            }
            (State::Posted(..), Answer::Interrupted(interruption)) => {
                Err(CallError::interrupted(interruption, &self.names()))
            }
            (State::Posted(Awaited::Whole(reply), reuse), Answer::Reply { status, body }) => {
                let completion = reply.judge(status, &body, &mut self.deadline)?;
                // A legacy reply shows nothing of who sent it.
                if matches!(completion, Completion::Accepted(_)) {
                    reuse.disarm();
                }
                Ok(Step::Done(completion))
            }
            (State::Posted(Awaited::Sealed(expectation), reuse), answer) => {
                let transition = Receiving::start(answer, *expectation, &mut self.deadline);
                self.receive(transition, reuse)
            }
            (State::Posted(..), _) => Err(Fault::Other.lost().into()),
            (State::Receiving(receiving, reuse), answer) => {
                let transition = receiving.advance(answer, &mut self.deadline);
                self.receive(transition, reuse)
            }
            // A host may be interrupted before it has used the last step's result.
            (State::EndedMaybeSent, Answer::Interrupted(late)) => Err(late.fault().lost().into()),
            (State::EndedUnsent, Answer::Interrupted(late)) => {
                Err(late.fault().not_sent(&self.names()).into())
            }
            (State::EndedMaybeSent, _) => Err(UnauthenticatedReply::already_used().into()),
            (State::EndedUnsent, _) => Err(NotSent::already_ended().into()),
        }
    }

    /// Leaves the call ended until a transition succeeds, so that no error can be retried.
    fn take_state(&mut self) -> State {
        let ended = match self.state {
            State::Preparing(_) | State::EndedUnsent => State::EndedUnsent,
            State::Posted(..) | State::Receiving(..) | State::EndedMaybeSent => {
                State::EndedMaybeSent
            }
        };
        mem::replace(&mut self.state, ended)
    }

    fn prepare(&mut self, progress: Progress) -> Result<Step, NotSent> {
        let (state, step) = self.follow(progress)?;
        // Past the deadline the host is given no more work, so a late task never leaves.
        if !matches!(step, Step::Done(_)) {
            self.deadline.check()?;
        }
        self.state = state;
        Ok(step)
    }

    fn follow(&self, progress: Progress) -> Result<(State, Step), NotSent> {
        Ok(match progress {
            Progress::Ask(preparation, step) => (State::Preparing(preparation), step),
            Progress::Appraised(peer) => (State::EndedUnsent, Step::Done(Completion::Peer(peer))),
            Progress::Signed(signed) => {
                // The handshake and the signer have taken their time.
                if let Some(caller) = &self.caller {
                    signed.parties.identity.check_current(&*caller.0.clock)?;
                }
                match (signed.draft).finish(&signed.parties, &signed.signature, &self.deadline)? {
                    Dispatch::Message(text) => {
                        (State::EndedMaybeSent, Step::Done(Completion::Message(text)))
                    }
                    Dispatch::Post(request, awaited) => {
                        (State::Posted(awaited, signed.reuse), Step::Http(request))
                    }
                }
            }
        })
    }

    fn receive(&mut self, transition: Transition, reuse: ReuseGuard) -> Result<Step, CallError> {
        let (receiving, step) = transition?;
        match receiving {
            Some(receiving) => self.state = State::Receiving(Box::new(receiving), reuse),
            None => reuse.disarm(),
        }
        Ok(step)
    }

    /// Every step and every failure passes here on its way to the host.
    fn observe(&mut self, step: Result<Step, CallError>) -> Result<Step, CallError> {
        let step = step.map_err(|error| self.name_cause(error));
        if let Some(attempt) = &mut self.attempt {
            attempt.follow(step.as_ref());
        }
        step.map_err(|error| match &self.caller {
            Some(caller) => caller.after_redirect(self.redirected_from, error),
            None => error,
        })
    }

    fn name_cause(&mut self, error: CallError) -> CallError {
        // A host has no time left once the clock has failed, and so reports a timeout.
        let is_timeout = error.reason() == Some(Reason::Timeout);
        if is_timeout && self.deadline.check() == Err(Lapse::ClockFault) {
            return match error {
                CallError::NotSent(_) => NotSent::from(Lapse::ClockFault).into(),
                _ => LostReply::from(Lapse::ClockFault).into(),
            };
        }
        match self.unread_coding.take() {
            Some(sentence) => blame_coding(error, sentence),
            None => error,
        }
    }

    fn names(&self) -> Arc<SettingNames> {
        (self.caller.as_ref()).map_or_else(Arc::default, |caller| Arc::clone(&caller.0.names))
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").finish_non_exhaustive()
    }
}
