//! A callee's settings, and the combinations that cannot work.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use zeroize::Zeroizing;

use super::http::is_free_path;
use super::{AttestationRequirement, DEFAULT_STORE_CAPACITY, MemoryStore, budget, store};
use crate::clock::{Clock, check_lifetime, check_long_lifetime};
use crate::failure::InvalidInput;
use crate::keys::{ChannelKey, VerifyingKey};
use crate::revocation::Snapshot;
use crate::trust::Trust;

/// Which capabilities the agent serves.
#[derive(Clone, Debug)]
pub enum Policy {
    /// These, to anyone whose chain grants them.
    Capabilities(Vec<String>),
    /// Whatever the host answers to each [`Step::Authorize`](super::Step::Authorize).
    Host,
}

/// Where the record of requests is kept.
#[derive(Clone, Debug)]
pub enum Store {
    /// In this process, for one worker.
    Memory(MemoryStore),
    /// Wherever the host carries out each [`Step::Store`](super::Step::Store).
    Host,
}

/// A callee's settings.
#[non_exhaustive]
pub struct CalleeOptions {
    /// The keys that may be the root of a chain.
    pub trusted_issuers: Vec<VerifyingKey>,
    /// Which capabilities are served.
    pub policy: Policy,
    /// The source of time.
    pub clock: Arc<dyn Clock>,
    /// The greatest `depth` that a credential may have: 8.
    pub max_depth: u64,
    /// Keys whose calls are denied, with those of every key that they have delegated to: none.
    pub refused_users: Vec<VerifyingKey>,
    /// How often each user may call: without limit.
    pub rate: Option<super::Rate>,
    /// Whether the host gives evidence at each [`Step::Attest`](super::Step::Attest). If not,
    /// offers are software-only.
    pub attest: bool,
    /// What a caller must show about its own workload. If absent, that is hardware evidence if there
    /// is a `caller_trust`, and otherwise nothing.
    pub require_caller_attestation: Option<AttestationRequirement>,
    /// Appraises callers' hardware evidence, which is refused without it.
    pub caller_trust: Option<Trust>,
    /// The channel key that every worker shares; a fresh one if absent. It needs a `store`.
    pub channel_key: Option<ChannelKey>,
    /// Keys that are no longer offered, under which other workers may have begun calls.
    pub previous_channel_keys: Vec<ChannelKey>,
    /// The secret, of 32 to 1,024 bytes, that every worker shares; a fresh one if absent.
    pub challenge_secret: Option<Zeroizing<Vec<u8>>>,
    /// How long a challenge, and with it a record, lasts: 60 seconds. Each prekey is offered for five
    /// times as long, but for 5 minutes at most.
    pub challenge_lifetime: Duration,
    /// Where records are kept; in memory if absent.
    pub store: Option<Store>,
    /// The bytes that the records may take: [`DEFAULT_STORE_CAPACITY`].
    pub store_capacity: u64,
    /// How long a resent request waits for the first reply: 10 seconds.
    pub duplicate_wait: Duration,
    /// How long a request's body may take to arrive: 10 seconds.
    pub read_timeout: Duration,
    /// How many handlers may run at once. Other tasks wait, and subjects take turns. If absent,
    /// only `payload_budget` bounds them.
    pub max_concurrent_tasks: Option<u64>,
    /// How many of those turns a chain's first subject may hold, with all its delegates.
    pub(crate) max_tasks_of_subject: Option<u64>,
    /// How long a task may wait for its turn: 25 seconds, so that a caller with the default
    /// timeout hears that it never started.
    pub queue_timeout: Duration,
    /// The bytes that the payloads of all tasks in progress may take, running or waiting: 256 MiB.
    /// Subjects share it as they share the store, but each has room for one largest payload. The
    /// rest of those tasks may take as much again, and requests whose sender is not yet known a quarter.
    pub payload_budget: u64,
    /// What has been revoked so far: nothing. See
    /// [`Callee::update_revocations`](super::Callee::update_revocations).
    pub revocations: Option<Snapshot>,
    /// Whether each task asks its host for newer revocations: no.
    /// If so, no task starts until there is a snapshot.
    pub ask_for_revocations: bool,
    /// If set, tasks are denied unless there is a snapshot of revocations no older than this.
    pub max_revocation_staleness: Option<Duration>,
    /// A path that answers 200 while the store answers and the snapshot of revocations is good,
    /// and 503 otherwise: none.
    pub health_path: Option<String>,
    /// Whether the legacy endpoint, whose replies anyone can forge, is served: no.
    pub legacy: bool,
    /// The origins whose pages may call, or `*`: none.
    pub cors_origins: Vec<String>,
    /// Whether and how sealed calls are served: beside base calls.
    pub sealed: super::SealedOptions,
    /// Makes the callee take HTTP requests in place of plain tasks: no.
    pub gateway: Option<super::GatewayOptions>,
}

