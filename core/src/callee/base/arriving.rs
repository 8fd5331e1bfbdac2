//! A request's body while it arrives. It is judged whole.

use std::sync::Arc;
use std::time::Duration;

use crate::callee::{Answer, Settings};
use crate::clock::Deadline;
use crate::json;

/// A busy host may hand over a whole body late. It then gets this long to say that it has ended.
const LAST_LOOK: Duration = Duration::from_millis(10);

pub(in crate::callee) struct Arriving {
    bytes: Vec<u8>,
    /// `None` if the clock failed, which counts as a deadline that has passed.
    deadline: Option<Deadline>,
    is_overdue: bool,
}

pub(super) enum Arrival {
    /// The host must read on, within this time.
    Part(Arriving, Duration),
    /// All of it, or enough to show that it is too large.
    Whole(Vec<u8>),
    Broken,
}

impl Arriving {
    pub(super) fn new(settings: &Settings) -> Self {
        let clock = Arc::clone(&settings.options.clock);
        Self {
            bytes: Vec::new(),
            deadline: Deadline::from_now(settings.options.read_timeout, clock).ok(),
            is_overdue: false,
        }
    }

    /// Takes the answer to a read.
    pub(super) fn take(mut self, answer: Answer) -> Arrival {
        let piece = match answer {
            Answer::End => return Arrival::Whole(self.bytes),
            Answer::Bytes(piece) if !self.is_overdue => piece,
            _ => return Arrival::Broken,
        };
        if !json::append_piece(&mut self.bytes, &piece) {
            return Arrival::Whole(self.bytes);
        }
        let time_left = (self.deadline.as_mut()).and_then(|deadline| deadline.check().ok());
        self.is_overdue = time_left.is_none();
        Arrival::Part(self, time_left.unwrap_or(LAST_LOOK))
    }
}
