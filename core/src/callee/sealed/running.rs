//! The second half of a sealed delivery: a handler runs, and its output leaves for as long as the
//! caller's chain holds.

use super::handler::{Handler, ToSend};
use super::reply::{Outgoing, ReplyWriter};
use super::watch::Watch;
use super::{Awaiting, Next};
use crate::callee::context::Context;
use crate::callee::{Answer, DeliveryOutcome, Step};
use crate::outcome::Stage;

/// A task whose handler has started, so that every denial now has the stage `handler`.
pub(super) struct Running {
    pub(super) reply: ReplyWriter,
    pub(super) handler: Handler,
    pub(super) watch: Watch,
    /// Output that is not all written yet.
    pub(super) record: Option<Outgoing>,
}

impl Context {
    /// Judges the chain if that is due, and goes on.
    pub(super) fn resume(&mut self, run: Box<Running>) -> Next {
        let can_stop = run.record.as_ref().is_none_or(Outgoing::can_be_left);
        if !can_stop || run.watch.time_left(&self.settings).is_some() {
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
            Err(denial) => {
                let ending = self.ending_in(run.reply, &denial, Some(Stage::Handler));
                self.write_ending(ending, false)
            }
        }
    }

    fn write_or_poll(&self, mut run: Box<Running>) -> Next {
        let Some(mut record) = run.record.take() else {
            let time = run.watch.start_poll(&self.settings);
            return (Awaiting::Handler(run), Step::Poll(time));
        };
        let bytes = run.reply.write_some(&mut record);
        run.record = (!record.is_written()).then_some(record);
        run.watch.wrote();
        (Awaiting::Writing(run), self.write_step(bytes))
    }

    pub(super) fn take_result(&mut self, mut run: Box<Running>, answer: Answer) -> Next {
        run.record = match answer {
            Answer::Quiet => run.watch.was_quiet().then(Outgoing::padding),
            answer => match run.handler.take(answer) {
                Ok(ToSend::Record(record)) => record,
                Ok(ToSend::Acceptance(last, body)) => {
                    self.journal.set(DeliveryOutcome::Accepted, None);
                    return self.write_last(run.reply.finish(last, &body));
                }
                Err(denial) => {
                    let ending = self.ending_in(run.reply, &denial, Some(Stage::Handler));
                    return self.write_last(ending);
                }
            },
        };
        self.resume(run)
    }
}
