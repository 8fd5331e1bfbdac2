//! What all of a callee's deliveries share, and what outlasts a change of its options.

use std::mem;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use super::attester_line::AttesterLine;
use super::budget::Budget;
use super::denial::{self, Denial};
use super::journal::Warnings;
use super::keyring::Keyring;
use super::known_chains::KnownChains;
use super::lobby::Lobby;
use super::prekeys::Prekeys;
use super::queue::{Queue, Tickets};
use super::rate::Rates;
use super::signer_offers::SignerOffers;
use super::{CalleeOptions, InvalidConfiguration, MemoryStore, Store, challenge, delivery};
use crate::credential::Chain;
use crate::crypto::{self, Secret};
use crate::keys::{ChannelKey, VerifyingKey};
use crate::process::{Process, lock};
use crate::revocation::Snapshot;

pub(super) struct Shared {
    pub(super) keyring: Keyring,
    pub(super) prekeys: Prekeys,
    pub(super) signer_offers: SignerOffers,
    pub(super) challenge_secret: Secret,
    /// Absent when the host keeps the records.
    pub(super) memory: Option<MemoryStore>,
    pub(super) known_chains: KnownChains,
    pub(super) lobby: Lobby<delivery::State>,
    pub(super) attester_line: AttesterLine,
    pub(super) budget: Budget,
    pub(super) rates: Rates,
    /// The latest options', so that a refusal also ends the streams that are open.
    refused_users: Mutex<Vec<VerifyingKey>>,
    /// Absent when any number of handlers may run at once.
    pub(super) queue: Option<Queue>,
    pub(super) revocations: Mutex<Option<Snapshot>>,
    /// The process that made the callee.
    pub(super) process: Process,
    pub(super) has_advised: AtomicBool,
    pub(super) warnings: Warnings,
}

impl Shared {
    /// Takes the secrets, the store and the revocations out of `options`.
    pub(super) fn new(options: &mut CalleeOptions) -> Result<Self, InvalidConfiguration> {
        let key = (options.channel_key.take()).map_or_else(ChannelKey::generate, Ok)?;
        let memory = match options.store.take() {
            None => Some(MemoryStore::new(Arc::clone(&options.clock))),
            Some(Store::Memory(store)) => Some(store),
            Some(Store::Host) => None,
        };
        let tickets = Tickets::default();
        Ok(Self {
            keyring: Keyring::new(key, mem::take(&mut options.previous_channel_keys)),
            prekeys: Prekeys::default(),
            signer_offers: SignerOffers::default(),
            challenge_secret: take_challenge_secret(options).map_or_else(crypto::random, Ok)?,
            memory,
            known_chains: KnownChains::default(),
            lobby: Lobby::new(options.payload_budget),
            attester_line: AttesterLine::new(tickets.clone()),
            budget: Budget::new(options.payload_budget),
            rates: Rates::default(),
            refused_users: Mutex::new(mem::take(&mut options.refused_users)),
            queue: (options.max_concurrent_tasks)
                .map(|limit| Queue::new(limit, options.max_tasks_of_subject, tickets)),
            revocations: Mutex::new(take_revocations(options)?),
            process: Process::current(),
            has_advised: AtomicBool::new(false),
            warnings: Warnings::default(),
        })
    }

    /// The same for options that follow `old`. It changes nothing until all of them have passed.
    pub(super) fn carry_on(
        &self,
        old: &CalleeOptions,
        new: &mut CalleeOptions,
    ) -> Result<(), InvalidConfiguration> {
        let is_host_store = matches!(new.store.take(), Some(Store::Host));
        let secret = take_challenge_secret(new);
        let changes = [
            (is_host_store == self.memory.is_some(), "the store"),
            (
                secret.is_some_and(|secret| secret != self.challenge_secret),
                "the challenge secret",
            ),
            (
                new.challenge_lifetime != old.challenge_lifetime,
                "the challenge lifetime",
            ),
            (
                new.payload_budget != old.payload_budget,
                "the payload budget",
            ),
            (
                new.max_concurrent_tasks != old.max_concurrent_tasks,
                "the limit on concurrent tasks",
            ),
        ];
        if let Some((_, name)) = changes.into_iter().find(|(has_changed, _)| *has_changed) {
            return Err(InvalidConfiguration(
                format!("{name} can change only with a restart").into(),
            ));
        }
        if let Some(snapshot) = take_revocations(new)? {
            let mut known = lock(&self.revocations);
            *known = Some(known.take().unwrap_or_default().merge(&snapshot));
        }
        if let Some(key) = new
            .channel_key
            .take()
            .filter(|key| key.public != self.keyring.current().public)
        {
            self.keyring
                .rotate(key, new.challenge_seconds(), &new.clock);
        }
        (self.keyring).replace_listed(mem::take(&mut new.previous_channel_keys));
        *lock(&self.refused_users) = mem::take(&mut new.refused_users);
        Ok(())
    }

    /// A refused user could otherwise come back under a key that it has delegated to.
    pub(super) fn check_not_refused(&self, chain: &Chain) -> Result<(), Denial> {
        let refused = lock(&self.refused_users);
        match (chain.credentials().iter()).any(|hop| refused.contains(&hop.subject)) {
            true => Err(denial::USER_NOT_SERVED.because("this agent refuses a key in the chain")),
            false => Ok(()),
        }
    }
}

fn take_challenge_secret(options: &mut CalleeOptions) -> Option<Secret> {
    let supplied = options.challenge_secret.take()?;
    Some(crypto::derive_key(None, &[&supplied], challenge::DOMAIN))
}

fn take_revocations(options: &mut CalleeOptions) -> Result<Option<Snapshot>, InvalidConfiguration> {
    let now = options.clock.now().map_or(0, |now| now.unix.as_secs());
    let snapshot = (options.revocations.take()).map(|snapshot| snapshot.received_at(now));
    (snapshot.transpose()).map_err(|error| InvalidConfiguration(error.to_string().into()))
}
