//! One call, in either profile: a [`Preparation`], one POST, and the judgement of its reply.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

use super::agent::Agent;
use super::base::{BaseTask, Destination};
use super::codec::{Awaited, Dispatch};
use super::coding::{blame_coding, unread_coding};
use super::contact::Contact;
use super::handshake::Handshake;
use super::incoming::{Gathered, Incoming};
use super::preparation::{Preparation, Progress, Signed};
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
///
/// The host has [`remaining`](Self::remaining) for each step. If one fails, it answers
/// [`Answer::Interrupted`] with the [`Fault`] that fits best, and reports
/// [`Interruption::BeforeSending`] only when it is sure that no byte left. It sends a task at most
/// once, and follows no redirect. If it keeps connections, it keeps one only after [`Answer::End`],
/// and takes the one that it used last.
///
/// The crate `ca2a-response-tokio` is such a host. Here a caller and a callee talk directly:
///
/// ```
/// use ca2a_response::callee::{self, Callee, CalleeOptions, Policy, RequestHead};
/// use ca2a_response::*;
///
/// let (root, holder) = (SigningKey::generate()?, SigningKey::generate()?);
/// let clock = SystemClock::shared();
/// let policy = Policy::Capabilities(vec!["read".into()]);
/// let agent = Callee::new(CalleeOptions::new(vec![root.public_key()], policy, clock.clone()))?;
///
/// let serve = |request: HttpRequest| {
///     let target = request.url.trim_start_matches("https://agent.example");
///     let (path, query) = target.split_once('?').unwrap_or((target, ""));
///     let head = RequestHead { method: request.method, path, query, ..Default::default() };
///     let mut body = request.body;
///     let (mut delivery, mut step) = agent.receive(&head);
///     loop {
///         step = delivery.advance(match step {
///             callee::Step::Respond(response) => return response,
///             callee::Step::Read(_) => body.take().map_or(callee::Answer::End, callee::Answer::Bytes),
///             callee::Step::Wait(..) => callee::Answer::Done,
///             callee::Step::Start(_task, _) => callee::Answer::Handled(None),
///             _ => callee::Answer::Failed,
///         });
///     }
/// };
///
/// let chain = Chain::issue(&root, Delegation::new(holder.public_key(), ["read"]))?;
/// let (identity, trust) = (Identity::new(chain, holder)?, Trust::pinned_keys([agent.public_key()])?);
/// let caller = Caller::new("https://agent.example", identity, trust, CallerOptions::new(clock))?;
///
/// let (mut call, mut step) = caller.send_task(Task::new("read"))?;
/// while let Step::Http(request) = step {
///     let response = serve(request);
///     step = call.advance(Answer::Reply { status: response.status, body: response.body })?;
/// }
/// assert!(matches!(step, Step::Done(Completion::Accepted(_))));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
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
    pub(super) reuse: ReuseGuard,
    /// Present for an HTTP request that is not safe to repeat.
    pub(super) attempt: Option<Attempt>,
    pub(super) redirected_from: Option<[u8; 32]>,
}

