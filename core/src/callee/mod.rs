//! The callee's side: admit a task, run it at most once, and answer with an authenticated reply.
//!
//! The host passes each HTTP request to [`Callee::receive`] and carries out the [`Step`]s of the
//! [`Delivery`] until one says that it is over.

// Every profile shares `handshake`, `claim`, `admission` and `gate`. Each profile's envelope, and
// the order in which it uses them, are in `base` and `sealed`.
mod admission;
pub(crate) mod attestation;
pub(crate) mod attester_line;
mod authenticated;
mod base;
mod body;
mod budget;
mod chain;
mod challenge;
mod claim;
mod context;
mod delivery;
mod denial;
mod gate;
pub(crate) mod gateway;
mod handshake;
mod health;
pub(crate) mod http;
pub(crate) mod journal;
mod keyring;
mod known_chains;
mod lobby;
mod options;
mod prekeys;
mod queue;
mod rate;
pub(crate) mod sealed;
mod shared;
mod shares;
mod signer_offers;
pub(crate) mod step;
mod store;
pub(crate) mod task;
mod terms;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use attestation::{AttestationRequirement, CallerAttestation};
pub use delivery::Delivery;
pub use gateway::{GatewayOptions, Rule, ScreenedRequest, Users};
pub use http::{HttpResponse, RequestHead};
pub use journal::{DeliveryOutcome, DeliveryRecord, Notice};
pub use options::{CalleeOptions, InvalidConfiguration, Policy, Store};
pub use queue::Ticket;
pub use rate::Rate;
pub use sealed::{SealedCalls, SealedOptions};
pub use step::{Answer, Step};
pub use store::{DEFAULT_STORE_CAPACITY, MemoryStore, REDIS_SCRIPT, redis_keys};
pub use task::{Request, Task};

pub use gateway::cards::{A2A_BINDING, public_card};

use self::queue::Queue;
use self::shared::Shared;
use crate::keys::{ChannelKey, ChannelPublicKey, VerifyingKey};
use crate::process::lock;
use crate::revocation::InvalidRevocation;

/// A secret that is due earlier may arrive while a host sleeps, and a device's own sleep may stop its
/// timers. So a host that wipes secrets looks at least this often.
const WIPE_INTERVAL: Duration = Duration::from_secs(1);

/// An agent's endpoints. Clones share their keys and their record of requests.
#[derive(Clone)]
pub struct Callee(Arc<Settings>);

struct Settings {
    /// Its secrets, its store and its revocations have moved to `shared`.
    options: CalleeOptions,
    shared: Arc<Shared>,
}

impl Callee {
    /// Checks the options, and makes whichever secrets they do not supply.
    pub fn new(mut options: CalleeOptions) -> Result<Self, InvalidConfiguration> {
        options.settle()?;
        let shared = Arc::new(Shared::new(&mut options)?);
        Ok(Self(Arc::new(Settings { options, shared })))
    }

    /// A callee with new options that carries on from this one, so that no call is lost. The two
    /// share their keys, their record of requests, their revocations and all that counts towards a
    /// limit. A delivery keeps the options under which it began, but a refused user's streams end.
    ///
    /// Another channel key is [rotated](Self::rotate_key) in. The store, the challenges and the
    /// limits on tasks in progress cannot change. After an error, nothing has changed.
    pub fn reconfigured(&self, mut options: CalleeOptions) -> Result<Self, InvalidConfiguration> {
        options.settle()?;
        let shared = Arc::clone(&self.0.shared);
        shared.carry_on(&self.0.options, &mut options)?;
        Ok(Self(Arc::new(Settings { options, shared })))
    }

    /// The key that handshakes offer now.
    pub fn public_key(&self) -> ChannelPublicKey {
        self.0.shared.keyring.current().public
    }

    /// The key that signs receipts now, for auditors to pin. It follows from the channel key.
    pub fn signer(&self) -> VerifyingKey {
        self.0.shared.keyring.current().signer_key()
    }

    /// Offers `key` from now on. Calls that began under the old key are served until their
    /// challenges expire.
    pub fn rotate_key(&self, key: ChannelKey) {
        let options = &self.0.options;
        (self.0.shared.keyring).rotate(key, options.challenge_seconds(), &options.clock);
    }

    /// Wipes the prekeys and rotated keys whose time is over, and says when to call this again.
    /// **Forward secrecy in an idle process rests on that.** After `None`, call it again after each
    /// step of a delivery, until it names a time.
    pub fn wipe_expired(&self) -> Option<Duration> {
        let settings = &self.0;
        let times = [
            settings.shared.prekeys.wipe_expired(),
            settings.shared.keyring.wipe_expired(),
            settings
                .shared
                .memory
                .as_ref()
                .and_then(MemoryStore::wipe_expired),
        ];
        (times.into_iter().flatten().min()).map(|time| time.min(WIPE_INTERVAL))
    }

    /// Adds the statements of a newer snapshot. Those that were known stay, so an older or emptied
    /// snapshot brings no credential back.
    pub fn update_revocations(&self, snapshot: &[u8]) -> Result<(), InvalidRevocation> {
        let now = (self.0.options.clock.now()).map_or(0, |now| now.unix.as_secs());
        // Signatures are checked outside the lock, which every task takes.
        let known = lock(&self.0.shared.revocations).clone().unwrap_or_default();
        let latest = known.update(snapshot, now)?;
        let mut held = lock(&self.0.shared.revocations);
        *held = Some(match &*held {
            Some(held) if *held != known => held.merge(&latest),
            _ => latest,
        });
        Ok(())
    }

    /// For a shutdown: from now on, a task that has no turn is denied, so that its caller may
    /// safely try another agent.
    pub fn stop_queueing(&self) {
        if let Some(queue) = &self.0.shared.queue {
            queue.close();
        }
    }

    /// The waiting tasks and handshakes that can go on. Look after each step and after dropping a
    /// delivery, and end their [`Step::Wait`].
    pub fn due_tickets(&self) -> Vec<Ticket> {
        let mut due = self.0.shared.attester_line.due();
        due.extend(self.0.shared.queue.iter().flat_map(Queue::due));
        due
    }

    /// Starts on an HTTP request whose body has not been read.
    pub fn receive(&self, head: &RequestHead<'_>) -> (Delivery, Step) {
        self.0.shared.prekeys.wipe_expired();
        Delivery::start(Arc::clone(&self.0), head)
    }
}

impl fmt::Debug for Callee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Callee(public {})", self.public_key())
    }
}
