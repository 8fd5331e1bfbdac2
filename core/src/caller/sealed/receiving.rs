//! A sealed call from the reply's headers on: when to read, when to hand output over, and how the
//! call ends.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::reply::{self, Allowance, Arrival, Output, ReplyReader};
use super::request::Expectation;
use super::task::Release;
use crate::caller::http::{EVENT_STREAM, is_media_type};
use crate::caller::{Answer, Completion, SealedAccepted, Step};
use crate::clock::{Deadline, Lapse};
use crate::failure::{LostReply, Reason, UnauthenticatedReply};
use crate::fault::Fault;
use crate::outcome::{Authentication, CallError};
use crate::response::Judgement;
use crate::sealed::chunks::BadChunk;
use crate::sealed::records::Flaw;
use crate::sealed::{CONTENT_TYPE, InnerResponse, OUTER_STATUS};

/// No end in practice, and still a time that every host can count in nanoseconds.
const EVENT_STREAM_LIFETIME: Duration = Duration::from_hours(100 * 365 * 24);

pub(in crate::caller) struct Receiving {
    phase: Phase,
    authentication: Authentication,
    release: Release,
    output: Output,
    has_default_timeout: bool,
    idle_timeout: Duration,
    /// What is left of that for the next chunk. It runs only while the host reads.
    idle_left: Duration,
    /// Present while the host reads.
    read_deadline: Option<Deadline>,
}

enum Phase {
    Reading(Box<ReplyReader>),
    /// The verdict counts, unless more bytes follow.
    Judged(Judgement),
    /// Nothing more is read. A stream still hands over the output that came before.
    Over(Result<Judgement, CallError>),
}

/// The next step, and the state that awaits its answer unless the call is over.
pub(in crate::caller) type Transition = Result<(Option<Receiving>, Step), CallError>;

impl Receiving {
    /// Takes the answer to the POST.
    pub(in crate::caller) fn start(
        answer: Answer,
        expectation: Expectation,
        deadline: &mut Deadline,
    ) -> Transition {
        deadline.check().map_err(LostReply::from)?;
        let receiving = match answer {
            Answer::Head {
                status,
                content_type,
                ..
            } => Self::new(status, content_type.as_deref(), expectation)?,
            // A whole reply has no content type, so its chunks' tags alone decide.
            Answer::Reply { status, body } => {
                let mut receiving = Self::new(status, Some(CONTENT_TYPE), expectation)?;
                receiving.take_bytes(&body, deadline);
                receiving.stop_reading(Fault::Other.lost());
                receiving
            }
            _ => return Err(Fault::Other.lost().into()),
        };
        receiving.next_step(deadline)
    }

    fn new(
        status: u16,
        content_type: Option<&str>,
        expectation: Expectation,
    ) -> Result<Self, UnauthenticatedReply> {
        check_headers(status, content_type).map_err(|refusal| refusal.with_status(status))?;
        let limits = expectation.limits;
        let allowance = match limits.release {
            Release::AtTheEnd => Allowance::InAll(limits.max_output_bytes),
            Release::AsItComes => Allowance::EachItem(limits.max_output_bytes),
        };
        Ok(Self {
            authentication: expectation.authentication.clone(),
            phase: Phase::Reading(Box::new(ReplyReader::new(expectation, allowance))),
            release: limits.release,
            output: Output::default(),
            has_default_timeout: limits.has_default_timeout,
            idle_timeout: limits.idle_timeout,
            idle_left: limits.idle_timeout,
            read_deadline: None,
        })
    }

    /// The time that the host has for its read, if it is reading.
    pub(in crate::caller) fn remaining(&mut self) -> Option<Duration> {
        Some(self.read_deadline.as_mut()?.check().unwrap_or_default())
    }

    pub(in crate::caller) fn advance(
        mut self,
        answer: Answer,
        deadline: &mut Deadline,
    ) -> Transition {
        let in_time =
            (self.read_deadline.take()).map(|mut idle| deadline.check().and(idle.check()));
        match (in_time, answer) {
            (None, Answer::Taken) => {}
            // Only a failed read can leave a verdict standing. After any other step, the
            // application may not have had all of the output.
            (in_time, Answer::Interrupted(interruption)) => match (in_time, interruption.fault()) {
                (None, fault) | (_, fault @ Fault::Cancelled) => return Err(fault.lost().into()),
                (Some(Err(lapse)), Fault::Timeout) => self.stop_reading(lapse.into()),
                (Some(_), fault) => self.stop_reading(fault.lost()),
            },
            (Some(Err(lapse)), Answer::Bytes(_) | Answer::End) => self.stop_reading(lapse.into()),
            (Some(Ok(idle_left)), Answer::Bytes(bytes)) => {
                self.idle_left = idle_left;
                self.take_bytes(&bytes, deadline);
            }
            (Some(Ok(_)), Answer::End) => self.stop_reading(Fault::Other.lost()),
            _ => return Err(Fault::Other.lost().into()),
        }
        self.next_step(deadline)
    }

