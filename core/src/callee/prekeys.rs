//! The prekeys that this worker holds.
//!
//! Workers agree on a prekey without ever storing it. The store keeps a random value for each
//! period, and a prekey follows from that value together with the channel secret and the challenge
//! secret. So the store alone opens no call, and once it has deleted the value, neither do the keys.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::Settings;
use super::store::Period;
use crate::clock::Deadline;
use crate::crypto::{self, Secret};
use crate::keys::{ChannelKey, ChannelPublicKey, VerifyingKey};
use crate::process::lock;
use crate::sealed::prekey::{Prekey, wiping_the_stack};

const SEED_LABEL: &str = "ca2a-response/prekey seed/v1";

#[derive(Default)]
pub(super) struct Prekeys(Mutex<Vec<Entry>>);

struct Entry {
    /// The digest of its seed, which finds it again without the cost of deriving it.
    origin: [u8; 32],
    held: Arc<HeldPrekey>,
    wipe: Deadline,
}

/// A prekey, and the one channel key that it belongs to.
pub(super) struct HeldPrekey {
    pub(super) prekey: Prekey,
    pub(super) callee: ChannelPublicKey,
    pub(super) signer: VerifyingKey,
}

impl Prekeys {
    /// The prekey of `key` for this period, which is held from now until one challenge lifetime
    /// after the period ends. `None` if that time has passed, or the clock fails.
    pub(super) fn hold(
        &self,
        period: &Period,
        key: &ChannelKey,
        settings: &Settings,
    ) -> Option<Arc<HeldPrekey>> {
        let options = &settings.options;
        let until = period.ends.checked_add(options.challenge_seconds())?;
        let lifetime = Duration::from_secs(until.checked_sub(period.now)?);
        let mut wipe = Deadline::from_now(lifetime, Arc::clone(&options.clock)).ok()?;
        wipe.check().ok()?;
        Some(wiping_the_stack(|| {
            self.find_or_derive(
                &seed(period, key, &settings.shared.challenge_secret),
                key,
                wipe,
            )
        }))
    }

    fn find_or_derive(&self, seed: &Secret, key: &ChannelKey, wipe: Deadline) -> Arc<HeldPrekey> {
        let (mut entries, origin) = (lock(&self.0), crypto::sha256(seed.as_ref()));
        if let Some(entry) = entries.iter().find(|entry| entry.origin == origin) {
            return Arc::clone(&entry.held);
        }
        let held = Arc::new(HeldPrekey {
            prekey: Prekey::derive(seed),
            callee: key.public,
            signer: key.signer_key(),
        });
        entries.push(Entry {
            origin,
            held: Arc::clone(&held),
            wipe,
        });
        held
    }

    /// Those that have this ID, and whose time is not over.
    pub(super) fn named(&self, key_id: u8) -> Vec<Arc<HeldPrekey>> {
        self.wipe_expired();
        let entries = lock(&self.0);
        let all = entries.iter().map(|entry| &entry.held);
        (all.filter(|held| held.prekey.public.id == key_id).cloned()).collect()
    }

    /// Returns the time until the next one expires. A clock that fails wipes them all.
    pub(super) fn wipe_expired(&self) -> Option<Duration> {
        let mut times = Vec::new();
        lock(&self.0).retain_mut(|entry| entry.wipe.check().map(|left| times.push(left)).is_ok());
        times.into_iter().min()
    }
}

fn seed(period: &Period, key: &ChannelKey, challenge_secret: &Secret) -> Secret {
    let material: [&[u8]; 4] = [
        period.value.as_ref(),
        &period.ends.to_be_bytes(),
        // Two files for one key may differ in the bits that X25519 ignores.
        &*key.clamped_secret(),
        challenge_secret.as_ref(),
    ];
    crypto::derive_key(None, &material, SEED_LABEL)
}