impl CalleeOptions {
    /// The defaults that each field names.
    pub fn new(trusted_issuers: Vec<VerifyingKey>, policy: Policy, clock: Arc<dyn Clock>) -> Self {
        Self {
            trusted_issuers,
            policy,
            clock,
            max_depth: crate::revocation::DEFAULT_MAX_DEPTH,
            refused_users: Vec::new(),
            rate: None,
            attest: false,
            require_caller_attestation: None,
            caller_trust: None,
            channel_key: None,
            previous_channel_keys: Vec::new(),
            challenge_secret: None,
            challenge_lifetime: Duration::from_secs(60),
            store: None,
            store_capacity: DEFAULT_STORE_CAPACITY,
            duplicate_wait: Duration::from_secs(10),
            read_timeout: Duration::from_secs(10),
            max_concurrent_tasks: None,
            max_tasks_of_subject: None,
            queue_timeout: Duration::from_secs(25),
            payload_budget: budget::DEFAULT_BYTES,
            revocations: None,
            ask_for_revocations: false,
            max_revocation_staleness: None,
            health_path: None,
            legacy: false,
            cors_origins: Vec::new(),
            sealed: super::SealedOptions::default(),
            gateway: None,
        }
    }

    /// Sets the limits for a host with little memory, such as a Cloudflare Worker: 16 MiB a sealed
    /// payload, and 32 MiB in all.
    pub fn fit_small_host(&mut self) {
        self.payload_budget = 32 << 20;
        self.sealed.max_payload_bytes = 16 << 20;
    }

    /// Sets the limits for a host that runs each handler on one of so many threads. A stream
    /// may keep its thread for hours, so no subject gets more than a quarter of them.
    pub fn fit_threads(&mut self, threads: u64) {
        (self.max_concurrent_tasks, self.max_tasks_of_subject) = (Some(threads), Some(threads / 4));
    }

    /// A store counts whole seconds.
    pub(super) fn challenge_seconds(&self) -> u64 {
        self.challenge_lifetime.as_millis().div_ceil(1000) as u64
    }

    pub(super) fn caller_requirement(&self) -> AttestationRequirement {
        (self.require_caller_attestation).unwrap_or(match self.caller_trust {
            Some(_) => AttestationRequirement::Hardware,
            None => AttestationRequirement::None,
        })
    }

    /// Fills in what follows from other options, and checks them all.
    pub(super) fn settle(&mut self) -> Result<(), InvalidConfiguration> {
        self.settle_gateway()?;
        self.check()
    }

    fn settle_gateway(&mut self) -> Result<(), InvalidConfiguration> {
        let Some(gateway) = &mut self.gateway else {
            return Ok(());
        };
        if self.sealed.calls != super::SealedCalls::Require {
            let sentence = "a gateway must require sealed calls";
            return Err(InvalidConfiguration(sentence.into()));
        }
        if let Policy::Capabilities(served) = &mut self.policy {
            served.push(gateway.capability.clone());
            served.extend(gateway.rules.iter().map(|rule| rule.capability.clone()));
        }
        gateway.settle()
    }

