//! The second half of a sealed delivery: a handler runs, and its output leaves for as long as the
//! caller's chain holds.

use super::handler::{Handler, ToSend};
use super::reply::{Outgoing, ReplyWriter};
use super::watch::Watch;
use super::{ABORT, Awaiting, Next};
use crate::callee::context::Context;
use crate::callee::denial::{self, Denial};
use crate::callee::{Answer, DeliveryOutcome, Step};
use crate::outcome::Stage;

/// A task whose handler has started, so that a denial now has the stage `handler`.
pub(super) struct Running {
    pub(super) reply: ReplyWriter,
    pub(super) handler: Handler,
    pub(super) watch: Watch,
    /// Output that is not all written yet.
    pub(super) record: Option<Outgoing>,
}

impl Running {
    fn take(&mut self, answer: Answer) -> Result<ToSend, Denial> {
        let result = self.handler.take(answer);
        match &result {
            Ok(ToSend::Record(_)) => {}
            Ok(ToSend::Acceptance(_, body)) => self.reply.check_room(body)?,
            Err(denial) => {
                if let Ok(body) = denial.reply_body(Some(Stage::Handler)) {
                    self.reply.check_room(&body)?;
                }
            }
        }
        result
    }
}

impl Context {
    /// Judges the chain if that is due, and goes on.
    pub(super) fn resume(&mut self, run: Box<Running>) -> Next {
        if run.watch.time_left(&self.settings).is_some() {
            self.write_or_poll(run)
        } else if self.settings.options.ask_for_revocations {
            (Awaiting::Revocations(run), Step::REFRESH_REVOCATIONS)
        } else {
            self.judge(run, true)
        }
    }

    pub(super) fn judge(&mut self, mut run: Box<Running>, has_news: bool) -> Next {
        match run.watch.judge(has_news, &self.settings) {
            Ok(()) => self.write_or_poll(run),
            Err(denial) if run.record.as_ref().is_none_or(Outgoing::can_be_left) => {
                let ending = self.ending_in(run.reply, &denial, Some(Stage::Handler));
                self.write_ending(ending, false)
            }
            // A slow reader could make the rest of a long item last for hours.
            Err(denial) => {
                self.journal.deny(&denial, Some(Stage::Handler));
                ABORT
            }
        }
    }

    fn write_or_poll(&mut self, mut run: Box<Running>) -> Next {
        let Some(mut record) = run.record.take() else {
            let time = run.watch.start_poll(&self.settings);
            return (Awaiting::Handler(run), Step::Poll(time));
        };
        let bytes = run.reply.write_some(&mut record);
        run.record = (!record.is_written()).then_some(record);
        run.watch.wrote();
        self.journal.record.http_status = run.reply.http_status;
        (Awaiting::Writing(run), self.write_step(bytes))
    }

    pub(super) fn take_result(&mut self, mut run: Box<Running>, answer: Answer) -> Next {
        run.record = match answer {
            Answer::Quiet => run.watch.was_quiet().then(Outgoing::padding),
            Answer::AppUnreachable if run.handler.owes_response() => {
                return self.take_back(run.reply);
            }
            answer => match run.take(answer) {
                Ok(ToSend::Record(record)) => record,
                Ok(ToSend::Acceptance(last, body)) => {
                    self.journal.set(DeliveryOutcome::Accepted, None);
                    let ending = run.reply.finish(last, &body, &mut self.journal);
                    return self.write_last(ending);
                }
                Err(denial) => {
                    let ending = self.ending_in(run.reply, &denial, Some(Stage::Handler));
                    return self.write_last(ending);
                }
            },
        };
        self.resume(run)
    }

    /// The task is claimed and reached nothing, so no copy of it has run or will.
    fn take_back(&mut self, mut reply: ReplyWriter) -> Next {
        reply.notary = None;
        let denial =
            denial::UPSTREAM_FAILED.because("the server behind this agent cannot be reached");
        let ending = self.ending_in(reply, &denial, Some(Stage::Admission));
        self.write_last(ending)
    }
}
