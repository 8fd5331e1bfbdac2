//! What a delivery tells its operator: how it ended, and what went wrong on the agent's side.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::Settings;
use super::authenticated::Authenticated;
use super::denial::{Cause, Denial};
use crate::clock::Timestamp;
use crate::keys::VerifyingKey;
use crate::outcome::{Stage, StageName};
use crate::process::lock;
use crate::receipt::Receipt;
use crate::shape::values::Timespan;

/// How often a warning that anyone can provoke is given.
pub(crate) const WARNING_INTERVAL: Duration = Duration::from_secs(60);

const FORKED: &str = "this callee was made before the process forked, so its memory store refuses \
    every call. Do not preload the app, and give several workers one channel key, one challenge \
    secret and a shared store";
const OTHER_WORKER: &str = "a task came for a handshake that this process did not make. That is \
    harmless just after a restart. But the memory store serves exactly one worker: give several \
    workers one channel key, one challenge secret and a shared store";

shape! {
    /// How a task's delivery ended, as far as the callee can tell.
    #[non_exhaustive]
    pub names DeliveryOutcome as OutcomeName [output] {
        /// The reply was an acceptance.
        Accepted = "accepted",
        /// The reply was a denial.
        Denied = "denied",
        /// The request gave no key for a reply, so its refusal proves nothing to the caller.
        Unauthenticated = "unauthenticated",
        /// No whole reply went out.
        Lost = "lost",
    }
}

shape! {
    /// One delivery of a task, for a log or a metric. It holds no payload and no output, and nothing
    /// of a request whose holder proof did not verify but its digest.
    #[derive(Clone, Debug, PartialEq, Eq)]
    #[non_exhaustive]
    pub struct DeliveryRecord as RecordFields [output] {
        /// How it ended.
        pub outcome: DeliveryOutcome as OutcomeName,
        /// Where it stopped. A resend that got the first reply again has [`Stage::Duplicate`].
        pub stage: Option<Stage> as Option<StageName>,
        /// A denial's code.
        pub code: Option<String>,
        /// The leaf's subject.
        pub subject: Option<VerifyingKey> as Option<String>,
        /// On whose behalf it called.
        pub user: Option<VerifyingKey> as Option<String>,
        /// The leaf's ID. Its issuer chose it, so escape it.
        pub credential_id: Option<String>,
        /// The capability asked for. It is the caller's text, so escape it.
        pub capability: Option<String>,
        /// The caller's name for the provenance record. Escape that too.
        pub record_id: Option<String>,
        /// The digest that the caller's outcome has.
        pub request_sha256: Option<[u8; 32]> as Option<String>,
        /// The digest of the request that led to this one, in the caller's word.
        pub parent_request_sha256: Option<[u8; 32]> as Option<String>,
        /// The method, if the task is an HTTP request.
        pub http_method: Option<String>,
        /// The status of its response, if it got one.
        pub http_status: Option<u16>,
        /// From the request's headers until now.
        pub duration: Duration as Timespan,
    }
}

/// Something for the agent's log, which its caller is never told.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// Why what the handler or the policy gave could not be used. It may name keys of a readable result.
    UnusableResult(String),
    /// A likely mistake in how the agent is run. Each callee gives advice once.
    Advice(&'static str),
    /// Requests are being refused for load. Each callee says so once a minute for each limit.
    Overload(&'static str),
}

/// When each warning was last given, on the monotonic clock.
#[derive(Default)]
pub(super) struct Warnings(Mutex<BTreeMap<&'static str, Duration>>);

impl Warnings {
    fn give(&self, warning: &'static str, now: Duration) -> Option<Notice> {
        let mut given = lock(&self.0);
        if (given.get(warning)).is_some_and(|last| now.saturating_sub(*last) < WARNING_INTERVAL) {
            return None;
        }
        given.insert(warning, now);
        Some(Notice::Overload(warning))
    }
}

pub(super) struct Journal {
    pub(super) record: DeliveryRecord,
    pub(super) receipt: Option<Receipt>,
    cause: Option<Cause>,
    began: Option<Timestamp>,
}

impl Journal {
    pub(super) fn new(settings: &Settings) -> Self {
        let record = DeliveryRecord {
            outcome: DeliveryOutcome::Lost,
            stage: None,
            code: None,
            subject: None,
            user: None,
            credential_id: None,
            capability: None,
            record_id: None,
            request_sha256: None,
            parent_request_sha256: None,
            http_method: None,
            http_status: None,
            duration: Duration::ZERO,
        };
        Self {
            record,
            receipt: None,
            cause: None,
            began: settings.options.clock.now(),
        }
    }

    pub(super) fn identify(&mut self, request: &Authenticated) {
        let (intent, leaf) = (&request.intent, request.intent.chain.leaf());
        (self.record.subject, self.record.user) = (Some(leaf.subject), Some(intent.user));
        self.record.credential_id = Some(leaf.credential_id.clone());
        self.record.parent_request_sha256 = intent.parent_request_sha256;
        self.record.capability = Some(intent.capability.clone());
        self.record.record_id = Some(intent.record_id.clone());
    }

    pub(super) fn set(&mut self, outcome: DeliveryOutcome, stage: Option<Stage>) {
        (self.record.outcome, self.record.stage) = (outcome, stage);
    }

    /// The handler has started, and there is no reply yet.
    pub(super) fn start(&mut self) {
        self.set(DeliveryOutcome::Lost, Some(Stage::Handler));
    }

    pub(super) fn deny(&mut self, denial: &Denial, stage: Option<Stage>) {
        self.set(DeliveryOutcome::Denied, stage);
        self.record.code = Some(denial.code().to_owned());
        self.cause.clone_from(&denial.cause);
    }

    /// The denial goes out unsigned.
    pub(super) fn refuse(&mut self, denial: &Denial) {
        self.deny(denial, None);
        self.record.outcome = DeliveryOutcome::Unauthenticated;
    }

    pub(super) fn record(&self, settings: &Settings) -> DeliveryRecord {
        let times = settings.options.clock.now().zip(self.began);
        let duration = times.map(|(now, began)| now.monotonic.saturating_sub(began.monotonic));
        DeliveryRecord {
            duration: duration.unwrap_or_default(),
            ..self.record.clone()
        }
    }

    pub(super) fn take_notice(&mut self, settings: &Settings) -> Option<Notice> {
        let was_refused = self.record.code.is_some();
        let advice = match self.cause.take() {
            Some(Cause::UnusableResult(why)) => return Some(Notice::UnusableResult(why)),
            Some(Cause::Overload(warning)) => {
                return (settings.shared.warnings)
                    .give(warning, settings.options.clock.now()?.monotonic);
            }
            _ if settings.shared.memory.is_none() || !was_refused => return None,
            _ if !settings.shared.process.is_current() => FORKED,
            Some(Cause::UnknownHandshake) => OTHER_WORKER,
            None => return None,
        };
        // Anyone can send such a request, and so could fill the log.
        (!settings.shared.has_advised.swap(true, Ordering::Relaxed))
            .then_some(Notice::Advice(advice))
    }
}
