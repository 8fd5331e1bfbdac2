//! A sealed task, from the first byte of its request to the last of its reply.
//!
//! The states say how far a task got, and so which stage its denial may name. Nothing after the
//! proof is read until the store has granted the claim. Otherwise a damaged copy of a task that
//! ran could be denied at `admission`, which promises that it never started.

mod authentication;
mod body;
mod handler;
mod intake;
mod opening;
mod options;
mod reply;
mod running;
mod upload;
mod watch;

use std::mem;
use std::sync::Arc;

use zeroize::Zeroizing;

pub use options::{SealedCalls, SealedOptions};

use self::authentication::Terms;
use self::body::{Body, Stop};
use self::handler::Handler;
use self::opening::{Opening, RequestReader};
use self::reply::{KEEP_ALIVE, Outgoing, ReplyWriter};
use self::running::Running;
use self::upload::Upload;
use self::watch::Watch;
use super::admission::{Admission, Admitted};
use super::authenticated::Authenticated;
use super::budget::Reservation;
use super::claim::ClaimResult;
use super::denial::Denial;
use super::gate::{Gate, Passage, Pause};
use super::gateway::Separation;
use super::http::ResponseHeaders;
use super::journal::Journal;
use super::queue::Place;
use super::{DeliveryOutcome, HttpResponse, RequestHead, Settings, StreamingAnswer, StreamingStep};
use crate::outcome::Stage;
use crate::process::Process;
use crate::sealed::cipher::REPLY_NONCE_BYTES;
use crate::sealed::{CONTENT_TYPE, InnerRequest, OUTER_STATUS};

/// They keep proxies from caching, rewriting or holding back the reply.
const REPLY_HEADERS: [(&str, &str); 5] = [
    ("content-type", CONTENT_TYPE),
    ("cache-control", "no-store, no-transform"),
    ("x-accel-buffering", "no"),
    ("incremental", "?1"),
    ("x-content-type-options", "nosniff"),
];

pub(super) struct SealedDelivery {
    pub(super) settings: Arc<Settings>,
    pub(super) journal: Journal,
    headers: ResponseHeaders,
    body: Body,
    // A handler may outlive its caller, so only the handler's end, or dropping the delivery, gives
    // these two back.
    room: Option<Reservation>,
    turn: Option<Place>,
    /// Whether the reply ended because the chain no longer holds.
    is_handler_left_running: bool,
    process: Process,
    state: State,
}

/// What the delivery is waiting for.
enum State {
    /// Bytes, up to the proof.
    Opening(Box<Opening>),
    Claim(Box<Job>, RequestReader),
    Admission(Box<Job>, RequestReader, Admission),
    /// Bytes, up to the body's end.
    Upload(Box<Job>, Admitted, Box<Upload>),
    /// The host's word on what else this HTTP request needs. These spellings of it come next.
    Screening(Box<Job>, Admitted, std::vec::IntoIter<InnerRequest>),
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
    /// The handler's start.
    Starting(Box<Running>),
    Handler(Box<Running>),
    Writing(Box<Running>),
    /// The host's latest revocations, before more output leaves.
    Revocations(Box<Running>),
    LastWrite,
    Over,
}

/// A task whose sender is known.
struct Job {
    request: Authenticated,
    terms: Terms,
    /// Absent until the upload has ended.
    payload: Option<Zeroizing<Vec<u8>>>,
    reply: ReplyWriter,
    separation: Separation,
}

type Nonce = [u8; REPLY_NONCE_BYTES];

/// The last bytes of a reply. Every verdict fits. One that did not would cut the reply off, which
/// is `lost`.
type Ending = Option<Vec<u8>>;

/// A step, and the state that awaits its answer.
type Next = (State, StreamingStep);

const ABORT: Next = (State::Over, StreamingStep::Abort);

impl SealedDelivery {
    pub(super) fn start(settings: Arc<Settings>, head: &RequestHead<'_>) -> (Self, StreamingStep) {
        let mut delivery = Self {
            journal: Journal::new(&settings),
            headers: head.response_headers(&settings.options),
            body: Body::new(&settings),
            room: None,
            turn: None,
            is_handler_left_running: false,
            process: Process::current(),
            state: State::Over,
            settings,
        };
        let step;
        (delivery.state, step) = delivery.open(Box::default());
        (delivery, step)
    }

    pub(super) fn advance(&mut self, answer: StreamingAnswer<'_>) -> StreamingStep {
        // A forked child would run the task again, or seal other bytes under its parent's nonces.
        if !self.process.is_current() {
            return StreamingStep::Abort;
        }
        let state = mem::replace(&mut self.state, State::Over);
        let step;
        (self.state, step) = self.transition(state, answer);
        match &step {
            StreamingStep::Common(common) => match self.settings.run_in_memory(common) {
                Some(answer) => self.advance(answer.into()),
                None => step,
            },
            // An HTTP app may work on after its response.
            StreamingStep::Finish
                if self.settings.options.gateway.is_none() && !self.is_handler_left_running =>
            {
                (self.room, self.turn) = (None, None);
                step
            }
            _ => step,
        }
    }

