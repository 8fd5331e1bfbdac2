//! What the application asks of a sealed call.

use std::fmt;
use std::time::Duration;

use crate::clock::DEFAULT_TIMEOUT;
use crate::crypto::Secret;
use crate::sealed::{DEFAULT_MAX_DATA_BYTES, InnerRequest};

/// A task to send. Only the appraised key can read any of it, and one signature covers all of it.
#[derive(Clone)]
#[non_exhaustive]
pub struct Task {
    /// The capability asked for.
    pub capability: String,
    /// What the task says. The callee sets its limit: 64 MiB by default.
    pub payload: Option<Vec<u8>>,
    /// The name of the provenance record; a fresh one if absent. It is not an idempotency key.
    pub record_id: Option<String>,
    /// The previous hop's `record_hash`.
    pub parent_record_hash: Option<String>,
    /// Whether to attest the caller too, with a [`Step::Attest`](super::Step::Attest).
    pub attest_caller: bool,
    /// Makes the task an HTTP request, whose body is the payload. From the first of these on, the
    /// caller reuses an appraisal, as it does after [`Caller::connect`](crate::Caller::connect).
    ///
    /// For two minutes after an unsafe request, such as a POST, fails in a way that it may have run,
    /// the same request gets that failure again and is not sent. The header `ca2a-repeat: allow`
    /// sends it all the same.
    pub http: Option<InnerRequest>,
    /// If that request follows a redirect, the `request_sha256` of the one that the application
    /// made. That one has run, so no failure of this one says `not_started`.
    pub redirected_from: Option<[u8; 32]>,
    /// Only `danger` sets these.
    pub(crate) fixed_secrets: Option<Secrets>,
}

/// What makes one request differ from every other.
#[derive(Clone)]
pub(crate) struct Secrets {
    pub(crate) key_seed: Secret,
    pub(crate) session: [u8; 32],
}

impl Task {
    /// A task that asks for `capability`, and carries nothing yet.
    pub fn new(capability: impl Into<String>) -> Self {
        Self {
            capability: capability.into(),
            payload: None,
            record_id: None,
            parent_record_hash: None,
            attest_caller: false,
            http: None,
            redirected_from: None,
            fixed_secrets: None,
        }
    }
}

impl fmt::Debug for Task {
    // Even the capability is private here.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").finish_non_exhaustive()
    }
}

/// The limits of one sealed call.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The time for the whole call, at most 24 hours. If absent it is 30 seconds, or 10 minutes
    /// for a stream or an HTTP request.
    pub timeout: Option<Duration>,
    /// How long to wait for each authenticated chunk, from the reply's headers on: 60 seconds.
    /// A callee with nothing to say sends padding every 15 seconds.
    pub idle_timeout: Duration,
    /// The most bytes in one item of a stream, or in a plain call's whole output, where each item
    /// counts 64 more: [`DEFAULT_MAX_DATA_BYTES`].
    pub max_output_bytes: u64,
}

impl Options {
    pub(crate) const LONG_TIMEOUT: Duration = Duration::from_secs(10 * 60);

    pub(super) fn timeout_or_default(&self, is_long: bool) -> Duration {
        let default = if is_long {
            Self::LONG_TIMEOUT
        } else {
            DEFAULT_TIMEOUT
        };
        self.timeout.unwrap_or(default)
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            timeout: None,
            idle_timeout: Duration::from_secs(60),
            max_output_bytes: DEFAULT_MAX_DATA_BYTES,
        }
    }
}
