//! The tasks that wait for a turn, served fairly between subjects.
//!
//! Subjects form a tree, as their chains do. A free turn goes to the branch that has the fewest
//! tasks running, and between equals to the one that has waited longest since it last moved. So a
//! subject that delegates to keys of its own only divides the share that it had.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::shares;
use crate::credential::Chain;
use crate::process::lock;

/// Names a waiting task or handshake to its host. It is never used twice by one callee.
pub type Ticket = u64;

/// One callee's source of tickets, which rise from 1.
#[derive(Clone, Default)]
pub(super) struct Tickets(Arc<AtomicU64>);

impl Tickets {
    pub(super) fn next(&self) -> Ticket {
        self.0.fetch_add(1, Ordering::Relaxed) + 1
    }
}

/// A chain's subjects, and then `None` for the last one's own tasks.
type Path = Arc<[Option<[u8; 32]>]>;

pub(super) struct Queue(Arc<Mutex<Turns>>);

/// A task's place in the queue, and then its turn. Dropping it gives up either.
pub(super) struct Place {
    turns: Arc<Mutex<Turns>>,
    path: Path,
    pub(super) ticket: Ticket,
}

#[derive(Default)]
struct Turns {
    limit: u64,
    /// For each branch of the root.
    limit_of_subject: Option<u64>,
    is_closed: bool,
    root: Branch,
    waiting: BTreeMap<Ticket, Path>,
    /// Those that have a turn, and have not looked yet.
    due: BTreeSet<Ticket>,
    /// Counts arrivals and starts, and so orders them.
    events: Tickets,
}

#[derive(Default)]
struct Branch {
    running: u64,
    /// In this branch and all below it.
    waiting: BTreeSet<Ticket>,
    last_moved: u64,
    below: BTreeMap<Option<[u8; 32]>, Branch>,
}

impl Queue {
    pub(super) fn new(limit: u64, limit_of_subject: Option<u64>, events: Tickets) -> Self {
        Self(Arc::new(Mutex::new(Turns {
            limit,
            limit_of_subject,
            events,
            ..Turns::default()
        })))
    }

    pub(super) fn join(&self, chain: &Chain) -> Place {
        let subjects = shares::subjects(chain).into_iter();
        let path: Path = subjects.map(|key| Some(key.0)).chain([None]).collect();
        let mut turns = lock(&self.0);
        let ticket = turns.events.next();
        turns.root.update(&path, &|branch| {
            if branch.waiting.is_empty() {
                branch.last_moved = ticket;
            }
            branch.waiting.insert(ticket);
        });
        turns.waiting.insert(ticket, Arc::clone(&path));
        turns.give_turn();
        Place {
            turns: Arc::clone(&self.0),
            path,
            ticket,
        }
    }

    pub(super) fn due(&self) -> Vec<Ticket> {
        let turns = lock(&self.0);
        let mut due = Vec::from_iter(turns.due.iter().copied());
        if turns.is_closed {
            due.extend(turns.waiting.keys());
        }
        due
    }

    pub(super) fn close(&self) {
        lock(&self.0).is_closed = true;
    }

    pub(super) fn is_closed(&self) -> bool {
        lock(&self.0).is_closed
    }
}

impl Place {
    pub(super) fn has_turn(&self) -> bool {
        let mut turns = lock(&self.turns);
        turns.due.remove(&self.ticket);
        !turns.waiting.contains_key(&self.ticket)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut turns = lock(&self.turns);
        turns.waiting.remove(&self.ticket);
        turns.due.remove(&self.ticket);
        turns.root.update(&self.path, &|branch| {
            if !branch.waiting.remove(&self.ticket) {
                branch.running -= 1;
            }
        });
        turns.give_turn();
    }
}

impl Turns {
    /// Whether a turn is free, and some subject that waits may take it.
    fn has_free_turn(&self) -> bool {
        let may_take_it = |subject: &Branch| {
            !subject.waiting.is_empty()
                && self
                    .limit_of_subject
                    .is_none_or(|limit| subject.running < limit)
        };
        self.root.running < self.limit && self.root.below.values().any(may_take_it)
    }

    /// Each change frees one turn at most, or adds one task.
    fn give_turn(&mut self) {
        let next = self.has_free_turn().then(|| self.root.next_in_line());
        let Some((ticket, path)) = next.flatten().and_then(|t| self.waiting.remove_entry(&t))
        else {
            return;
        };
        let now = self.events.next();
        self.root.update(&path, &|branch| {
            branch.waiting.remove(&ticket);
            branch.running += 1;
            branch.last_moved = now;
        });
        self.due.insert(ticket);
    }
}

impl Branch {
    /// Changes this branch and each one along `path`, and forgets those that are left empty.
    fn update(&mut self, path: &[Option<[u8; 32]>], change: &impl Fn(&mut Self)) {
        change(self);
        if let [subject, rest @ ..] = path {
            let branch = self.below.entry(*subject).or_default();
            branch.update(rest, change);
            if branch.running == 0 && branch.waiting.is_empty() {
                self.below.remove(subject);
            }
        }
    }

    fn next_in_line(&self) -> Option<Ticket> {
        (self.below.values())
            .filter(|branch| !branch.waiting.is_empty())
            .min_by_key(|branch| (branch.running, branch.last_moved))
            .map_or_else(|| self.waiting.first().copied(), Self::next_in_line)
    }
}
