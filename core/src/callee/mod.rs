//! The callee's side: admit a task, run it at most once, and answer with an authenticated reply.
//!
//! The host passes each HTTP request to [`Callee::receive`] and carries out the [`Step`]s of the
//! [`Delivery`] until one says that it is over.

// Every profile shares `handshake`, `claim`, `admission` and `gate`. Each profile's envelope, and
// the order in which it uses them, are in `base` and `sealed`.
mod admission;
pub(crate) mod attestation;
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
mod options;
mod queue;
pub(crate) mod sealed;
mod shares;
pub(crate) mod step;
mod store;
pub(crate) mod task;

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

pub use attestation::{AttestationRequirement, CallerAttestation};
pub use delivery::Delivery;
pub use gateway::{GatewayOptions, ScreenedRequest, Users};
pub use http::{HttpResponse, RequestHead};
pub use journal::{DeliveryOutcome, DeliveryRecord, Notice};
pub use options::{CalleeOptions, InvalidConfiguration, Policy, Store};
pub use queue::Ticket;
pub use sealed::{SealedCalls, SealedOptions};
pub use step::{Answer, Step};
pub use store::{DEFAULT_STORE_CAPACITY, MemoryStore, REDIS_SCRIPT, redis_keys};
pub use task::{Request, Task};

pub use gateway::cards::{A2A_BINDING, public_card};

use self::budget::Budget;
use self::keyring::Keyring;
use self::known_chains::KnownChains;
use self::queue::Queue;
use crate::crypto::{self, Secret};
use crate::keys::{ChannelKey, ChannelPublicKey};
use crate::process::{Process, lock};
use crate::revocation::{InvalidRevocation, Snapshot};

/// An agent's endpoints. Clones share their keys and their record of requests.
#[derive(Clone)]
pub struct Callee(Arc<Settings>);

struct Settings {
    /// Its secrets, its store and its revocations have moved to the fields below.
    options: CalleeOptions,
    keyring: Keyring,
    challenge_secret: Secret,
    /// Absent when the host keeps the records.
    memory: Option<MemoryStore>,
    known_chains: KnownChains,
    budget: Budget,
    /// Absent when any number of handlers may run at once.
    queue: Option<Queue>,
    revocations: Mutex<Option<Snapshot>>,
    /// The process that made the callee.
    process: Process,
    has_advised: AtomicBool,
}

impl Callee {
    /// Checks the options, and makes whichever secrets they do not supply.
    pub fn new(mut options: CalleeOptions) -> Result<Self, InvalidConfiguration> {
        options.settle_gateway()?;
        options.check()?;
        let key = options
            .channel_key
            .take()
            .map_or_else(ChannelKey::generate, Ok)?;
        let keyring = Keyring::new(key, std::mem::take(&mut options.previous_channel_keys));
        let challenge_secret = match options.challenge_secret.take() {
            Some(supplied) => crypto::derive_key(None, &[&supplied], challenge::DOMAIN),
            None => crypto::random()?,
        };
        let memory = match options.store.take() {
            None => Some(MemoryStore::new(Arc::clone(&options.clock))),
            Some(Store::Memory(store)) => Some(store),
            Some(Store::Host) => None,
        };
        let now = options.clock.now().map_or(0, |now| now.unix.as_secs());
        let revocations = (options.revocations.take())
            .map(|snapshot| snapshot.received_at(now))
            .transpose()
            .map_err(|error| InvalidConfiguration(error.to_string().into()))?;
        Ok(Self(Arc::new(Settings {
            keyring,
            challenge_secret,
            memory,
            known_chains: KnownChains::default(),
            budget: Budget::new(options.payload_budget),
            queue: options.max_concurrent_tasks.map(Queue::new),
            revocations: Mutex::new(revocations),
            process: Process::current(),
            has_advised: AtomicBool::new(false),
            options,
        })))
    }

    /// The key that handshakes offer now.
    pub fn public_key(&self) -> ChannelPublicKey {
        self.0.keyring.current()
    }

    /// Offers `key` from now on. Calls that began under the old key are served until their
    /// challenges expire.
    pub fn rotate_key(&self, key: ChannelKey) {
        let options = &self.0.options;
        // A handshake that is under way may still issue a challenge under the old key, so that key
        // is kept for longer than one challenge lasts.
        self.0
            .keyring
            .rotate(key, options.challenge_lifetime * 2, &options.clock);
    }

    /// Adds the statements of a newer snapshot. Those that were known stay, so an older or emptied
    /// snapshot brings no credential back.
    pub fn update_revocations(&self, snapshot: &[u8]) -> Result<(), InvalidRevocation> {
        let now = (self.0.options.clock.now()).map_or(0, |now| now.unix.as_secs());
        // Signatures are checked outside the lock, which every task takes.
        let known = lock(&self.0.revocations).clone().unwrap_or_default();
        let latest = known.update(snapshot, now)?;
        let mut held = lock(&self.0.revocations);
        *held = Some(match &*held {
            Some(held) if *held != known => held.merge(&latest),
            _ => latest,
        });
        Ok(())
    }

    /// For a shutdown: from now on, a task that has no turn is denied, so that its caller may
    /// safely try another agent.
    pub fn stop_queueing(&self) {
        if let Some(queue) = &self.0.queue {
            queue.close();
        }
    }

    /// The waiting tasks that can go on. Look after each step and after dropping a delivery,
    /// and end their [`Step::Wait`].
    pub fn due_tickets(&self) -> Vec<Ticket> {
        self.0.queue.as_ref().map(Queue::due).unwrap_or_default()
    }

    /// Starts on an HTTP request whose body has not been read.
    pub fn receive(&self, head: &RequestHead<'_>) -> (Delivery, Step) {
        Delivery::start(Arc::clone(&self.0), head)
    }
}

impl fmt::Debug for Callee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Callee(public {})", self.public_key())
    }
}
