//! The store in one process's memory. `redis.lua` is its twin.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex};

use crate::clock::Clock;
use crate::process::{Process, lock};

/// What a record is charged before its reply.
const RECORD_BYTES: u64 = 512;

/// A bounded record of requests that never evicts a live one. Clones share it, and a forked child
/// cannot use it.
#[derive(Clone)]
pub struct MemoryStore {
    records: Arc<Mutex<Records>>,
    clock: Arc<dyn Clock>,
    process: Process,
}

#[derive(Default)]
struct Records {
    epoch: Option<String>,
    latest_time: u64,
    by_id: BTreeMap<String, Record>,
    by_expiry: BTreeSet<(u64, String)>,
    usage: Usage,
}

struct Record {
    fingerprint: String,
    owner: Owner,
    progress: Progress,
}

enum Progress {
    Running,
    Answered(String),
    AnsweredButNotKept,
}

struct Owner {
    branch: String,
    subject: String,
}

/// The bytes in use, in all and by owner.
#[derive(Default)]
struct Usage {
    total: u64,
    by_branch: BTreeMap<String, u64>,
    by_subject: BTreeMap<String, u64>,
}

impl MemoryStore {
    /// An empty store.
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self {
            records: Arc::default(),
            clock,
            process: Process::current(),
        }
    }

    /// Runs one command of a [`Step::Store`](crate::callee::Step::Store), for a host that keeps
    /// the store in one place and calls it from many.
    pub fn execute(&self, command: &[String]) -> Vec<String> {
        self.try_execute(command)
            .unwrap_or_else(|| vec!["unavailable".to_owned()])
    }

    fn try_execute(&self, command: &[String]) -> Option<Vec<String>> {
        // Parent and child would each grant the same claim.
        if !self.process.is_current() {
            return None;
        }
        let mut records = lock(&self.records);
        let now = self.clock.now()?.unix.as_secs();
        records.advance_to(now);

        let words: Vec<_> = command.iter().map(String::as_str).collect();
        let owned = |reply: &[&str]| reply.iter().map(|word| (*word).to_owned()).collect();
        Some(match words[..] {
            ["epoch", candidate] => {
                let epoch = records.epoch.get_or_insert_with(|| candidate.to_owned());
                owned(&["epoch", epoch, &now.to_string()])
            }
            [
                "claim",
                id,
                capacity,
                epoch,
                expires,
                fingerprint,
                branch,
                subject,
            ] => {
                let expires = expires.parse().ok()?;
                if records.epoch.as_deref() != Some(epoch) || now >= expires {
                    return Some(owned(&["stale"]));
                }
                if let Some(first) = records.by_id.get(id) {
                    return Some(owned(&first.answer_to_copy(fingerprint)));
                }
                let owner = Owner {
                    branch: branch.to_owned(),
                    subject: subject.to_owned(),
                };
                records.insert(id, expires, fingerprint, owner, capacity.parse().ok()?)?;
                owned(&["granted"])
            }
            ["keep", id, capacity, reply] => {
                records.keep(id, reply, capacity.parse().ok()?);
                owned(&["done"])
            }
            _ => return None,
        })
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}

impl Records {
    fn advance_to(&mut self, now: u64) {
        // A clock that went back would revive challenges whose records are gone. A new epoch
        // refuses them all.
        if now < self.latest_time {
            *self = Self::default();
        }
        self.latest_time = now;
        while self
            .by_expiry
            .first()
            .is_some_and(|(expires, _)| *expires <= now)
        {
            if let Some(record) = self
                .by_expiry
                .pop_first()
                .and_then(|(_, id)| self.by_id.remove(&id))
            {
                self.usage.release(&record.owner, record.bytes());
            }
        }
    }

    /// `None` if there is no room.
    fn insert(
        &mut self,
        id: &str,
        expires: u64,
        fingerprint: &str,
        owner: Owner,
        capacity: u64,
    ) -> Option<()> {
        self.usage.reserve(&owner, RECORD_BYTES, capacity)?;
        let record = Record {
            fingerprint: fingerprint.to_owned(),
            owner,
            progress: Progress::Running,
        };
        self.by_id.insert(id.to_owned(), record);
        self.by_expiry.insert((expires, id.to_owned()));
        Some(())
    }

    fn keep(&mut self, id: &str, reply: &str, capacity: u64) {
        if let Some(
            record @ Record {
                progress: Progress::Running,
                ..
            },
        ) = self.by_id.get_mut(id)
        {
            // Replies stay in the lower half, so that they never crowd out a claim.
            record.progress =
                match self
                    .usage
                    .reserve(&record.owner, reply.len() as u64, capacity / 2)
                {
                    Some(()) => Progress::Answered(reply.to_owned()),
                    None => Progress::AnsweredButNotKept,
                };
        }
    }
}

impl Record {
    fn answer_to_copy(&self, fingerprint: &str) -> Vec<&str> {
        match &self.progress {
            _ if fingerprint != self.fingerprint => vec!["taken"],
            Progress::Running => vec!["running"],
            Progress::Answered(reply) => vec!["answered", reply],
            Progress::AnsweredButNotKept => vec!["taken"],
        }
    }

    fn bytes(&self) -> u64 {
        match &self.progress {
            Progress::Answered(reply) => RECORD_BYTES + reply.len() as u64,
            Progress::Running | Progress::AnsweredButNotKept => RECORD_BYTES,
        }
    }
}

impl Usage {
    /// A branch may take half of the capacity, and a subject a quarter.
    fn reserve(&mut self, owner: &Owner, bytes: u64, capacity: u64) -> Option<()> {
        let total = self.total + bytes;
        let branch = self.by_branch.get(&owner.branch).unwrap_or(&0) + bytes;
        let subject = self.by_subject.get(&owner.subject).unwrap_or(&0) + bytes;
        (total <= capacity && branch <= capacity / 2 && subject <= capacity / 4).then(|| {
            self.total = total;
            self.by_branch.insert(owner.branch.clone(), branch);
            self.by_subject.insert(owner.subject.clone(), subject);
        })
    }

    fn release(&mut self, owner: &Owner, bytes: u64) {
        self.total -= bytes;
        for (shares, name) in [
            (&mut self.by_branch, &owner.branch),
            (&mut self.by_subject, &owner.subject),
        ] {
            match shares.get_mut(name) {
                Some(used) if *used > bytes => *used -= bytes,
                _ => drop(shares.remove(name)),
            }
        }
    }
}
