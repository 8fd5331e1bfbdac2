//! The record of requests, which is what makes a task run once, and the values that workers derive
//! their prekeys from.
//!
//! A store runs five commands, each atomically. Commands and replies are lists of strings, so
//! that they pass unchanged to a Redis script or over any RPC. `docs/store.md` specifies them.

mod memory;
mod periods;

use std::ops::RangeInclusive;

pub use memory::MemoryStore;
pub(super) use periods::{
    Period, periods_command, read_periods, read_terms, terms_command, wipe_proposal,
};

use super::denial::{self, Denial};
use crate::crypto;
use crate::failure::InvalidInput;
use crate::response::Reply;

/// The store in Lua, for Redis and Valkey. Run it on [`redis_keys`], with a command as its
/// arguments.
pub const REDIS_SCRIPT: &str = include_str!("redis.lua");

/// The bytes that the records may take unless told otherwise: 256 MiB.
pub const DEFAULT_STORE_CAPACITY: u64 = 256 << 20;

/// 4 KiB is room for a few records, and Lua prints counts up to 1 TiB without an exponent.
pub(super) const CAPACITIES: RangeInclusive<u64> = 4 << 10..=1 << 40;

/// The keys that [`REDIS_SCRIPT`] works on. Their hash tag puts them in one cluster slot.
pub fn redis_keys(namespace: &str) -> [String; 4] {
    ["records", "expiries", "period-a", "period-b"]
        .map(|name| format!("ca2a-response:v1:{{{namespace}}}:{name}"))
}

pub(super) fn epoch_command() -> Result<Vec<String>, InvalidInput> {
    Ok(vec!["epoch".to_owned(), crypto::random_token()?])
}

/// The store's epoch, and its time in Unix seconds.
pub(super) fn read_epoch(reply: &[String]) -> Option<(String, u64)> {
    match reply {
        [word, epoch, now] if word == "epoch" => Some((epoch.clone(), now.parse().ok()?)),
        _ => None,
    }
}

/// Proof that this delivery is the first of its request, and that no other will be.
pub(super) struct Grant(());

pub(super) fn read_grant(reply: &[String]) -> Option<Grant> {
    (reply == ["granted"]).then_some(Grant(()))
}

pub(super) fn keep_command(request_id: &[u8; 32], reply: &Reply, capacity: u64) -> Vec<String> {
    vec![
        "keep".to_owned(),
        hex::encode(request_id),
        capacity.to_string(),
        format!("{} {}", reply.status, String::from_utf8_lossy(&reply.bytes)),
    ]
}

pub(super) fn read_kept_reply(kept: &str) -> Option<Reply> {
    let (status, body) = kept.split_once(' ')?;
    Some(Reply {
        status: status.parse().ok()?,
        bytes: body.into(),
    })
}

pub(super) fn unavailable() -> Denial {
    denial::STORE_UNAVAILABLE.because("the record of requests is full or unreachable")
}

#[cfg(test)]
mod tests {
    use super::REDIS_SCRIPT;
    use crate::clock::MAX_TIMEOUT;

    #[test]
    fn redis_keeps_its_epoch_for_as_long_as_a_challenge_may_last() {
        // The challenge in terms lasts up to a second longer than they say.
        let line = format!("local LONGEST_CHALLENGE = {}\n", MAX_TIMEOUT.as_secs() + 1);
        assert!(REDIS_SCRIPT.contains(&line));
    }
}