    pub(super) fn end_turn(&mut self) {
        self.turn = None;
    }

    fn transition(&mut self, state: State, answer: StreamingAnswer<'_>) -> Next {
        use StreamingAnswer::{CallerLeft, Done};
        match (state, answer) {
            (State::Opening(opening), answer) => {
                self.body.deliver(answer);
                self.open(opening)
            }
            (State::Claim(job, records), answer) => {
                let result = ClaimResult::read(answer.into_common(), &job.request);
                self.after_claim(job, records, result)
            }
            (State::Admission(job, records, admission), answer) => {
                let decision =
                    admission.advance(answer.into_common(), &job.request, &self.settings);
                self.follow(job, records, decision)
            }
            (State::Upload(job, admitted, upload), answer) => {
                self.body.deliver(answer);
                self.upload(job, admitted, upload)
            }
            (State::Screening(job, admitted, spellings), answer) => {
                match admitted.require_further(answer.into_common()) {
                    Ok(()) => self.screen(job, admitted, spellings),
                    Err(denial) => self.deny(job.reply, &denial, Some(Stage::Admission)),
                }
            }
            (State::Drain(nonce, ending), answer) => {
                self.body.deliver(answer);
                self.drain(nonce, ending)
            }
            (State::HeadersOfEnding(ending), Done) => self.write_last(ending),
            (State::HeadersOfTask(job, admitted), Done) => {
                let passage = Gate::enter(&job.request, &self.settings);
                self.pass(job, admitted, passage)
            }
            (State::HeadersOfTask(..), _) => {
                (self.journal).deny(&super::gate::caller_left(), Some(Stage::Admission));
                ABORT
            }
            (
                State::Gate {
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
                    let state = State::Gate {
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
            (State::Starting(run) | State::Writing(run), Done) => self.resume(run),
            (State::Starting(_) | State::Handler(_) | State::Revocations(_), CallerLeft) => ABORT,
            // A handler that fails to start has failed like any other.
            (State::Starting(run) | State::Handler(run), answer) => self.take_result(run, answer),
            (State::Revocations(run), answer) => self.judge(run, matches!(answer, Done)),
            (State::LastWrite, Done) => (State::Over, StreamingStep::Finish),
            // A write failed, which means that the caller left.
            (State::LastWrite, _) => {
                if self.journal.record.outcome == DeliveryOutcome::Accepted {
                    (self.journal).set(DeliveryOutcome::Lost, Some(Stage::Handler));
                }
                ABORT
            }
            (State::HeadersOfEnding(_) | State::Writing(_) | State::Over, _) => ABORT,
        }
    }

    /// The headers go out at once, so that a task that waits for its turn can send padding.
    fn begin_task(&mut self, job: Box<Job>, admitted: Admitted) -> Next {
        let step = self.begin_reply(job.reply.nonce);
        (State::HeadersOfTask(job, admitted), step)
    }

    fn pass(&mut self, job: Box<Job>, admitted: Admitted, passage: Passage) -> Next {
        match passage {
            Passage::Paused(gate, mut pause) => {
                if let Pause::Wait(_, time) = &mut pause {
                    *time = KEEP_ALIVE.min(*time);
                }
                let state = State::Gate {
                    job,
                    admitted,
                    gate,
                    owes_padding: true,
                };
                (state, pause.into())
            }
            Passage::Open(turn) => {
                self.turn = turn;
                self.journal.start();
                let task = admitted.into_sealed_task(job.payload, job.terms.http);
                let run = Box::new(Running {
                    reply: job.reply,
                    handler: Handler::new(&task, job.separation),
                    watch: Watch::new(job.request.intent.chain, &self.settings),
                    record: None,
                });
                (State::Starting(run), StreamingStep::Start(task))
            }
            Passage::Refused(denial) => {
                let ending = self.ending_in(job.reply, &denial, Some(Stage::Admission));
                self.write_last(ending)
            }
        }
    }

    fn ending_in(&mut self, reply: ReplyWriter, denial: &Denial, stage: Option<Stage>) -> Ending {
        self.journal.deny(denial, stage);
        reply.finish([], &denial.reply_body(stage).ok()?)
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
                return (State::Drain(nonce, ending), StreamingStep::Read(time));
            }
            Stop::Ended => {}
            Stop::Broken | Stop::OverLimit => self.headers.close_connection(),
        }
        (State::HeadersOfEnding(ending), self.begin_reply(nonce))
    }

    fn begin_reply(&mut self, nonce: Nonce) -> StreamingStep {
        let response = HttpResponse {
            status: OUTER_STATUS,
            headers: self.headers.with(&REPLY_HEADERS),
            body: nonce.to_vec(),
        };
        StreamingStep::Begin(response, self.settings.options.sealed.write_timeout)
    }

    fn write_last(&self, ending: Ending) -> Next {
        match ending {
            Some(bytes) => (State::LastWrite, self.write_step(bytes)),
            None => ABORT,
        }
    }

    fn write_step(&self, bytes: Vec<u8>) -> StreamingStep {
        StreamingStep::Write(bytes, self.settings.options.sealed.write_timeout)
    }
}
