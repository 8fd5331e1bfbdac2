//! One HTTP request on its way to a response. It is routed here, and the route's own state
//! machine does the rest.

use std::sync::Arc;
use std::{fmt, mem};

use super::body::Body;
use super::context::Context;
use super::handshake::Handshake;
use super::health::Health;
use super::http::{Profile, Route};
use super::journal::Journal;
use super::lobby::{self, Seat};
use super::step::Next;
use super::terms::Renewal;
use super::{Answer, DeliveryRecord, Notice, RequestHead, Settings, Step, base, sealed, store};
use crate::process::Process;
use crate::receipt::Receipt;

/// One request on its way to a response. Dropping it midway is safe: its task is then never run
/// again, and its copies are told so.
pub struct Delivery {
    context: Context,
    state: State,
    /// Present once a task has begun to read.
    seat: Option<Seat<State>>,
    is_task: bool,
    process: Process,
}

pub(super) enum State {
    Handshake(Handshake),
    Renewal(Renewal),
    Health(Health),
    /// The host's latest revocations, before a task is read.
    Revocations(Profile),
    Base(base::State),
    Sealed(sealed::State),
    /// A task's state is there while it reads, until its sender is known.
    InLobby,
    Over,
}

impl State {
    fn is_reading_from_stranger(&self) -> bool {
        match self {
            Self::Base(state) => state.is_reading_from_stranger(),
            Self::Sealed(state) => state.is_reading_from_stranger(),
            _ => false,
        }
    }
}

impl Delivery {
    pub(super) fn start(settings: Arc<Settings>, head: &RequestHead<'_>) -> (Self, Step) {
        let mut context = Context {
            journal: Journal::new(&settings),
            headers: head.response_headers(&settings.options),
            body: Body::default(),
            room: None,
            turn: None,
            settings,
        };
        let settings = &context.settings;
        let is_task = head.profile(&settings.options).is_some();
        let next = match head.route(&settings.options) {
            Ok(Route::Handshake { nonce }) => {
                Handshake::start(nonce, settings).map(State::Handshake)
            }
            Ok(Route::Renewal { callee, fresh }) => {
                Renewal::start(callee, fresh, settings).map(State::Renewal)
            }
            Ok(Route::Health) => Health::start(settings).map(State::Health),
            Ok(Route::Task(profile)) if settings.options.ask_for_revocations => {
                Next::Ask(State::Revocations(profile), Step::REFRESH_REVOCATIONS)
            }
            Ok(Route::Task(profile)) => context.start_task(profile),
            Ok(Route::Public) => Next::Ask(State::Over, Step::Public),
            Ok(Route::Fixed(reply)) => Next::Respond(reply),
            Err(denial) => Next::Refuse(denial),
        };
        let mut delivery = Self {
            context,
            state: State::Over,
            seat: None,
            is_task,
            process: Process::current(),
        };
        let step = delivery.follow(next);
        (delivery, step)
    }

    /// Takes the result of the current step, and returns the next. An answer of the wrong kind
    /// counts as [`Answer::Failed`].
    pub fn advance(&mut self, answer: Answer) -> Step {
        // A forked child would run the task again, or seal other bytes under its parent's nonces.
        if !self.process.is_current() {
            return Step::Abort;
        }
        let state = self.take_state(&answer);
        let cx = &mut self.context;
        let next = match state {
            State::Handshake(state) => state.advance(answer, &cx.settings).map(State::Handshake),
            State::Renewal(state) => state.advance(answer, &cx.settings).map(State::Renewal),
            State::Health(state) => state.advance(answer, &cx.settings).map(State::Health),
            // If this refresh failed, the one before the handler starts decides.
            State::Revocations(profile) => cx.start_task(profile),
            State::Base(state) => state.advance(answer, cx).map(State::Base),
            State::Sealed(state) => state.advance(answer, cx).map(State::Sealed),
            State::InLobby => Next::Refuse(lobby::displaced()),
            State::Over => return Step::Abort,
        };
        self.follow(next)
    }

    /// How this delivery has ended so far. `None` unless it is a task's.
    pub fn record(&self) -> Option<DeliveryRecord> {
        (self.is_task).then(|| self.context.journal.record(&self.context.settings))
    }

    /// The agent's own copy of the receipt that it signed, if any. It has no salts. Ask for it after
    /// the last step.
    pub fn take_receipt(&mut self) -> Option<Receipt> {
        self.context.journal.receipt.take()
    }

    /// Ask for this after the last step, and log it.
    pub fn take_notice(&mut self) -> Option<Notice> {
        self.context.journal.take_notice(&self.context.settings)
    }

    /// How much of a request is held, to be parsed once it has ended.
    pub(crate) fn unparsed_bytes(&self) -> usize {
        match (&self.state, &self.seat) {
            (State::InLobby, Some(seat)) => seat.received as usize,
            _ => 0,
        }
    }

    /// Lets another task start while this one's handler goes on. It is for a host whose limit
    /// stands for its threads, once the handler has given its thread back.
    pub fn end_turn(&mut self) {
        self.context.turn = None;
    }

    /// It is still `InLobby` if the lobby has dropped it.
    fn take_state(&mut self, answer: &Answer) -> State {
        let state = mem::replace(&mut self.state, State::Over);
        let Some(seat) = &mut self.seat else {
            return state;
        };
        if let Answer::Bytes(bytes) = answer {
            seat.received += bytes.len() as u64;
        }
        seat.take().unwrap_or(state)
    }

    fn keep_state(&mut self, state: State) {
        if state.is_reading_from_stranger() {
            let lobby = &self.context.settings.shared.lobby;
            self.seat.get_or_insert_with(|| lobby.enter()).leave(state);
            self.state = State::InLobby;
        } else {
            self.state = state;
        }
    }

    fn follow(&mut self, next: Next<State>) -> Step {
        let cx = &mut self.context;
        match next {
            Next::Ask(state, step) => {
                self.keep_state(state);
                match (step, &self.context.settings.shared.memory) {
                    // The memory store does no I/O, so the host need not hear of it.
                    (Step::Store(command, _), Some(memory)) => {
                        let reply = memory.execute(&command);
                        store::wipe_proposal(command);
                        self.advance(Answer::Stored(reply))
                    }
                    (step, _) => step,
                }
            }
            Next::Respond(reply) => Step::Respond(cx.headers.respond(reply)),
            Next::Refuse(denial) => {
                cx.journal.refuse(&denial);
                Step::Respond(cx.headers.refuse(&denial))
            }
        }
    }
}

impl Context {
    fn start_task(&mut self, profile: Profile) -> Next<State> {
        match profile {
            Profile::Base(route) => base::State::start(route, self).map(State::Base),
            Profile::Sealed => sealed::State::start(self).map(State::Sealed),
        }
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delivery").finish_non_exhaustive()
    }
}
