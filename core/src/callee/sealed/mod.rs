//! A sealed task, from the first byte of its request to the last of its reply.
//!
//! The states say how far a task got, and so which stage its denial may name. Nothing after the
//! proof is read until the store has granted the claim. Otherwise a damaged copy of a task that
//! ran could be denied at `admission`, which promises that it never started.

mod authentication;
mod handler;
mod intake;
mod job;
mod notary;
mod opening;
pub(crate) mod options;
mod reply;
mod running;
mod upload;
mod watch;

pub use options::{SealedCalls, SealedOptions};

use self::handler::Handler;
use self::job::Job;
use self::opening::{Arriving, RequestReader, Start, Unlocked};
use self::reply::{KEEP_ALIVE, Outgoing, ReplyWriter};
use self::running::Running;
use self::upload::Upload;
use self::watch::Watch;
use super::admission::{Admission, Admitted};
use super::body::{Body, Stop};
use super::claim::ClaimResult;
use super::context::Context;
use super::denial::Denial;
use super::gate::{Gate, Passage};
use super::gateway::View;
use super::{Answer, DeliveryOutcome, HttpResponse, Step, step};
use crate::outcome::Stage;
use crate::sealed::cipher::REPLY_NONCE_BYTES;
use crate::sealed::{CONTENT_TYPE, OUTER_STATUS};

/// They keep proxies from caching, rewriting or holding back the reply.
const REPLY_HEADERS: [(&str, &str); 5] = [
    ("content-type", CONTENT_TYPE),
    ("cache-control", "no-store, no-transform"),
    ("x-accel-buffering", "no"),
    ("incremental", "?1"),
    ("x-content-type-options", "nosniff"),
];

/// What the delivery is waiting for.
pub(super) struct State(Awaiting);

enum Awaiting {
    /// Bytes, up to the end of the first chunk.
    Start(Box<Arriving>),
    /// The store's periods, for a request that no prekey at hand has opened.
    Periods(Start),
    /// Bytes, up to the proof.
    Head(Box<Unlocked>),
    Claim(Box<Job>, RequestReader),
    Admission(Box<Job>, RequestReader, Admission),
    /// Bytes, up to the body's end.
    Upload(Box<Job>, Admitted, Box<Upload>),
    /// Evidence for the signer, which this worker has not had occasion to get.
    SignerEvidence(Box<Job>, Admitted),
    /// The host's word on what else this HTTP request needs. These views of it come next.
    Screening(Box<Job>, Admitted, std::vec::IntoIter<View>),
    /// Bytes to discard, before this reply goes out.
    Drain(Nonce, Ending),
    /// The sending of the reply's headers, before the rest of it.
    HeadersOfEnding(Ending),
    /// The sending of the reply's headers, before this task goes to the gate.
    HeadersOfTask(Box<Job>, Admitted),
    /// The end of a pause, or of the padding that follows a long one.
    Gate {
        job: Box<Job>,
        admitted: Admitted,
        gate: Gate,
        owes_padding: bool,
    },
    Handler(Box<Running>),
    Writing(Box<Running>),
    /// The host's latest revocations, before more output leaves.
    Revocations(Box<Running>),
    /// The last write. A reply that ends because the chain no longer holds leaves its handler running.
    LastWrite {
        is_work_over: bool,
    },
    Over,
}

type Nonce = [u8; REPLY_NONCE_BYTES];

/// The last bytes of a reply. Every verdict fits. One that did not would cut the reply off, which
/// is `lost`.
type Ending = Option<Vec<u8>>;

/// A step, and what awaits its answer.
type Next = (Awaiting, Step);

const ABORT: Next = (Awaiting::Over, Step::Abort);

impl State {
    pub(super) fn start(cx: &mut Context) -> step::Next<Self> {
        cx.body = Body::new(cx.settings.options.sealed.upload_timeout, &cx.settings);
        Self::ask(cx.read_start(Box::new(Arriving::new())))
    }

