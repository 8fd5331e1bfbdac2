//! One HTTP request on its way to a response. It is routed here, and the route's own state
//! machine does the rest.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

use super::base::{Context, Exchange};
use super::gate::Pause;
use super::handshake::Handshake;
use super::health::Health;
use super::http::{ResponseHeaders, Route};
use super::journal::Journal;
use super::step::Next;
use super::{Answer, DeliveryRecord, Notice, RequestHead, Settings, Step, denial};
use crate::response::Reply;

/// How often a waiting task looks for its turn, when its host has no way to wake it.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// One request on its way to a response. Dropping it midway is safe: its task is then never run
/// again, and its copies are told so.
pub struct Delivery {
    settings: Arc<Settings>,
    headers: ResponseHeaders,
    journal: Journal,
    is_task: bool,
    state: State,
}

enum State {
    Handshake(Handshake),
    Health(Health),
    Task(Exchange),
    Responded,
}

/// What a delivery needs of its host. Only a streaming host can carry out a pause.
#[allow(clippy::large_enum_variant, reason = "nearly every one is a step")]
pub(super) enum Need {
    Step(Step),
    Pause(Pause),
}

impl Delivery {
    /// A handshake offers sealed calls if `max_sealed_payload` is given.
    pub(super) fn start(
        settings: Arc<Settings>,
        head: &RequestHead<'_>,
        max_sealed_payload: Option<u64>,
    ) -> (Self, Need) {
        let next = match head.route(&settings.options) {
            Ok(Route::Handshake { nonce }) => {
                Handshake::start(nonce, max_sealed_payload, &settings).map(State::Handshake)
            }
            Ok(Route::Health) => Health::start(&settings).map(State::Health),
            Ok(Route::Task(route)) => Exchange::start(route, &settings).map(State::Task),
            Ok(Route::Preflight) => Next::Respond(Reply {
                status: 204,
                bytes: Vec::new(),
            }),
            Err(denial) => Next::Refuse(denial),
        };
        let mut delivery = Self {
            headers: head.response_headers(&settings.options),
            journal: Journal::new(&settings),
            is_task: head.task_route(&settings.options).is_some(),
            settings,
            state: State::Responded,
        };
        let need = delivery.need_for(next);
        (delivery, need)
    }

    /// Takes the result of the current step, and returns the next. An answer of the wrong kind
    /// counts as [`Answer::Failed`].
    ///
    /// A task that waits for its turn asks for [`Step::Sleep`]. Answer that with `Failed` if the
    /// caller has left, and the task never starts.
    pub fn advance(&mut self, answer: Answer<'_>) -> Step {
        let need = self.take_answer(answer);
        self.step_for(need)
    }

    /// How this delivery has ended so far. `None` unless it is a task's.
    pub fn record(&self) -> Option<DeliveryRecord> {
        self.is_task.then(|| self.journal.record(&self.settings))
    }

    /// Ask for this after the last step, and log it.
    pub fn take_notice(&mut self) -> Option<Notice> {
        self.journal.take_notice(&self.settings)
    }

    pub(super) fn step_for(&mut self, need: Need) -> Step {
        match need {
            Need::Step(step) => step,
            Need::Pause(Pause::Wait(_, time)) if !time.is_zero() => {
                Step::Sleep(time.min(POLL_INTERVAL))
            }
            Need::Pause(Pause::Wait(..)) => self.advance(Answer::Slept),
            Need::Pause(Pause::RefreshRevocations) => self.advance(Answer::Failed),
        }
    }

    /// A pause that is over is answered with [`Answer::Slept`].
    pub(super) fn take_answer(&mut self, answer: Answer<'_>) -> Need {
        let (settings, journal) = (&*self.settings, &mut self.journal);
        let next = match mem::replace(&mut self.state, State::Responded) {
            State::Handshake(handshake) => {
                handshake.advance(answer, settings).map(State::Handshake)
            }
            State::Health(health) => health.advance(answer, settings).map(State::Health),
            State::Task(exchange) => {
                (exchange.advance(answer, &mut Context { settings, journal })).map(State::Task)
            }
            State::Responded => {
                let denial = denial::INTERNAL_ERROR.because("already answered");
                return Need::Step(Step::Respond(self.headers.refuse(&denial)));
            }
        };
        self.need_for(next)
    }

    pub(super) fn end_turn(&mut self) {
        if let State::Task(exchange) = &mut self.state {
            exchange.end_turn();
        }
    }

    fn need_for(&mut self, next: Next<State>) -> Need {
        Need::Step(match next {
            Next::Ask(state, step) => {
                self.state = state;
                match self.settings.run_in_memory(&step) {
                    Some(answer) => return self.take_answer(answer),
                    None => step,
                }
            }
            Next::Pause(state, pause) => {
                self.state = state;
                return Need::Pause(pause);
            }
            Next::Respond(reply) => Step::Respond(self.headers.respond(reply)),
            Next::Refuse(denial) => {
                self.journal.refuse(&denial);
                Step::Respond(self.headers.refuse(&denial))
            }
        })
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delivery").finish_non_exhaustive()
    }
}
