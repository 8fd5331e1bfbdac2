//! One HTTP request on its way to a response. It is routed here, and the route's own state
//! machine does the rest.

use std::sync::Arc;
use std::{fmt, mem};

use super::base::Exchange;
use super::denial;
use super::handshake::Handshake;
use super::http::{ResponseHeaders, Route};
use super::step::Next;
use super::{Answer, RequestHead, Settings, Step};
use crate::response::Reply;

/// One request on its way to a response. Dropping it midway is safe: its task is then never run
/// again, and its copies are told so.
pub struct Delivery {
    settings: Arc<Settings>,
    headers: ResponseHeaders,
    state: State,
}

enum State {
    Handshake(Handshake),
    Task(Exchange),
    Responded,
}

impl Delivery {
    /// A handshake offers sealed calls if `max_sealed_payload` is given.
    pub(super) fn start(
        settings: Arc<Settings>,
        head: &RequestHead<'_>,
        max_sealed_payload: Option<u64>,
    ) -> (Self, Step) {
        let next = match head.route(&settings.options) {
            Ok(Route::Handshake { nonce }) => {
                Handshake::start(nonce, max_sealed_payload, &settings).map(State::Handshake)
            }
            Ok(Route::Task(route)) => Exchange::start(route, &settings).map(State::Task),
            Ok(Route::Preflight) => Next::Respond(Reply {
                status: 204,
                bytes: Vec::new(),
            }),
            Err(denial) => Next::Refuse(denial),
        };
        let mut delivery = Self {
            headers: head.response_headers(&settings.options),
            settings,
            state: State::Responded,
        };
        let step = delivery.step_for(next);
        (delivery, step)
    }

    /// Takes the result of the current step, and returns the next. An answer of the wrong kind
    /// counts as [`Answer::Failed`].
    pub fn advance(&mut self, answer: Answer<'_>) -> Step {
        let settings = &self.settings;
        let next = match mem::replace(&mut self.state, State::Responded) {
            State::Handshake(handshake) => {
                handshake.advance(answer, settings).map(State::Handshake)
            }
            State::Task(exchange) => exchange.advance(answer, settings).map(State::Task),
            State::Responded => Next::Refuse(denial::INTERNAL_ERROR.because("already answered")),
        };
        self.step_for(next)
    }

    fn step_for(&mut self, next: Next<State>) -> Step {
        match next {
            Next::Ask(state, step) => {
                self.state = state;
                match self.settings.run_in_memory(&step) {
                    Some(answer) => self.advance(answer),
                    None => step,
                }
            }
            Next::Respond(reply) => Step::Respond(self.headers.respond(reply)),
            Next::Refuse(denial) => Step::Respond(self.headers.refuse(&denial)),
        }
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delivery").finish_non_exhaustive()
    }
}
