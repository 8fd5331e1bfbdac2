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

    pub(super) fn current(&self) -> ChannelPublicKey {
        lock(&self.0).current.public_key()
    }

    pub(super) fn rotate(&self, key: ChannelKey, keep_for: Duration, clock: &Arc<dyn Clock>) {
        let deadline = clock
            .now()
            .map(|now| Deadline::since(now, keep_for, Arc::clone(clock)));
        let mut keys = lock(&self.0);
        let old = mem::replace(&mut keys.current, key);
        keys.previous
            .extend(deadline.map(|deadline| (old, Some(deadline))));
    }

    /// Every key that still serves, the current one first.
    pub(super) fn serving(&self) -> Vec<ChannelKey> {
        let mut keys = lock(&self.0);
        keys.previous
            .retain_mut(|(_, until)| until.as_mut().is_none_or(|d| d.check().is_ok()));
        let previous = keys.previous.iter().map(|(key, _)| key);
        [&keys.current]
            .into_iter()
            .chain(previous)
            .cloned()
            .collect()
    }
}
