//! The record of requests, which is what makes a task run once.
//!
//! A store runs three commands, each atomically. Commands and replies are lists of strings, so
//! that they pass unchanged to a Redis script or over any RPC. `docs/callee.md` specifies them.

mod memory;

use std::ops::RangeInclusive;
use std::time::Duration;

pub use memory::MemoryStore;

use super::request::Authenticated;
use crate::crypto;
use crate::failure::NotSent;
use crate::response::Reply;

/// The store in Lua, for Redis and Valkey. Run it on [`redis_keys`], with a command as its
/// arguments.
pub const REDIS_SCRIPT: &str = include_str!("redis.lua");

/// How long the host gives its store for one command.
pub const STORE_TIMEOUT: Duration = Duration::from_secs(5);

/// The bytes that the records may take unless told otherwise: 256 MiB.
pub const DEFAULT_STORE_CAPACITY: u64 = 256 << 20;

/// Shares halve at each hop. Deeper hops use the last one's, so that none shrinks to nothing.
const HOPS_WITH_A_SHARE: usize = 9;

/// From room for a few records, to where Lua still prints integers in full.
pub(super) const CAPACITIES: RangeInclusive<u64> = 4 << 10..=1 << 40;

/// The keys that [`REDIS_SCRIPT`] works on. Their hash tag puts them in one cluster slot.
pub fn redis_keys(namespace: &str) -> [String; 2] {
    ["records", "expiries"].map(|name| format!("ca2a-response:v1:{{{namespace}}}:{name}"))
}

pub(super) fn epoch_command() -> Result<Vec<String>, NotSent> {
    Ok(vec!["epoch".to_owned(), crypto::random_token()?])
}

/// The store's epoch, and its time in Unix seconds.
pub(super) fn read_epoch(reply: &[String]) -> Option<(String, u64)> {
    match reply {
        [word, epoch, now] if word == "epoch" => Some((epoch.clone(), now.parse().ok()?)),
        _ => None,
    }
}

pub(super) fn claim_command(
    request: &Authenticated,
    fingerprint: String,
    capacity: u64,
) -> Vec<String> {
    // A subject can delegate to any number of keys of its own, so each hop answers for all below.
    let mut subjects = Vec::new();
    for hop in request
        .claims
        .chain
        .credentials()
        .iter()
        .take(HOPS_WITH_A_SHARE)
    {
        let subject = hop.subject.to_string();
        if !subjects.contains(&subject) {
            subjects.push(subject);
        }
    }
    vec![
        "claim".to_owned(),
        hex::encode(request.proof_sha256),
        capacity.to_string(),
        request.challenge.epoch.clone(),
        request.challenge.expires.to_string(),
        fingerprint,
        subjects.join(","),
    ]
}

pub(super) fn keep_command(request: &Authenticated, reply: &Reply, capacity: u64) -> Vec<String> {
    vec![
        "keep".to_owned(),
        hex::encode(request.proof_sha256),
        capacity.to_string(),
        format!("{} {}", reply.status, String::from_utf8_lossy(&reply.bytes)),
    ]
}

/// The store's answer to a claim.
pub(super) enum Claim {
    /// This delivery is the first, and no other will be.
    Granted,
    /// The challenge has expired, or is from before the store lost its records.
    Stale,
    /// The same bytes came first, and have no reply yet.
    Running,
    /// The same bytes came first, and got this.
    Answered(Reply),
    /// A copy came first, and its reply is of no use to this delivery.
    Taken,
    /// The store is full or failed.
    Unavailable,
}

impl Claim {
    pub(super) fn read(reply: Vec<String>) -> Self {
        let words: Vec<_> = reply.iter().map(String::as_str).collect();
        match words[..] {
            ["granted"] => Self::Granted,
            ["stale"] => Self::Stale,
            ["running"] => Self::Running,
            ["taken"] => Self::Taken,
            ["answered", kept] => read_kept(kept).map_or(Self::Taken, Self::Answered),
            _ => Self::Unavailable,
        }
    }
}

fn read_kept(kept: &str) -> Option<Reply> {
    let (status, body) = kept.split_once(' ')?;
    Some(Reply {
        status: status.parse().ok()?,
        bytes: body.into(),
    })
}