    pub(super) fn advance(self, answer: Answer, cx: &mut Context) -> step::Next<Self> {
        Self::ask(cx.transition(self.0, answer))
    }

    pub(super) fn is_reading_from_stranger(&self) -> bool {
        matches!(self.0, Awaiting::Start(_) | Awaiting::Head(_))
    }

    fn ask((awaiting, step): Next) -> step::Next<Self> {
        step::Next::Ask(Self(awaiting), step)
    }
}

impl Context {
    fn transition(&mut self, awaiting: Awaiting, answer: Answer) -> Next {
        use Answer::{CallerLeft, Done};
        match (awaiting, answer) {
            (Awaiting::Start(arriving), answer) => {
                self.body.deliver(answer);
                self.read_start(arriving)
            }
            (Awaiting::Periods(start), answer) => self.after_periods(&start, answer),
            (Awaiting::Head(request), answer) => {
                self.body.deliver(answer);
                self.read_head(request)
            }
            (Awaiting::Claim(job, records), answer) => {
                let result = ClaimResult::read(answer, &job.request);
                self.after_claim(job, records, result)
            }
            (Awaiting::Admission(job, records, admission), answer) => {
                let decision = admission.advance(answer, &job.request, &self.settings);
                self.follow(job, records, decision)
            }
            (Awaiting::Upload(job, admitted, upload), answer) => {
                self.body.deliver(answer);
                self.upload(job, admitted, upload)
            }
            (Awaiting::SignerEvidence(job, admitted), answer) => {
                // Without it, only the agent's own copy of the receipt lacks the evidence.
                if let Answer::Evidence(evidence) = answer {
                    (self.settings.shared.signer_offers).insert(
                        &job.request.key,
                        evidence,
                        &self.settings,
                    );
                }
                self.prepare(job, admitted)
            }
            (Awaiting::Screening(job, admitted, views), answer) => {
                match admitted.require_screened(answer) {
                    Ok(()) => self.screen(job, admitted, views),
                    Err(denial) => self.deny(job.reply, &denial, Some(Stage::Admission)),
                }
            }
            (Awaiting::Drain(nonce, ending), answer) => {
                self.body.deliver(answer);
                self.drain(nonce, ending)
            }
            (Awaiting::HeadersOfEnding(ending), Done) => self.write_last(ending),
            (Awaiting::HeadersOfTask(job, admitted), Done) => {
                let passage = Gate::enter(&job.request, &self.settings);
                self.pass(job, admitted, passage)
            }
            (Awaiting::HeadersOfTask(..), _) => {
                (self.journal).deny(&super::gate::caller_left(), Some(Stage::Admission));
                ABORT
            }
            (
                Awaiting::Gate {
                    mut job,
                    admitted,
                    gate,
                    owes_padding,
                },
                answer,
            ) => {
                let is_done = matches!(answer, Done);
                if is_done && owes_padding && gate.is_waiting() {
                    let padding = job.reply.write_some(&mut Outgoing::padding());
                    let state = Awaiting::Gate {
                        job,
                        admitted,
                        gate,
                        owes_padding: false,
                    };
                    return (state, self.write_step(padding));
                }
                let passage = gate.advance(is_done, &job.request, &self.settings);
                self.pass(job, admitted, passage)
            }
            (Awaiting::Writing(run), Done) => self.resume(run),
            (Awaiting::Handler(_) | Awaiting::Revocations(_), CallerLeft) => ABORT,
            (Awaiting::Handler(run), answer) => self.take_result(run, answer),
            (Awaiting::Revocations(run), answer) => self.judge(run, matches!(answer, Done)),
            (Awaiting::LastWrite { is_work_over }, Done) => {
                // An HTTP app may work on after its response.
                if is_work_over && self.settings.options.gateway.is_none() {
                    self.release();
                }
                (Awaiting::Over, Step::Finish)
            }
            // A write failed, which means that the caller left.
            (Awaiting::LastWrite { .. }, _) => {
                if self.journal.record.outcome == DeliveryOutcome::Accepted {
                    (self.journal).set(DeliveryOutcome::Lost, Some(Stage::Handler));
                }
                ABORT
            }
            (Awaiting::HeadersOfEnding(_) | Awaiting::Writing(_) | Awaiting::Over, _) => ABORT,
        }
    }