    fn next_step(mut self, deadline: &mut Deadline) -> Transition {
        if self.release == Release::AsItComes {
            if let Some(response) = self.output.response.take() {
                if self.has_default_timeout && is_event_stream(&response) {
                    // The idle timeout ends a dead stream, and the callee one whose credential lapses.
                    deadline.lifetime = EVENT_STREAM_LIFETIME;
                }
                let step = Step::Response(response, self.authentication.clone());
                return Ok((Some(self), step));
            }
            if !self.output.items.is_empty() {
                let items = mem::take(&mut self.output.items);
                return Ok((Some(self), Step::Items(items)));
            }
        }
        if let Phase::Over(end) = self.phase {
            let accepted = SealedAccepted {
                accepted: end?.map_err(CallError::Denied)?,
                response: self.output.response,
                items: self.output.items,
                receipt: self.output.receipt,
            };
            return Ok((None, Step::Done(Completion::Sealed(accepted))));
        }
        let clock = Arc::clone(&deadline.clock);
        match (deadline.check()).and_then(|_| Deadline::from_now(self.idle_left, clock)) {
            Ok(read_deadline) => {
                self.read_deadline = Some(read_deadline);
                Ok((Some(self), Step::Read))
            }
            Err(lapse) => {
                self.stop_reading(lapse.into());
                self.next_step(deadline)
            }
        }
    }

    fn take_bytes(&mut self, mut bytes: &[u8], deadline: &mut Deadline) {
        if let Phase::Reading(reader) = &mut self.phase {
            match reader.read(&mut bytes, &mut self.output) {
                Ok(Arrival::NoWholeChunk) => {}
                Ok(Arrival::Chunks) => self.idle_left = self.idle_timeout,
                Ok(Arrival::Verdict(judgement)) => self.take_verdict(judgement, deadline.check()),
                Err(refusal) => self.refuse(refusal),
            }
        }
        if matches!(self.phase, Phase::Judged(_)) && !bytes.is_empty() {
            self.refuse(reply::refusal(Flaw::Chunk(BadChunk::BytesAfterFinal)));
        }
    }

    fn take_verdict(&mut self, judgement: Judgement, in_time: Result<Duration, Lapse>) {
        self.idle_left = self.idle_timeout;
        match in_time {
            Ok(_) => self.phase = Phase::Judged(judgement),
            Err(lapse) => self.stop_reading(lapse.into()),
        }
    }

    fn refuse(&mut self, refusal: UnauthenticatedReply) {
        self.phase = Phase::Over(Err(refusal.with_status(OUTER_STATUS).into()));
    }

    /// The body has ended, broken or stalled. That is `lost`, unless the verdict counts already.
    fn stop_reading(&mut self, lost: LostReply) {
        self.phase = match mem::replace(&mut self.phase, Phase::Over(Err(lost.into()))) {
            Phase::Reading(_) => return,
            Phase::Judged(judgement) => Phase::Over(Ok(judgement)),
            over @ Phase::Over(_) => over,
        };
    }
}

fn check_headers(status: u16, content_type: Option<&str>) -> Result<(), UnauthenticatedReply> {
    if status != OUTER_STATUS {
        let cause = "the reply's HTTP status is not 200, which every sealed reply has";
        return Err(UnauthenticatedReply::new(Reason::BadStatus, cause));
    }
    if !content_type.is_some_and(|header| is_media_type(header, CONTENT_TYPE)) {
        let cause = "the reply's content type is not that of a sealed reply";
        return Err(UnauthenticatedReply::new(Reason::UnknownProfile, cause));
    }
    Ok(())
}

fn is_event_stream(response: &InnerResponse) -> bool {
    response.status < 300
        && (response.values("content-type")).any(|header| is_media_type(&header, EVENT_STREAM))
}
