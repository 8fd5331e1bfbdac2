//! The last stop before a handler, in every profile: a task waits here for its turn, and starts
//! only if it is still wanted and still allowed. A refusal has the stage `admission`.

use std::sync::Arc;
use std::time::Duration;

use super::authenticated::Authenticated;
use super::denial::{self, Denial};
use super::queue::{Place, Queue};
use super::{Settings, Step, chain};
use crate::clock::Deadline;

/// A task that was held up for this long asks its host whether the caller is still there.
const NOTICEABLE_DELAY: Duration = Duration::from_millis(10);

pub(super) struct Gate {
    /// Absent if the callee has no limit on its tasks.
    place: Option<Place>,
    deadline: Option<Deadline>,
    awaiting: Awaiting,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Awaiting {
    Nothing,
    Turn,
    Revocations,
    WordOfCaller,
}

#[allow(
    clippy::large_enum_variant,
    reason = "it is only returned, never stored"
)]
pub(super) enum Passage {
    Paused(Gate, Step),
    /// The handler may start now. The turn, if there is one, lasts until it is dropped.
    Open {
        turn: Option<Place>,
        /// The Unix second at which the chain was found to hold.
        checked_at: u64,
    },
    Refused(Denial),
}

pub(super) fn caller_left() -> Denial {
    denial::CALLEE_BUSY.because("the caller left before the task could start")
}

impl Gate {
    pub(super) fn enter(request: &Authenticated, settings: &Settings) -> Passage {
        let options = &settings.options;
        let gate = Self {
            place: (settings.shared.queue.as_ref()).map(|queue| queue.join(&request.intent.chain)),
            deadline: Deadline::from_now(options.queue_timeout, Arc::clone(&options.clock)).ok(),
            awaiting: Awaiting::Nothing,
        };
        gate.advance(true, request, settings)
    }

    /// `is_done` is false if the host could not finish the pause.
    pub(super) fn advance(
        self,
        is_done: bool,
        request: &Authenticated,
        settings: &Settings,
    ) -> Passage {
        match self.awaiting {
            Awaiting::Revocations if !is_done => {
                let refusal = chain::verify_again(&request.intent.chain, settings).err();
                Passage::Refused(refusal.unwrap_or_else(chain::revocations_unavailable))
            }
            _ if !is_done => Passage::Refused(caller_left()),
            Awaiting::Nothing | Awaiting::Turn => self.seek_turn(request, settings),
            Awaiting::Revocations => self.check_caller(request, settings),
            Awaiting::WordOfCaller => self.open(request, settings),
        }
    }

    /// Whether the task has no turn yet.
    pub(super) fn is_waiting(&self) -> bool {
        self.place.as_ref().is_some_and(|place| !place.has_turn())
    }

    fn seek_turn(mut self, request: &Authenticated, settings: &Settings) -> Passage {
        if !self.is_waiting() {
            if settings.options.ask_for_revocations {
                return self.pause(Awaiting::Revocations, Step::REFRESH_REVOCATIONS);
            }
            return self.check_caller(request, settings);
        }
        if settings.shared.queue.as_ref().is_some_and(Queue::is_closed) {
            return Passage::Refused(denial::CALLEE_BUSY.because("the agent is shutting down"));
        }
        match self.deadline.as_mut().map(Deadline::check) {
            Some(Ok(time)) => self.wait(Awaiting::Turn, time),
            _ => Passage::Refused(
                denial::CALLEE_BUSY.because("the agent is too busy to start the task in time"),
            ),
        }
    }

    fn check_caller(self, request: &Authenticated, settings: &Settings) -> Passage {
        let now = settings.options.clock.now();
        let delay = now.map(|now| now.unix.saturating_sub(request.arrived));
        // The host has just answered for the caller if it was waiting for the turn.
        if self.awaiting != Awaiting::Turn && delay >= Some(NOTICEABLE_DELAY) {
            return self.wait(Awaiting::WordOfCaller, Duration::ZERO);
        }
        self.open(request, settings)
    }

    fn open(self, request: &Authenticated, settings: &Settings) -> Passage {
        match chain::verify_again(&request.intent.chain, settings) {
            Ok(checked_at) => Passage::Open {
                turn: self.place,
                checked_at,
            },
            Err(denial) => Passage::Refused(denial),
        }
    }

    fn wait(self, awaiting: Awaiting, time: Duration) -> Passage {
        let ticket = self.place.as_ref().map_or(0, |place| place.ticket);
        self.pause(awaiting, Step::Wait(ticket, time))
    }

    fn pause(self, awaiting: Awaiting, step: Step) -> Passage {
        Passage::Paused(Self { awaiting, ..self }, step)
    }
}