    fn check(&self) -> Result<(), InvalidConfiguration> {
        check_lifetime("the challenge lifetime", self.challenge_lifetime)?;
        check_lifetime("the duplicate wait", self.duplicate_wait)?;
        check_lifetime("the read timeout", self.read_timeout)?;
        check_long_lifetime("the queue timeout", self.queue_timeout)?;
        self.sealed.check()?;

        let has_key = self.channel_key.is_some();
        let is_shared = matches!(self.store, Some(Store::Host));
        let needs_hardware = self.caller_requirement() == AttestationRequirement::Hardware;
        let mistakes = [
            (
                self.trusted_issuers.is_empty(),
                "a callee needs at least one trusted issuer",
            ),
            (
                matches!(&self.policy, Policy::Capabilities(served) if served.is_empty()),
                "a callee needs at least one capability",
            ),
            (
                (has_key || !self.previous_channel_keys.is_empty()) && self.store.is_none(),
                "a supplied channel key needs an explicit store: a shared one for several \
                 workers, or the memory store for exactly one",
            ),
            (
                has_key && is_shared && self.challenge_secret.is_none(),
                "workers that share a channel key and a store need a challenge secret too",
            ),
            (
                self.challenge_secret
                    .as_ref()
                    .is_some_and(|secret| !(32..=1024).contains(&secret.len())),
                "the challenge secret must have at least 32 bytes, and at most 1,024",
            ),
            (
                !store::CAPACITIES.contains(&self.store_capacity),
                "the store capacity must be from 4 KiB to 1 TiB",
            ),
            (
                self.rate.is_some_and(|rate| !rate.is_valid()),
                "a rate is at least 1 call in a period of at most a year, for users at a depth of at least 1",
            ),
            (
                self.max_concurrent_tasks == Some(0),
                "the limit on concurrent tasks must be at least 1",
            ),
            (
                (self.health_path.as_deref()).is_some_and(|path| !is_free_path(path)),
                "the health path is one exact path, such as /healthz, and none of the protocol's own",
            ),
            (
                (self.gateway.as_ref().zip(self.health_path.as_ref()))
                    .is_some_and(|(gateway, path)| gateway.public_paths.contains(path)),
                "a public path would hide the gateway's own health check, so choose another health path",
            ),
            (
                needs_hardware && self.caller_trust.is_none(),
                "requiring hardware of callers needs a trust policy to appraise it",
            ),
            (
                self.caller_trust
                    .as_ref()
                    .is_some_and(|trust| !trust.appraises_hardware()),
                "the trust policy for callers must be one that appraises hardware",
            ),
            (
                !self.cors_origins.iter().all(|origin| is_origin(origin)),
                "a CORS origin is `*`, or a lowercase scheme and host with no path, such as \
                 https://app.example",
            ),
        ];
        match mistakes.into_iter().find(|(made, _)| *made) {
            Some((_, sentence)) => Err(InvalidConfiguration(sentence.into())),
            None => Ok(()),
        }
    }
}

/// Whether a browser could send this as `Origin`, since anything else would silently never match.
fn is_origin(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !byte.is_ascii_uppercase() && byte != b'*';
    let host = text.split_once("://").map(|(_, host)| host);
    text == "*" || (text.bytes().all(is_plain) && host.is_some_and(|host| !host.contains('/')))
}

impl fmt::Debug for CalleeOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CalleeOptions")
            .field("trusted_issuers", &self.trusted_issuers)
            .field("policy", &self.policy)
            .finish_non_exhaustive()
    }
}

/// Settings with which a callee cannot work.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidConfiguration(pub(crate) Cow<'static, str>);

impl From<InvalidInput> for InvalidConfiguration {
    fn from(error: InvalidInput) -> Self {
        Self(error.to_string().into())
    }
}