    /// The headers go out at once, so that a task that waits for its turn can send padding.
    fn begin_task(&mut self, job: Box<Job>, admitted: Admitted) -> Next {
        let step = self.begin_reply(job.reply.nonce);
        (Awaiting::HeadersOfTask(job, admitted), step)
    }

    fn pass(&mut self, mut job: Box<Job>, admitted: Admitted, passage: Passage) -> Next {
        match passage {
            Passage::Paused(gate, mut step) => {
                if let Step::Wait(_, time) = &mut step {
                    *time = KEEP_ALIVE.min(*time);
                }
                let state = Awaiting::Gate {
                    job,
                    admitted,
                    gate,
                    owes_padding: true,
                };
                (state, step)
            }
            Passage::Open { turn, checked_at } => {
                self.turn = turn;
                self.journal.start();
                let task = job.start(admitted, checked_at, &self.settings);
                let mut run = Box::new(Running {
                    reply: job.reply,
                    handler: Handler::new(&task, job.separation),
                    watch: Watch::new(job.request.intent.chain, &self.settings),
                    record: None,
                });
                let time = run.watch.start_poll(&self.settings);
                (Awaiting::Handler(run), Step::Start(task, Some(time)))
            }
            Passage::Refused(denial) => {
                let ending = self.ending_in(job.reply, &denial, Some(Stage::Admission));
                self.write_last(ending)
            }
        }
    }

    fn ending_in(&mut self, reply: ReplyWriter, denial: &Denial, stage: Option<Stage>) -> Ending {
        self.journal.deny(denial, stage);
        reply.finish([], &denial.reply_body(stage).ok()?, &mut self.journal)
    }

    /// For a denial that comes before the reply's headers.
    fn deny(&mut self, reply: ReplyWriter, denial: &Denial, stage: Option<Stage>) -> Next {
        let nonce = reply.nonce;
        let ending = self.ending_in(reply, denial, stage);
        self.drain(nonce, ending)
    }

    /// Nothing is sent before the request's body has ended: nginx stops forwarding an upload when
    /// it sees the reply's headers, and `fetch` cannot read a reply early.
    fn drain(&mut self, nonce: Nonce, ending: Ending) -> Next {
        match self.body.discard(&self.settings) {
            Stop::NeedMore(time) => {
                return (Awaiting::Drain(nonce, ending), Step::Read(time));
            }
            Stop::Ended => {}
            Stop::Broken | Stop::OverLimit => self.headers.close_connection(),
        }
        (Awaiting::HeadersOfEnding(ending), self.begin_reply(nonce))
    }

    fn begin_reply(&mut self, nonce: Nonce) -> Step {
        let response = HttpResponse {
            status: OUTER_STATUS,
            headers: self.headers.with(&REPLY_HEADERS),
            body: nonce.to_vec(),
        };
        Step::Begin(response, self.settings.options.sealed.write_timeout)
    }

    fn write_last(&self, ending: Ending) -> Next {
        self.write_ending(ending, true)
    }

    fn write_ending(&self, ending: Ending, is_work_over: bool) -> Next {
        match ending {
            Some(bytes) => (Awaiting::LastWrite { is_work_over }, self.write_step(bytes)),
            None => ABORT,
        }
    }

    fn write_step(&self, bytes: Vec<u8>) -> Step {
        Step::Write(bytes, self.settings.options.sealed.write_timeout)
    }
}
