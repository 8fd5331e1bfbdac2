//! The handshakes that wait for the attester.
//!
//! Anyone can ask for a handshake, and hardware makes only a few reports a second. Turns go to the
//! oldest and to the newest alternately. The first serves a patient caller among senders that hang up,
//! and the second serves one that comes after a backlog.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::denial::{self, Denial};
use super::queue::{Ticket, Tickets};
use super::{Settings, Step};
use crate::clock::Deadline;
use crate::process::lock;

/// How many handshakes may be with the attester at once.
pub(crate) const TURNS: usize = 8;

const MAX_WAITING: usize = 1024;

/// A caller with the default timeout then hears why it failed.
const MAX_WAIT: Duration = Duration::from_secs(25);

pub(super) struct AttesterLine(Arc<Mutex<Line>>, Tickets);

/// A handshake's place in the line, and then its turn. Dropping it gives up either.
pub(super) struct Place {
    line: Arc<Mutex<Line>>,
    ticket: Ticket,
    /// `None` if the clock failed, which counts as a deadline that has passed.
    deadline: Option<Deadline>,
}

#[derive(Default)]
struct Line {
    running: BTreeSet<Ticket>,
    waiting: BTreeSet<Ticket>,
    /// Those that got a turn or lost their place, and have not looked yet.
    due: BTreeSet<Ticket>,
    is_newest_next: bool,
}

impl AttesterLine {
    pub(super) fn new(tickets: Tickets) -> Self {
        Self(Arc::default(), tickets)
    }

    pub(super) fn join(&self, settings: &Settings) -> Place {
        let deadline = Deadline::from_now(MAX_WAIT, Arc::clone(&settings.options.clock)).ok();
        let (mut line, ticket) = (lock(&self.0), self.1.next());
        line.waiting.insert(ticket);
        line.give_turn();
        if line.waiting.len() > MAX_WAITING {
            let oldest = line.waiting.pop_first();
            line.due.extend(oldest);
        }
        Place {
            line: Arc::clone(&self.0),
            ticket,
            deadline,
        }
    }

    pub(super) fn due(&self) -> Vec<Ticket> {
        lock(&self.0).due.iter().copied().collect()
    }
}

impl Place {
    /// The step with which to wait on, or `None` once it has its turn.
    pub(super) fn wait(&mut self) -> Result<Option<Step>, Denial> {
        let time_left = (self.deadline.as_mut()).and_then(|deadline| deadline.check().ok());
        let mut line = lock(&self.line);
        line.due.remove(&self.ticket);
        if line.running.contains(&self.ticket) {
            return Ok(None);
        }
        match time_left.filter(|_| line.waiting.contains(&self.ticket)) {
            Some(time) => Ok(Some(Step::Wait(self.ticket, time))),
            None => Err(denial::CALLEE_BUSY
                .because("the agent's attester is too busy")
                .of_overload("handshakes come faster than the attester answers, so some get 503")),
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut line = lock(&self.line);
        line.running.remove(&self.ticket);
        line.waiting.remove(&self.ticket);
        line.due.remove(&self.ticket);
        line.give_turn();
    }
}

impl Line {
    /// Each change frees one turn at most, or adds one handshake.
    fn give_turn(&mut self) {
        if self.running.len() >= TURNS || self.waiting.is_empty() {
            return;
        }
        let next = if self.is_newest_next {
            self.waiting.pop_last()
        } else {
            self.waiting.pop_first()
        };
        self.is_newest_next = !self.is_newest_next;
        self.running.extend(next);
        self.due.extend(next);
    }
}
