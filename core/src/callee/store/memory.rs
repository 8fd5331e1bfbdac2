//! The store in one process's memory. `redis.lua` must give the same answers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use zeroize::Zeroizing;

use crate::callee::WIPE_INTERVAL;
use crate::callee::shares::{Usage, halving};
use crate::clock::Clock;
use crate::crypto;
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
    /// Oldest first, and at most two.
    periods: Vec<KeptPeriod>,
}

struct KeptPeriod {
    ends: u64,
    kept_until: u64,
    value: Zeroizing<String>,
}

struct Record {
    fingerprint: String,
    /// The subjects of its chain, root first, with commas between.
    owners: String,
    progress: Progress,
}

enum Progress {
    Running,
    Answered(String),
    AnsweredButNotKept,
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

    /// Wipes the values whose time is over, and says when to call this again. After `None`, call it
    /// after the next command. A callee does this for the store that it was given.
    pub fn wipe_expired(&self) -> Option<Duration> {
        let mut records = lock(&self.records);
        if records.periods.is_empty() {
            return None;
        }
        let Some(now) = self.clock.now() else {
            records.periods.clear();
            return None;
        };
        records.advance_to(now.unix.as_secs());
        let first = records.periods.iter().map(|kept| kept.kept_until).min()?;
        Some(WIPE_INTERVAL.min(Duration::from_secs(first) - now.unix))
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
            ["epoch", _] => owned(&["epoch", &records.current_epoch()?, &now.to_string()]),
            ["terms", _, proposal, length, lifetime] => {
                let epoch = records.current_epoch()?;
                let (length, lifetime) = (length.parse().ok()?, lifetime.parse().ok()?);
                let period = records.current_period(proposal, length, lifetime)?;
                let (now, ends) = (now.to_string(), period.ends.to_string());
                owned(&["terms", &epoch, &now, &ends, &period.value])
            }
            ["periods"] => {
                let pair = |kept: &KeptPeriod| [kept.ends.to_string(), String::clone(&kept.value)];
                let start = ["periods".to_owned(), now.to_string()];
                (start
                    .into_iter()
                    .chain(records.periods.iter().flat_map(pair)))
                .collect()
            }
            ["claim", id, capacity, epoch, expires, fingerprint, owners] => {
                let expires = expires.parse().ok()?;
                if records.epoch.as_deref() != Some(epoch) || now >= expires {
                    return Some(owned(&["stale"]));
                }
                if let Some(first) = records.by_id.get(id) {
                    return Some(owned(&first.answer_to_copy(fingerprint)));
                }
                records
                    .usage
                    .reserve(owners, RECORD_BYTES, halving(capacity.parse().ok()?))?;
                records.insert(id, expires, fingerprint, owners);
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
        self.periods.retain(|period| now < period.kept_until);
        while let Some((expires, id)) = self.by_expiry.first()
            && *expires <= now
        {
            if let Some(record) = self.by_id.remove(id) {
                self.usage.release(&record.owners, record.bytes());
            }
            self.by_expiry.pop_first();
        }
    }

    fn current_epoch(&mut self) -> Option<String> {
        self.epoch = self.epoch.take().or_else(|| crypto::random_token().ok());
        self.epoch.clone()
    }

    fn current_period(
        &mut self,
        proposal: &str,
        length: u64,
        lifetime: u64,
    ) -> Option<&KeptPeriod> {
        let now = self.latest_time;
        if self.periods.last().is_none_or(|latest| now >= latest.ends) {
            let ends = now.checked_add(length)?;
            self.periods.drain(..self.periods.len().saturating_sub(1));
            self.periods.push(KeptPeriod {
                ends,
                kept_until: ends.checked_add(lifetime)?,
                value: proposal.to_owned().into(),
            });
        }
        self.periods.last()
    }

    fn insert(&mut self, id: &str, expires: u64, fingerprint: &str, owners: &str) {
        let record = Record {
            fingerprint: fingerprint.to_owned(),
            owners: owners.to_owned(),
            progress: Progress::Running,
        };
        self.by_id.insert(id.to_owned(), record);
        self.by_expiry.insert((expires, id.to_owned()));
    }

    fn keep(&mut self, id: &str, reply: &str, capacity: u64) {
        if let Some(record) = self.by_id.get_mut(id)
            && matches!(record.progress, Progress::Running)
        {
            // Replies may fill only half of the capacity, so that they never crowd out a claim.
            let room =
                self.usage
                    .reserve(&record.owners, reply.len() as u64, halving(capacity / 2));
            record.progress = match room {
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
