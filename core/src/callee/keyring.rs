//! The channel key that is offered, and those that calls may still be using.

use std::mem;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::clock::{Clock, Deadline};
use crate::keys::{ChannelKey, ChannelPublicKey};
use crate::process::lock;

/// A challenge names the key that it was issued under, so an old key stops serving when its last
/// challenge expires. The deadlines here decide only when its secret is wiped from memory.
pub(super) struct Keyring(Mutex<Keys>);

struct Keys {
    current: ChannelKey,
    previous: Vec<(ChannelKey, Option<Deadline>)>,
}

impl Keyring {
    pub(super) fn new(current: ChannelKey, previous: Vec<ChannelKey>) -> Self {
        let previous = previous.into_iter().map(|key| (key, None)).collect();
        Self(Mutex::new(Keys { current, previous }))
    }

    pub(super) fn current(&self) -> ChannelKey {
        lock(&self.0).current.clone()
    }

    pub(super) fn rotate(&self, key: ChannelKey, challenge_seconds: u64, clock: &Arc<dyn Clock>) {
        // A handshake that is under way may still issue a challenge under the old key, so that key
        // is kept for longer than one challenge lasts.
        let keep_for = Duration::from_secs(2 * challenge_seconds);
        let deadline = Deadline::from_now(keep_for, Arc::clone(clock)).ok();
        let mut keys = lock(&self.0);
        let old = mem::replace(&mut keys.current, key);
        keys.previous
            .extend(deadline.map(|deadline| (old, Some(deadline))));
    }

    /// Replaces the previous keys that the operator has listed. Rotated ones keep their time.
    pub(super) fn replace_listed(&self, listed: Vec<ChannelKey>) {
        let previous = &mut lock(&self.0).previous;
        previous.retain(|(_, until)| until.is_some());
        previous.extend(listed.into_iter().map(|key| (key, None)));
    }

    /// Every key that still serves, the current one first.
    pub(super) fn serving(&self) -> Vec<ChannelKey> {
        self.wipe_expired();
        let keys = lock(&self.0);
        let previous = keys.previous.iter().map(|(key, _)| key);
        [&keys.current]
            .into_iter()
            .chain(previous)
            .cloned()
            .collect()
    }

    /// The key with this public half, and the seconds for which new terms under it may hold. Those
    /// of a rotated key end one challenge lifetime after its rotation, however late they are made.
    pub(super) fn renewable(
        &self,
        public: ChannelPublicKey,
        challenge_seconds: u64,
    ) -> Option<(ChannelKey, u64)> {
        let mut keys = lock(&self.0);
        if keys.current.public == public {
            return Some((keys.current.clone(), challenge_seconds));
        }
        let (key, until) = (keys.previous.iter_mut()).rfind(|(key, _)| key.public == public)?;
        let seconds = match until {
            Some(wipe) => (wipe.check().ok()?.as_secs()).saturating_sub(challenge_seconds),
            None => challenge_seconds,
        };
        (seconds > 0).then(|| (key.clone(), seconds))
    }

    /// Returns the time until the next rotated key expires.
    pub(super) fn wipe_expired(&self) -> Option<Duration> {
        let mut times = Vec::new();
        lock(&self.0).previous.retain_mut(|(_, until)| {
            (until.as_mut()).is_none_or(|until| until.check().map(|left| times.push(left)).is_ok())
        });
        times.into_iter().min()
    }
}
