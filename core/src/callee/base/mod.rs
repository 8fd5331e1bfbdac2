//! A task in the base profile, or on the legacy endpoint: one JSON message, and one whole reply.
//!
//! The states say how far a task got, and so which stage its denial may name. `admission` promises
//! that no copy ever runs, so it is said only between the store's grant and the handler.

mod message;
mod proofs;
mod submission;

use std::time::Duration;

use zeroize::Zeroizing;

use self::message::Message;
use self::submission::{ReturnPath, Submission};
use super::admission::{Admission, Admitted, Decision};
use super::authenticated::Authenticated;
use super::claim::{self, ClaimResult};
use super::denial::{self, Denial};
use super::http::TaskRoute;
use super::step::Next;
use super::task::Acceptance;
use super::{Answer, Settings, Step, store};
use crate::outcome::Stage;
use crate::payload;
use crate::response::Reply;

/// A resent request polls for the first reply. Its pauses double from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// What the exchange is waiting for.
pub(super) enum Exchange {
    Body(TaskRoute),
    Claim(Box<Job>),
    /// The same bytes came first and are still running. The duration is this copy's wait so far.
    Pause(Box<Job>, Duration),
    /// The store's word on whether those bytes have a reply by now.
    FirstReply(Box<Job>, Duration),
    Admission(Box<Job>, Admission),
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

impl Exchange {
    pub(super) fn start(route: TaskRoute, settings: &Settings) -> Next<Self> {
        let step = Step::ReadBody(settings.options.read_timeout);
        Next::Ask(Self::Body(route), step)
    }

    pub(super) fn advance(self, answer: Answer<'_>, settings: &Settings) -> Next<Self> {
        match (self, answer) {
            (Self::Body(route), Answer::Body(body)) => open_and_claim(route, body, settings),
            (Self::Body(_), _) => {
                Next::Refuse(denial::BAD_REQUEST.because("the body did not arrive whole in time"))
            }
            (Self::Claim(job), answer) => job.after_claim(ClaimResult::read(answer), settings),
            (Self::Pause(job, waited), _) => {
                let step = job.claim_step(settings);
                Next::Ask(Self::FirstReply(job, waited), step)
            }
            (Self::FirstReply(job, waited), answer) => {
                job.answer_as_copy(ClaimResult::read(answer), waited, settings)
            }
            (Self::Admission(job, admission), answer) => {
                let decision = admission.advance(answer, &job.request, settings);
                job.follow(decision, settings)
            }
            (Self::Handler(job, acceptance), answer) => {
                job.after_handler(&acceptance, answer, settings)
            }
            // The task has run, so its reply goes out whether or not the store kept it.
            (Self::KeepingReply(reply), _) => Next::Respond(reply),
        }
    }
}

/// Opens the envelope, verifies the chain and the holder proof, and claims the request.
fn open_and_claim(route: TaskRoute, body: &[u8], settings: &Settings) -> Next<Exchange> {
    let keys = settings.keyring.serving();
    let Submission {
        message: text,
        keys,
        return_path,
    } = match Submission::read(route, body, &keys) {
        Ok(submission) => submission,
        Err(denial) => return Next::Respond(denial.unsigned()),
    };
    let Some(now) = settings.options.clock.now() else {
        return Next::Respond(return_path.deny(&denial::clock_failed(), None));
    };
    let verified = message::read(&text).and_then(|(intent, message)| {
        let request = proofs::authenticate(intent, &message, keys, settings, now.unix)?;
        Ok((request, message))
    });
    match verified {
        Ok((request, message)) => {
            let job = Box::new(Job {
                request,
                message,
                text,
                return_path,
            });
            let step = job.claim_step(settings);
            Next::Ask(Exchange::Claim(job), step)
        }
        Err(denial) => Next::Respond(return_path.deny(&denial, Some(Stage::Authentication))),
    }
}

impl Job {
    fn claim_step(&self, settings: &Settings) -> Step {
        claim::step(&self.request, self.return_path.fingerprint(), settings)
    }

