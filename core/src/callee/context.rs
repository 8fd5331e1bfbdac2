//! What a delivery has in every state.

use std::sync::Arc;

use super::Settings;
use super::body::Body;
use super::budget::Reservation;
use super::http::ResponseHeaders;
use super::journal::Journal;
use super::queue::Place;

pub(super) struct Context {
    pub(super) settings: Arc<Settings>,
    pub(super) journal: Journal,
    pub(super) headers: ResponseHeaders,
    pub(super) body: Body,
    // A handler may outlive its caller, so only the handler's end, or dropping the delivery, gives
    // these two back.
    pub(super) room: Option<Reservation>,
    pub(super) turn: Option<Place>,
}

impl Context {
    /// Gives back the task's turn, and its room in the budget.
    pub(super) fn release(&mut self) {
        (self.room, self.turn) = (None, None);
    }
}
