//! A task in the base profile, or on the legacy endpoint: one JSON message, and one whole reply.
//!
//! The states say how far a task got, and so which stage its denial may name. `admission` promises
//! that no copy ever runs, so it is said only between the store's grant and the handler.

mod arriving;
mod message;
mod proofs;
mod submission;

use std::mem;
use std::time::Duration;

use zeroize::Zeroizing;

use self::arriving::{Arrival, Arriving};
use self::message::Message;
use self::submission::{ReturnPath, Submission};
use super::admission::{Admission, Admitted, Decision};
use super::authenticated::Authenticated;
use super::budget::Size;
use super::claim::{self, ClaimResult};
use super::context::Context;
use super::denial::{self, Denial};
use super::gate::{Gate, Passage};
use super::http::TaskRoute;
use super::step::Next;
use super::store::Grant;
use super::task::Acceptance;
use super::{Answer, DeliveryOutcome, Settings, Step, store};
use crate::json::MAX_MESSAGE_BYTES;
use crate::outcome::Stage;
use crate::payload;
use crate::response::{ACCEPTED_STATUS, Reply};

/// A resent request polls for the first reply. Its pauses double from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// What the delivery is waiting for.
pub(super) enum State {
    Body(TaskRoute, Arriving),
    Claim(Box<Job>),
    /// The same bytes came first and are still running. The duration is this copy's wait so far.
    Pause(Box<Job>, Duration),
    /// The store's word on whether those bytes have a reply by now.
    FirstReply(Box<Job>, Duration),
    Admission(Box<Job>, Admission),
    Gate(Box<Job>, Box<Admitted>, Gate),
    Handler(Box<Job>, Acceptance),
    /// The store's word that it has kept this reply for resends.
    KeepingReply(Reply),
}

/// A task whose sender is known.
pub(super) struct Job {
    request: Authenticated,
    message: Message,
    /// The message as canonical JSON, until the handler takes it.
    text: String,
    return_path: ReturnPath,
}

impl State {
    pub(super) fn start(route: TaskRoute, cx: &mut Context) -> Next<Self> {
        let body = Arriving::new(&cx.settings);
        Next::Ask(
            Self::Body(route, body),
            Step::Read(cx.settings.options.read_timeout),
        )
    }

    pub(super) fn is_reading_from_stranger(&self) -> bool {
        matches!(self, Self::Body(..))
    }

    pub(super) fn advance(self, answer: Answer, cx: &mut Context) -> Next<Self> {
        match (self, answer) {
            (Self::Body(route, body), answer) => match body.take(answer) {
                Arrival::Part(body, time) => Next::Ask(Self::Body(route, body), Step::Read(time)),
                Arrival::Whole(body) => open_and_claim(route, &body, cx),
                Arrival::Broken => Next::Refuse(
                    denial::BAD_REQUEST.because("the body did not arrive whole in time"),
                ),
            },
            (Self::Claim(job), answer) => {
                let result = ClaimResult::read(answer, &job.request);
                job.after_claim(result, cx)
            }
            (Self::Pause(job, waited), _) => {
                let step = job.claim_step(&cx.settings);
                Next::Ask(Self::FirstReply(job, waited), step)
            }
            (Self::FirstReply(job, waited), answer) => {
                let result = ClaimResult::read(answer, &job.request);
                job.answer_as_copy(result, waited, cx)
            }
            (Self::Admission(job, admission), answer) => {
                let decision = admission.advance(answer, &job.request, &cx.settings);
                job.follow(decision, cx)
            }
            (Self::Gate(job, admitted, gate), answer) => {
                let is_done = matches!(answer, Answer::Done);
                let passage = gate.advance(is_done, &job.request, &cx.settings);
                job.pass(*admitted, passage, cx)
            }
            (Self::Handler(job, acceptance), answer) => job.after_handler(&acceptance, answer, cx),
            // The task has run, so its reply goes out whether or not the store kept it.
            (Self::KeepingReply(reply), _) => Next::Respond(reply),
        }
    }
}

/// Opens the envelope, verifies the chain and the holder proof, and claims the request.
fn open_and_claim(route: TaskRoute, body: &[u8], cx: &mut Context) -> Next<State> {
    let keys = cx.settings.shared.keyring.serving();
    let Submission {
        message: text,
        keys,
        return_path,
    } = match Submission::read(route, body, &keys) {
        Ok(submission) => submission,
        // The rest is unread, so the connection must close.
        Err(denial) if body.len() > MAX_MESSAGE_BYTES => return Next::Refuse(denial),
        Err(denial) => {
            cx.journal.refuse(&denial);
            return Next::Respond(denial.unsigned());
        }
    };
    cx.journal.record.request_sha256 = return_path.request_sha256();
    let Some(now) = cx.settings.options.clock.now() else {
        return Next::Respond(return_path.deny(&denial::clock_failed(), None, &mut cx.journal));
    };
    let verified = message::read(&text).and_then(|(intent, message)| {
        let request = proofs::authenticate(intent, &message, keys, &cx.settings, now.unix)?;
        Ok((request, message))
    });
    match verified {
        Ok((request, message)) => {
            cx.journal.identify(&request);
            let job = Box::new(Job {
                request,
                message,
                text,
                return_path,
            });
            let step = job.claim_step(&cx.settings);
            Next::Ask(State::Claim(job), step)
        }
        Err(denial) => {
            Next::Respond(return_path.deny(&denial, Some(Stage::Authentication), &mut cx.journal))
        }
    }
}

impl Job {
    fn claim_step(&self, settings: &Settings) -> Step {
        claim::step(&self.request, self.return_path.fingerprint(), settings)
    }

