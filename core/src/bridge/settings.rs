//! A callee's settings and constants, in terms of shapes.

use std::sync::Arc;
use std::time::Duration;

use crate::callee::attestation::RequirementName;
use crate::callee::journal::WARNING_INTERVAL;
use crate::callee::sealed::options::SealedCallsName;
use crate::callee::{
    Callee, CalleeOptions, GatewayOptions, InvalidConfiguration, Policy, REDIS_SCRIPT,
    SealedOptions, Store, Users, attester_line,
};
use crate::clock::Clock;
use crate::keys::ChannelKey;
use crate::shape::Cross;
use crate::shape::values::{Bytes, SecretBytes, Timespan};
use crate::trust::Trust;

const HANDLER_THREADS: u64 = 160;

shape! { [output] struct CalleeConstants {
    redis_script: String,
    default_namespace: String,
    // For the replies that the core hands over whole, and so does not time.
    default_write_timeout: Timespan,
    // For a host that runs the application's functions on threads.
    handler_threads: u64,
    admission_threads: u64,
    attester_threads: u64,
    // For an HTTP server. The first is also for a TLS handshake, and for a new connection's silence.
    head_timeout: Timespan,
    idle_timeout: Timespan,
    // How often to log what anyone can provoke.
    warning_interval: Timespan,
}}

// An absent option keeps the core's default.
shape! { [input] struct CalleeFields {
    trusted_issuers: Vec<String>,
    // Absent when the host has a policy.
    capabilities: Option<Vec<String>>,
    max_depth: Option<u64>,
    attest: bool,
    require_caller_attestation: Option<RequirementName>,
    caller_trust: Option<Trust>,
    channel_key: Option<ChannelKey>,
    previous_channel_keys: Vec<ChannelKey>,
    challenge_secret: Option<SecretBytes>,
    challenge_lifetime: Option<Timespan>,
    store: Option<Store>,
    store_capacity: Option<u64>,
    duplicate_wait: Option<Timespan>,
    read_timeout: Option<Timespan>,
    // Whether the default of the next is that for handlers that each need a thread.
    has_handler_threads: bool,
    max_concurrent_tasks: Option<u64>,
    queue_timeout: Option<Timespan>,
    ask_for_revocations: bool,
    max_revocation_staleness: Option<Timespan>,
    health_path: Option<String>,
    legacy: bool,
    cors_origins: Vec<String>,
    sealed: Option<SealedCallsName>,
    receipts: bool,
    // Whether the defaults of the next two are those for a Worker.
    has_little_memory: bool,
    max_payload_bytes: Option<u64>,
    payload_budget: Option<u64>,
    upload_timeout: Option<Timespan>,
    write_timeout: Option<Timespan>,
    gateway: Option<GatewayFields>,
}}

shape! { [input] struct GatewayFields {
    capability: String,
    // Exactly one of these two.
    user: Option<String>,
    many_users: bool,
    screen: bool,
    public_paths: Vec<String>,
    public_card: Option<Bytes>,
    allow_push_notifications: bool,
}}

pub fn callee_constants() -> CalleeConstants {
    CalleeConstants {
        redis_script: REDIS_SCRIPT.into(),
        default_namespace: "default".into(),
        default_write_timeout: SealedOptions::default().write_timeout.cross(),
        handler_threads: HANDLER_THREADS,
        admission_threads: 40,
        attester_threads: attester_line::TURNS as u64,
        head_timeout: Duration::from_secs(10).cross(),
        // Callers and most load balancers close theirs first, so that no task crosses our close.
        idle_timeout: Duration::from_secs(75).cross(),
        warning_interval: WARNING_INTERVAL.cross(),
    }
}

pub fn new_callee(
    given: CalleeFields,
    clock: Arc<dyn Clock>,
) -> Result<Callee, InvalidConfiguration> {
    let issuers = given.trusted_issuers.iter().map(|key| key.parse());
    let policy = (given.capabilities).map_or(Policy::Host, Policy::Capabilities);
    let mut defaults = CalleeOptions::new(issuers.collect::<Result<_, _>>()?, policy, clock);
    let time = |given: Option<Timespan>, default| given.map_or(default, |time| time.0);
    if given.has_little_memory {
        defaults.fit_small_host();
    }
    if given.has_handler_threads {
        defaults.fit_threads(HANDLER_THREADS);
    }
    let sealed = &defaults.sealed;
    Callee::new(CalleeOptions {
        max_depth: given.max_depth.unwrap_or(defaults.max_depth),
        attest: given.attest,
        require_caller_attestation: given.require_caller_attestation.cross(),
        caller_trust: given.caller_trust,
        channel_key: given.channel_key,
        previous_channel_keys: given.previous_channel_keys,
        challenge_secret: given.challenge_secret,
        challenge_lifetime: time(given.challenge_lifetime, defaults.challenge_lifetime),
        store: given.store,
        store_capacity: given.store_capacity.unwrap_or(defaults.store_capacity),
        duplicate_wait: time(given.duplicate_wait, defaults.duplicate_wait),
        read_timeout: time(given.read_timeout, defaults.read_timeout),
        max_concurrent_tasks: given.max_concurrent_tasks.or(defaults.max_concurrent_tasks),
        queue_timeout: time(given.queue_timeout, defaults.queue_timeout),
        payload_budget: given.payload_budget.unwrap_or(defaults.payload_budget),
        ask_for_revocations: given.ask_for_revocations,
        max_revocation_staleness: given.max_revocation_staleness.cross(),
        health_path: given.health_path,
        legacy: given.legacy,
        cors_origins: given.cors_origins,
        sealed: SealedOptions {
            calls: given.sealed.map_or(sealed.calls, Cross::cross),
            receipts: given.receipts,
            max_payload_bytes: given.max_payload_bytes.unwrap_or(sealed.max_payload_bytes),
            upload_timeout: time(given.upload_timeout, sealed.upload_timeout),
            write_timeout: time(given.write_timeout, sealed.write_timeout),
        },
        gateway: given.gateway.map(TryInto::try_into).transpose()?,
        ..defaults
    })
}

impl TryFrom<GatewayFields> for GatewayOptions {
    type Error = InvalidConfiguration;

    fn try_from(given: GatewayFields) -> Result<Self, InvalidConfiguration> {
        Ok(Self {
            rules: Vec::new(),
            capability: given.capability,
            users: Users::choose(given.user.as_deref(), given.many_users)?,
            screen: given.screen,
            public_paths: given.public_paths,
            public_card: given.public_card,
            allow_push_notifications: given.allow_push_notifications,
        })
    }
}
