//! What the application asks for, and within which limits.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::identity::{Identity, IdentityHandle};
use crate::crypto;
use crate::failure::{NotSent, Reason};
use crate::sealed::InnerRequest;
use crate::sealed::http::AppRequestFields;
use crate::shape::values::{Bytes, HeaderFields, JsonInput, LongBytes, Timespan};

shape! {
    /// A task to send, in either profile.
    #[derive(Clone, Default)]
    #[non_exhaustive]
    pub struct Task as TaskFields [input] {
        /// The capability asked for.
        pub capability: String,
        /// Bytes that only the appraised key can open. About 785,000 fit in a base call. The callee
        /// sets the limit for a sealed one: 64 MiB by default. See also [`Task::payload_capacity`].
        pub payload: Option<Bytes> as Option<LongBytes>,
        /// The name of the provenance record; a fresh one if absent. It is not an idempotency key.
        pub record_id: Option<String>,
        // Not public, or a task that came without a grant would pass its `None` on unnoticed.
        pub(crate) identity: Option<Identity> as Option<Arc<IdentityHandle>>,
        /// The previous hop's `record_hash`. An identity that came with a grant brings its own.
        pub parent_record_hash: Option<String>,
        /// Whether to attest the caller too, with a [`Step::Attest`](super::Step::Attest).
        pub attest_caller: bool,
        /// Headers for this call's HTTP requests, such as `traceparent`. They replace the caller's
        /// of the same names. **Anyone on the path can read them.**
        pub headers: Vec<(String, String)> as Vec<HeaderFields>,
        /// The time for the whole call: 30 seconds, or 10 minutes for a stream or an HTTP request.
        /// It is at most 300 seconds in a base call, and 24 hours in a sealed one.
        pub timeout: Option<Duration> as Option<Timespan>,

        /// In a base call, more A2A message fields, such as `parts`, as a JSON object. Anyone on
        /// the path can read them, and the holder proof does not cover them.
        pub message_fields: Option<Bytes> as Option<JsonInput>,

        /// In a sealed call, the capabilities with which the agent may call others for this user.
        /// **A grant holds at every agent** that trusts the same root and serves one of them.
        pub grant: Option<Vec<String>>,
        /// How long that grant holds: until this call's deadline.
        pub grant_lifetime: Option<Duration> as Option<Timespan>,
        /// In a sealed call, whether to ask for a [receipt](crate::receipt).
        pub receipt: bool,
        /// In a sealed call, how long to wait for each authenticated chunk, from the reply's
        /// headers on: 60 seconds. A callee with nothing to say sends padding every 15 seconds.
        pub idle_timeout: Option<Duration> as Option<Timespan>,
        /// In a sealed call, the most bytes in one item of a stream, or else in the whole output,
        /// where each item counts 64 more: 64 MiB.
        pub max_output_bytes: Option<u64>,
        /// Makes a sealed task an HTTP request, whose body is the payload.
        ///
        /// For two minutes after an unsafe request, such as a POST, fails in a way that it may have
        /// run, the same request gets that failure again and is not sent. The header
        /// `ca2a-repeat: allow` sends it all the same.
        pub http: Option<InnerRequest> as Option<AppRequestFields>,
        /// If that request follows a redirect, the `request_sha256` of the one that the application
        /// made. That one has run, so no failure of this one says `not_started`.
        pub redirected_from: Option<[u8; 32]> as Option<String>,
        pub(crate) fixed_secrets: Option<FixedSecrets> as Option<SealedSecretsFields>,
    }
}

shape! {
    /// A test vector's, which only `danger` sets.
    #[derive(Clone)]
    pub(crate) struct FixedSecrets as SealedSecretsFields [input] {
        pub(crate) handshake_secret: Bytes,
        pub(crate) key_seed: Bytes,
    }
}

impl Task {
    /// A task that asks for `capability`, and carries nothing yet.
    pub fn new(capability: impl Into<String>) -> Self {
        Self {
            capability: capability.into(),
            ..Self::default()
        }
    }

    /// The capacity to give a payload of this length, so that a large one is encrypted in place.
    pub fn payload_capacity(length: usize) -> usize {
        const LARGE_BYTES: usize = 1 << 20;
        match length {
            ..LARGE_BYTES => length,
            // Room for the longest head, and for each chunk's length and tag.
            _ => length.saturating_add(LARGE_BYTES + length / 64),
        }
    }

    /// Sends it as `identity`, in place of the caller's own. A handler gives the one that came with
    /// its task's grant, and so acts for that task's user.
    pub fn sent_by(self, identity: Identity) -> Self {
        let identity = Some(identity);
        Self { identity, ..self }
    }

    /// The record ID, or a fresh one. Neither it nor the capability may be empty.
    pub(super) fn take_record_id(&mut self) -> Result<String, NotSent> {
        let record_id = self
            .record_id
            .take()
            .map_or_else(crypto::random_token, Ok)?;
        if self.capability.is_empty() || record_id.is_empty() {
            let sentence = "the capability and the record ID must not be empty";
            return Err(NotSent::new(Reason::InvalidInput, sentence));
        }
        Ok(record_id)
    }
}

impl fmt::Debug for Task {
    // In a sealed call, even the capability is private.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").finish_non_exhaustive()
    }
}
