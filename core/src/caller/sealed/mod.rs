//! One sealed call: a [`Preparation`], one POST, and a reply that is read piece by piece.

mod receiving;
mod repeats;
mod reply;
mod request;
mod step;
mod task;

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

pub(super) use repeats::Repeats;
pub use step::{Answer, SealedAccepted, Step};
pub(crate) use task::Secrets;
pub use task::{Options, Task};

use self::receiving::{Receiving, Release, Transition};
use self::repeats::Attempt;
use self::request::{CheckedTask, Expectation, SealedDraft};
use super::Caller;
use super::preparation::{Preparation, Progress, Question, Signed, wrong_answer};
use super::reuse::ReuseGuard;
use crate::clock::{Deadline, check_long_lifetime};
use crate::failure::{Fault, Interruption, LostReply, NotSent, UnauthenticatedReply};
use crate::message::SEALED_PATH;
use crate::outcome::CallError;
use crate::process::Process;
use crate::sealed::CONTENT_TYPE;

impl Caller {
    /// Sends a task in the [sealed](crate::sealed) profile. No output is released until the whole
    /// reply has been authenticated: it is all in [`Step::Done`].
    pub fn send_sealed_task(
        &self,
        task: Task,
        options: Options,
    ) -> Result<(Call, Step), CallError> {
        Call::start(self, task, options, Release::AtTheEnd)
    }

    /// Sends a task in the [sealed](crate::sealed) profile, and hands its output over as it comes,
    /// in [`Step::Items`]. **The output is whole only if the call reaches [`Step::Done`].**
    pub fn stream_sealed_task(
        &self,
        task: Task,
        options: Options,
    ) -> Result<(Call, Step), CallError> {
        Call::start(self, task, options, Release::AsItComes)
    }

    /// What `error` means for a request that may follow a redirect.
    pub(crate) fn after_redirect(&self, first: Option<[u8; 32]>, error: CallError) -> CallError {
        match first {
            Some(first) => self.0.repeats.after_redirect(first, error),
            None => error,
        }
    }
}

/// A sealed call in progress. The host carries out each [`Step`] and passes the result to
/// [`advance`](Self::advance), until the step is [`Step::Done`] or an error ends the call. Either
/// way, the host then closes the reply's connection.
pub struct Call {
    state: State,
    caller: Caller,
    options: Options,
    release: Release,
    deadline: Deadline,
    process: Process,
    /// Present for an HTTP request that is not safe to repeat.
    attempt: Option<Attempt>,
    redirected_from: Option<[u8; 32]>,
}

enum State {
    Preparing(Box<Preparation<SealedDraft>>),
    AwaitingHeaders(Expectation, ReuseGuard),
    Receiving(Box<Receiving>, ReuseGuard),
    EndedUnsent,
    EndedMaybeSent,
}

impl Call {
    fn start(
        caller: &Caller,
        task: Task,
        options: Options,
        release: Release,
    ) -> Result<(Self, Step), CallError> {
        // An HTTP client makes many small requests, and has no place to call `connect`.
        if task.http.is_some() {
            caller.0.appraisals.enable();
        }
        let reuse = caller.0.appraisals.guard_latest();
        let redirected_from = task.redirected_from;
        let failed = |error: CallError| caller.after_redirect(redirected_from, error);
        let (mut call, mut task) =
            Self::new(caller, task, options, release).map_err(|error| failed(error.into()))?;
        call.attempt = task.attempt(&caller.0.repeats).map_err(failed)?;
        let step = Preparation::send(caller, task, reuse).and_then(|start| call.prepare(start));
        let step = call.observe(step.map_err(Into::into))?;
        Ok((call, step))
    }

