//! The commands for a prekey's period, and their replies.

use zeroize::{Zeroize as _, Zeroizing};

use crate::crypto::{self, Secret};
use crate::encoding;
use crate::failure::InvalidInput;

/// The longest that one prekey is offered, in seconds.
const LONGEST_PERIOD: u64 = 300;
/// A period lasts this many challenge lifetimes, so that a store holds at most two values at once.
const CHALLENGES_IN_A_PERIOD: u64 = 5;

/// A stretch of time in which one prekey is offered. Times are on the store's clock.
pub(in crate::callee) struct Period {
    /// When the store told of it.
    pub(in crate::callee) now: u64,
    /// The first Unix second in which the prekey is no longer offered.
    pub(in crate::callee) ends: u64,
    pub(in crate::callee) value: Secret,
}

impl Period {
    fn read(now: &str, ends: &str, value: &str) -> Option<Self> {
        let (now, ends): (u64, u64) = (now.parse().ok()?, ends.parse().ok()?);
        let value = encoding::from_lowercase_hex(value)?.into();
        (ends.saturating_sub(now) <= LONGEST_PERIOD).then_some(Self { now, ends, value })
    }
}

/// Asks for the epoch and the current period, and proposes a value in case there is none.
pub(in crate::callee) fn terms_command(
    challenge_seconds: u64,
) -> Result<Vec<String>, InvalidInput> {
    let length = LONGEST_PERIOD.min(CHALLENGES_IN_A_PERIOD * challenge_seconds);
    Ok(vec![
        "terms".to_owned(),
        crypto::random_token()?,
        hex::encode(crypto::random::<32>()?.as_ref()),
        length.to_string(),
        challenge_seconds.to_string(),
    ])
}

/// Disposes of a command that has run. Only this kind holds a secret.
pub(in crate::callee) fn wipe_proposal(mut command: Vec<String>) {
    if command.first().is_some_and(|name| name == "terms") {
        command.zeroize();
    }
}

/// The store's epoch, and its current period.
pub(in crate::callee) fn read_terms(reply: Vec<String>) -> Option<(String, Period)> {
    match &Zeroizing::new(reply)[..] {
        [word, epoch, now, ends, value] if word == "terms" => {
            let period = Period::read(now, ends, value)?;
            (period.now < period.ends).then(|| (epoch.clone(), period))
        }
        _ => None,
    }
}

/// Asks for the periods whose values are still kept. It creates nothing.
pub(in crate::callee) fn periods_command() -> Vec<String> {
    vec!["periods".to_owned()]
}

pub(in crate::callee) fn read_periods(reply: Vec<String>) -> Option<Vec<Period>> {
    let reply = Zeroizing::new(reply);
    let ([word, now], pairs) = reply.split_first_chunk()?;
    let (pairs @ ([] | [_] | [_, _]), []) = pairs.as_chunks() else {
        return None;
    };
    let periods = (pairs.iter()).map(|[ends, value]| Period::read(now, ends, value));
    (word == "periods").then(|| periods.collect())?
}