    fn after_claim(mut self: Box<Self>, result: ClaimResult, cx: &mut Context) -> Next<State> {
        match result {
            ClaimResult::Granted(grant) => {
                let decision = self.start_admission(grant, cx);
                self.follow(decision, cx)
            }
            ClaimResult::Refused(denial, stage) => {
                Next::Respond(self.return_path.deny(&denial, stage, &mut cx.journal))
            }
            copy @ ClaimResult::Copy(_) => {
                // Anyone on the path can send copies, and they have no room in the budget.
                (self.text, self.message.sealed_payload) = (String::new(), None);
                self.answer_as_copy(copy, Duration::ZERO, cx)
            }
        }
    }

    fn start_admission(&self, grant: Grant, cx: &mut Context) -> Decision {
        let settings = &cx.settings;
        if settings.options.sealed.calls == super::SealedCalls::Require {
            let why = "this agent takes sealed calls alone";
            return Decision::Refused(denial::SEALED_CALL_REQUIRED.because(why));
        }
        // The message holds its payload in base64.
        let payload = (self.message.sealed_payload.as_ref()).map_or(0, |bytes| bytes.len() / 3 * 4);
        let size = Size {
            payload: payload as u64,
            rest: self.text.len().saturating_sub(payload) as u64,
        };
        match (settings.shared.budget).reserve(&self.request.intent.chain, &size, None) {
            Ok(room) => cx.room = Some(room),
            Err(denial) => return Decision::Refused(denial),
        }
        let offer = proofs::possessed_offer(&self.request, &self.message, settings);
        Admission::start(grant, &self.request, offer, settings)
    }

    /// A copy came first. Whatever the store says from here on, this delivery runs nothing.
    fn answer_as_copy(
        self: Box<Self>,
        result: ClaimResult,
        waited: Duration,
        cx: &mut Context,
    ) -> Next<State> {
        use claim::FirstCopy::{Answered, Running};
        let stage = Some(Stage::Duplicate);
        match result {
            ClaimResult::Copy(Answered(reply)) => {
                let outcome = match reply.status {
                    ACCEPTED_STATUS => DeliveryOutcome::Accepted,
                    _ => DeliveryOutcome::Denied,
                };
                cx.journal.set(outcome, stage);
                Next::Respond(reply)
            }
            ClaimResult::Copy(Running) if waited < cx.settings.options.duplicate_wait => {
                let pause = waited.clamp(FIRST_PAUSE, LONGEST_PAUSE);
                Next::Ask(State::Pause(self, waited + pause), Step::Sleep(pause))
            }
            _ => Next::Respond(
                self.return_path
                    .deny(&claim::replayed(), stage, &mut cx.journal),
            ),
        }
    }

    fn follow(self: Box<Self>, decision: Decision, cx: &mut Context) -> Next<State> {
        match decision {
            Decision::Ask(admission, step) => Next::Ask(State::Admission(self, admission), step),
            Decision::Refused(denial) => self.deny_and_keep(&denial, Stage::Admission, cx),
            Decision::Admitted(admitted) => {
                let passage = Gate::enter(&self.request, &cx.settings);
                self.pass(admitted, passage, cx)
            }
        }
    }

    fn pass(
        mut self: Box<Self>,
        admitted: Admitted,
        passage: Passage,
        cx: &mut Context,
    ) -> Next<State> {
        let payload = match passage {
            Passage::Paused(gate, pause) => {
                return Next::Ask(State::Gate(self, admitted.into(), gate), pause);
            }
            Passage::Open { turn, .. } => {
                cx.turn = turn;
                self.open_payload()
            }
            Passage::Refused(denial) => Err(denial),
        };
        let task = match payload {
            Ok(payload) => admitted.into_task(payload, mem::take(&mut self.text)),
            Err(denial) => return self.deny_and_keep(&denial, Stage::Admission, cx),
        };
        cx.journal.start();
        Next::Ask(
            State::Handler(self, task.acceptance()),
            Step::Start(task, None),
        )
    }

    fn open_payload(&mut self) -> Result<Option<Zeroizing<Vec<u8>>>, Denial> {
        let open = |sealed: Vec<u8>| {
            let subject = self.request.intent.chain.leaf().subject;
            payload::decrypt(&sealed, &self.request.key, subject)
                .map_err(|why| denial::SEALED_CHANNEL_ERROR.because(why))
        };
        let payload = self.message.sealed_payload.take().map(open);
        Ok(payload.transpose()?.map(Zeroizing::new))
    }

    fn after_handler(
        self,
        acceptance: &Acceptance,
        answer: Answer,
        cx: &mut Context,
    ) -> Next<State> {
        match acceptance.reply_body(answer) {
            Ok(body) => {
                cx.journal.set(DeliveryOutcome::Accepted, None);
                keep(&self.request, self.return_path.reply(body), cx)
            }
            Err(denial) => self.deny_and_keep(&denial, Stage::Handler, cx),
        }
    }

    fn deny_and_keep(self, denial: &Denial, stage: Stage, cx: &mut Context) -> Next<State> {
        let reply = self.return_path.deny(denial, Some(stage), &mut cx.journal);
        keep(&self.request, reply, cx)
    }
}

/// Asks the store to keep a claimed task's reply for resends.
fn keep(request: &Authenticated, reply: Reply, cx: &mut Context) -> Next<State> {
    cx.release();
    let command = store::keep_command(&request.id, &reply, cx.settings.options.store_capacity);
    Next::Ask(State::KeepingReply(reply), Step::store(command))
}
