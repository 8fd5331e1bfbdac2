//! The second half of a sealed delivery: a handler runs, and its output leaves for as long as the
//! caller's chain holds.

use super::handler::{Handler, ToSend};
use super::reply::{Outgoing, ReplyWriter};
use super::watch::Watch;
use super::{Next, SealedDelivery, State};
use crate::callee::denial::Denial;
use crate::callee::gate::Pause;
use crate::callee::{DeliveryOutcome, StreamingAnswer, StreamingStep};
use crate::outcome::Stage;

/// A task whose handler has started, so that every denial now has the stage `handler`.
pub(super) struct Running {
    pub(super) reply: ReplyWriter,
    pub(super) handler: Handler,
    pub(super) watch: Watch,
    /// Output that is not all written yet.
    pub(super) record: Option<Outgoing>,
}

impl SealedDelivery {
    /// Judges the chain if that is due, and goes on.
    pub(super) fn resume(&mut self, run: Box<Running>) -> Next {
        let can_stop = run.record.as_ref().is_none_or(Outgoing::can_be_left);
        if !can_stop || run.watch.time_left(&self.settings).is_some() {
            self.write_or_poll(run)
        } else if self.settings.options.ask_for_revocations {
            (State::Revocations(run), Pause::RefreshRevocations.into())
        } else {
            self.judge(run, true)
        }
    }

    pub(super) fn judge(&mut self, mut run: Box<Running>, has_news: bool) -> Next {
        match run.watch.judge(has_news, &self.settings) {
            Ok(()) => self.write_or_poll(run),
            Err(denial) => {
                self.is_handler_left_running = true;
                self.deny_running(run.reply, &denial)
            }
        }
    }

    fn write_or_poll(&self, mut run: Box<Running>) -> Next {
        let Some(mut record) = run.record.take() else {
            let time = run.watch.start_poll(&self.settings);
            return (State::Handler(run), StreamingStep::Poll(time));
        };
        let bytes = run.reply.write_some(&mut record);
        run.record = (!record.is_written()).then_some(record);
        run.watch.wrote();
        (State::Writing(run), self.write_step(bytes))
    }

    pub(super) fn take_result(
        &mut self,
        mut run: Box<Running>,
        answer: StreamingAnswer<'_>,
    ) -> Next {
        run.record = match answer {
            StreamingAnswer::Quiet => run.watch.was_quiet().then(Outgoing::padding),
            answer => match run.handler.take(answer) {
                Ok(ToSend::Record(record)) => record,
                Ok(ToSend::Acceptance(last, body)) => {
                    self.journal.set(DeliveryOutcome::Accepted, None);
                    return self.write_last(run.reply.finish(last, &body));
                }
                Err(denial) => return self.deny_running(run.reply, &denial),
            },
        };
        self.resume(run)
    }

    fn deny_running(&mut self, reply: ReplyWriter, denial: &Denial) -> Next {
        let ending = self.ending_in(reply, denial, Some(Stage::Handler));
        self.write_last(ending)
    }
}