    fn new(
        caller: &Caller,
        task: Task,
        options: Options,
        release: Release,
    ) -> Result<(Self, CheckedTask), NotSent> {
        let is_long = release == Release::AsItComes || task.http.is_some();
        let timeout = check_long_lifetime("the timeout", options.timeout_or_default(is_long))?;
        check_long_lifetime("the idle timeout", options.idle_timeout)?;
        let call = Self {
            state: State::EndedUnsent,
            caller: caller.clone(),
            options,
            release,
            deadline: Deadline::from_now(timeout, Arc::clone(&caller.0.clock))?,
            process: Process::current(),
            attempt: None,
            redirected_from: task.redirected_from,
        };
        Ok((call, CheckedTask::new(task)?))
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
    pub fn advance(&mut self, answer: Answer<'_>) -> Result<Step, CallError> {
        let step = self.take_answer(answer);
        self.observe(step)
    }

    /// Ends the call because the current step gave no answer, and says what is known.
    ///
    /// That is an error, unless a [`Step::Read`] broke or timed out after the final chunk had
    /// opened. The peer's verdict then stands, and an acceptance comes back as [`Step::Done`].
    pub fn abandon(&mut self, interruption: Interruption) -> Result<Step, CallError> {
        let step = self.take_interruption(interruption);
        self.observe(step)
    }

    /// Every step and every failure passes here on its way to the host.
    fn observe(&mut self, step: Result<Step, CallError>) -> Result<Step, CallError> {
        if let Some(attempt) = &mut self.attempt {
            attempt.follow(step.as_ref());
        }
        step.map_err(|error| self.caller.after_redirect(self.redirected_from, error))
    }

    fn take_answer(&mut self, answer: Answer<'_>) -> Result<Step, CallError> {
        match (self.take_state()?, answer) {
            (State::Preparing(preparation), answer) => {
                self.deadline.check().map_err(NotSent::from)?;
                Ok(self.prepare(preparation.advance(shared_answer(answer)?)?)?)
            }
            (
                State::AwaitingHeaders(expectation, reuse),
                Answer::Headers {
                    status,
                    content_type,
                },
            ) => {
                self.deadline.check().map_err(LostReply::from)?;
                let (release, options) = (self.release, &self.options);
                let receiving =
                    Receiving::start(status, content_type, expectation, release, options)?;
                let transition = receiving.next_step(&mut self.deadline);
                self.receive(transition, reuse)
            }
            (State::AwaitingHeaders(..), _) => Err(Fault::Other.lost().into()),
            (State::Receiving(receiving, reuse), answer) => {
                let transition = receiving.advance(answer, &mut self.deadline);
                self.receive(transition, reuse)
            }
            (State::EndedMaybeSent, _) => Err(UnauthenticatedReply::already_used().into()),
            (State::EndedUnsent, _) => Err(NotSent::already_ended().into()),
        }
    }

    fn take_interruption(&mut self, interruption: Interruption) -> Result<Step, CallError> {
        let fault = interruption.fault();
        let error = match self.take_state()? {
            State::Receiving(receiving, reuse) => {
                let transition = receiving.abandon(fault, &mut self.deadline);
                return self.receive(transition, reuse);
            }
            State::Preparing(preparation) => preparation.abandon(fault).into(),
            State::AwaitingHeaders(..) => interruption.into(),
            State::EndedMaybeSent => fault.lost().into(),
            State::EndedUnsent => fault.not_sent().into(),
        };
        Err(self.deadline.blame_clock(error))
    }

    /// Leaves the call ended until a transition succeeds, so that no error can be retried.
    fn take_state(&mut self) -> Result<State, UnauthenticatedReply> {
        if !self.process.is_current() {
            return Err(UnauthenticatedReply::wrong_process());
        }
        let ended = match self.state {
            State::Preparing(_) | State::EndedUnsent => State::EndedUnsent,
            State::AwaitingHeaders(..) | State::Receiving(..) | State::EndedMaybeSent => {
                State::EndedMaybeSent
            }
        };
        Ok(mem::replace(&mut self.state, ended))
    }

    fn prepare(&mut self, progress: Progress<SealedDraft>) -> Result<Step, NotSent> {
        let (state, step) = match progress {
            Progress::Ask(preparation, question) => {
                (State::Preparing(preparation), question.into())
            }
            Progress::Signed(signed) => self.post(signed)?,
            // A task's preparation does not stop at the peer.
            Progress::Appraised(_) => return Err(NotSent::already_ended()),
        };
        // Past the deadline the host is given no more work, so a late task never leaves.
        self.deadline.check()?;
        self.state = state;
        Ok(step)
    }

    fn post(&self, signed: Signed<SealedDraft>) -> Result<(State, Step), NotSent> {
        let request = signed.draft.seal(&signed.parties, &signed.signature)?;
        let post = self
            .caller
            .0
            .requests
            .post(SEALED_PATH, CONTENT_TYPE, request.body);
        let state = State::AwaitingHeaders(request.expectation, signed.reuse);
        Ok((state, Step::Post(post)))
    }

    fn receive(&mut self, transition: Transition, reuse: ReuseGuard) -> Result<Step, CallError> {
        let (receiving, step) = transition?;
        match receiving {
            Some(receiving) => self.state = State::Receiving(Box::new(receiving), reuse),
            None => reuse.disarm(),
        }
        Ok(step)
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").finish_non_exhaustive()
    }
}

impl From<Question> for Step {
    fn from(question: Question) -> Self {
        match question {
            Question::Offer(request) => Self::Http(request),
            Question::Measurement(offer) => Self::Appraise(offer),
            Question::Evidence(binding) => Self::Attest(binding),
            Question::Signature(bytes) => Self::Sign(bytes),
        }
    }
}

/// An answer to one of the steps that every profile has.
fn shared_answer(answer: Answer<'_>) -> Result<super::Answer<'_>, NotSent> {
    match answer {
        Answer::Reply { status, body } => Ok(super::Answer::Reply { status, body }),
        Answer::Measurement(measurement) => Ok(super::Answer::Measurement(measurement)),
        Answer::Evidence(evidence) => Ok(super::Answer::Evidence(evidence)),
        Answer::Signature(signature) => Ok(super::Answer::Signature(signature)),
        Answer::Headers { .. } | Answer::Bytes(_) | Answer::End | Answer::Taken => {
            Err(wrong_answer())
        }
    }
}