enum State {
    Preparing(Box<Preparation>),
    Posted(Awaited),
    Receiving(Box<Receiving>),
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
        let handshake = Handshake::new(None, trust, max_age, Arc::clone(&clock))?;
        let progress = Preparation::appraise(Contact::by_path(handshake))?;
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
        let agent = Agent::without_terms(peer.clone());
        call.begin(Preparation::draft(identity.clone(), agent, task))
    }

    /// The time that the host has for the current step.
    pub fn remaining(&mut self) -> Duration {
        let for_the_call = self.deadline.check().unwrap_or_default();
        let for_the_step = match &mut self.state {
            State::Preparing(preparation) => preparation.remaining(),
            State::Receiving(receiving) => receiving.remaining(),
            _ => None,
        };
        for_the_step.map_or(for_the_call, |time| time.min(for_the_call))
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
        self.reuse = ReuseGuard::default();
        outcome.unwrap_or_else(|| self.interrupted_late(interruption))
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
            reuse: ReuseGuard::default(),
            attempt: None,
            redirected_from: None,
        })
    }

    pub(super) fn deadline(&self) -> &Deadline {
        &self.deadline
    }

    /// Answers an HTTP request with the failure of this user's last try, if that may have run.
    pub(super) fn check_for_repeat(&mut self, identity: &Identity) -> Result<(), CallError> {
        let user = identity.chain().user();
        (self.attempt.as_mut()).map_or(Ok(()), |attempt| attempt.begin(user))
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
            State::Preparing(preparation) => preparation.awaits_reply(),
            state => matches!(state, State::Posted(Awaited::Whole(_))),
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
                Ok(self.prepare(preparation.interrupt(interruption.fault(), &self.names())?)?)
            }
            (State::Preparing(preparation), answer) => {
                self.deadline.check().map_err(NotSent::from)?;
                if let Answer::Identity(identity) = &answer {
                    self.check_for_repeat(identity)?;
                }
                Ok(self.prepare(preparation.advance(answer)?)?)
            }
            (State::Posted(..), Answer::Interrupted(interruption)) => {
                Err(CallError::interrupted(interruption, &self.names()))
            }
            (State::Posted(Awaited::Whole(reply)), Answer::Reply { status, body }) => {
                let completion = reply.judge(status, &body, &mut self.deadline)?;
                // A legacy reply shows nothing of who sent it.
                if matches!(completion, Completion::Accepted(_)) {
                    mem::take(&mut self.reuse).accepted();
                }
                Ok(Step::Done(completion))
            }
            (State::Posted(Awaited::Sealed(expectation)), answer) => {
                let transition = Receiving::start(answer, *expectation, &mut self.deadline);
                self.receive(transition)
            }
            (State::Posted(..), _) => Err(Fault::Other.lost().into()),
            (State::Receiving(receiving), answer) => {
                let transition = receiving.advance(answer, &mut self.deadline);
                self.receive(transition)
            }
            // A host may be interrupted before it has used the last step's result.
            (State::EndedMaybeSent | State::EndedUnsent, Answer::Interrupted(late)) => {
                Err(self.interrupted_late(late))
            }
            (State::EndedMaybeSent, _) => Err(UnauthenticatedReply::already_used().into()),
            (State::EndedUnsent, _) => Err(NotSent::already_ended().into()),
        }
    }

    fn interrupted_late(&self, interruption: Interruption) -> CallError {
        match self.state {
            State::EndedUnsent => interruption.fault().not_sent(&self.names()).into(),
            _ => interruption.fault().lost().into(),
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
            Progress::Signed(Signed {
                draft,
                parties,
                signature,
            }) => {
                let dispatch = draft.finish(&parties, &signature, &self.deadline)?;
                // The signer and the encryption have taken their time.
                parties.agent.check_fresh()?;
                if let Some(caller) = &self.caller {
                    parties.identity.check_current(&*caller.0.clock)?;
                }
                match dispatch {
                    Dispatch::Message(text) => {
                        (State::EndedMaybeSent, Step::Done(Completion::Message(text)))
                    }
                    Dispatch::Post(request, awaited) => {
                        (State::Posted(awaited), Step::Http(request))
                    }
                }
            }
        })
    }

    fn receive(&mut self, transition: Transition) -> Result<Step, CallError> {
        let (receiving, step) = transition?;
        (self.reuse).note_step(matches!(step, Step::Response(..) | Step::Items(_)));
        match receiving {
            Some(receiving) => self.state = State::Receiving(Box::new(receiving)),
            None => mem::take(&mut self.reuse).accepted(),
        }
        Ok(step)
    }

    /// Every step and every failure passes here on its way to the host.
    fn observe(&mut self, step: Result<Step, CallError>) -> Result<Step, CallError> {
        let step = step.map_err(|error| self.name_cause(error));
        if matches!(step, Ok(Step::Done(_)) | Err(_)) {
            self.reuse = ReuseGuard::default();
        }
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