    fn after_claim(self: Box<Self>, result: ClaimResult, settings: &Settings) -> Next<Exchange> {
        match result {
            #[cfg(feature = "sealed")]
            ClaimResult::Granted(_)
                if settings.options.sealed.calls == super::SealedCalls::Require =>
            {
                let denial =
                    denial::SEALED_CALL_REQUIRED.because("this agent takes sealed calls alone");
                self.deny_and_keep(&denial, Stage::Admission, settings)
            }
            ClaimResult::Granted(grant) => {
                let offer = proofs::possessed_offer(&self.request, &self.message, settings);
                let decision = Admission::start(grant, &self.request, offer, settings);
                self.follow(decision, settings)
            }
            ClaimResult::Refused(denial, stage) => {
                Next::Respond(self.return_path.deny(&denial, stage))
            }
            copy @ ClaimResult::Copy(_) => self.answer_as_copy(copy, Duration::ZERO, settings),
        }
    }

    /// A copy came first. Whatever the store says from here on, this delivery runs nothing.
    fn answer_as_copy(
        self: Box<Self>,
        result: ClaimResult,
        waited: Duration,
        settings: &Settings,
    ) -> Next<Exchange> {
        use claim::FirstCopy::{Answered, Running};
        match result {
            ClaimResult::Copy(Answered(reply)) => Next::Respond(reply),
            ClaimResult::Copy(Running) if waited < settings.options.duplicate_wait => {
                let pause = waited.clamp(FIRST_PAUSE, LONGEST_PAUSE);
                Next::Ask(Exchange::Pause(self, waited + pause), Step::Sleep(pause))
            }
            _ => {
                let stage = Some(Stage::Duplicate);
                Next::Respond(self.return_path.deny(&claim::replayed(), stage))
            }
        }
    }

    fn follow(self: Box<Self>, decision: Decision, settings: &Settings) -> Next<Exchange> {
        match decision {
            Decision::Ask(admission, step) => Next::Ask(Exchange::Admission(self, admission), step),
            Decision::Refused(denial) => self.deny_and_keep(&denial, Stage::Admission, settings),
            Decision::Admitted(admitted) => self.start_handler(admitted, settings),
        }
    }

    fn start_handler(
        mut self: Box<Self>,
        admitted: Admitted,
        settings: &Settings,
    ) -> Next<Exchange> {
        let payload = match self.open_payload() {
            Ok(payload) => payload,
            Err(denial) => return self.deny_and_keep(&denial, Stage::Admission, settings),
        };
        let task = admitted.into_task(payload, std::mem::take(&mut self.text));
        Next::Ask(
            Exchange::Handler(self, task.acceptance()),
            Step::Handle(task),
        )
    }

    fn open_payload(&self) -> Result<Option<Zeroizing<Vec<u8>>>, Denial> {
        let open = |sealed| {
            payload::decrypt(sealed, &self.request.key).ok_or_else(|| {
                denial::SEALED_CHANNEL_ERROR.because("the payload was not sealed to this agent")
            })
        };
        let payload = self.message.sealed_payload.as_deref().map(open);
        Ok(payload.transpose()?.map(Zeroizing::new))
    }

    fn after_handler(
        self,
        acceptance: &Acceptance,
        answer: Answer<'_>,
        settings: &Settings,
    ) -> Next<Exchange> {
        match acceptance.reply_body(answer) {
            Ok(body) => keep(&self.request, self.return_path.reply(body), settings),
            Err(denial) => self.deny_and_keep(&denial, Stage::Handler, settings),
        }
    }

    fn deny_and_keep(self, denial: &Denial, stage: Stage, settings: &Settings) -> Next<Exchange> {
        let reply = self.return_path.deny(denial, Some(stage));
        keep(&self.request, reply, settings)
    }
}

/// Asks the store to keep a claimed task's reply for resends.
fn keep(request: &Authenticated, reply: Reply, settings: &Settings) -> Next<Exchange> {
    let command = store::keep_command(&request.id, &reply, settings.options.store_capacity);
    Next::Ask(Exchange::KeepingReply(reply), Step::Store(command))
}
