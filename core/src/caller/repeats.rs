//! Keeping an HTTP client's retries from running a task twice.
//!
//! SDKs send a request again after any error, whatever it says. So a caller remembers each unsafe
//! request that may have run, and answers a repeat with the same failure.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::sealed::SealedTask;
use super::{Completion, Step};
use crate::clock::Clock;
use crate::crypto;
use crate::failure::{LostReply, Reason};
use crate::fault::Fault;
use crate::keys::VerifyingKey;
use crate::outcome::{CallError, Execution};
use crate::process::Forkable;

const MEMORY: Duration = Duration::from_secs(120);
const MAX_ENTRIES: usize = 8192;
const SAFE_METHODS: [&str; 5] = ["GET", "HEAD", "OPTIONS", "QUERY", "TRACE"];

/// With the value `allow`, the application says that it means to run the task again.
const REPEAT_HEADER: &str = "ca2a-repeat";
/// The SDKs of OpenAI and Anthropic number their tries. Their forms have a new boundary each time,
/// so the body alone would not show a retry.
const TRY_HEADER: &str = "x-stainless-retry-count";

/// How a caller's recent requests ended, as far as that matters to a repeat.
pub(super) struct Repeats {
    clock: Arc<dyn Clock>,
    /// Oldest first.
    entries: Forkable<VecDeque<Entry>>,
}

struct Entry {
    request: Fingerprint,
    end: End,
    /// On the monotonic clock.
    at: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Fingerprint {
    /// Absent until it is known who sends the request. One user's failure is not another's.
    user: Option<VerifyingKey>,
    /// Of the capability, the method and the target.
    route: [u8; 32],
    body: Option<[u8; 32]>,
}

enum End {
    /// It may have run.
    Failed(CallError),
    /// The application left a good response unfinished. That is how most streams end, so it stops
    /// only a repeat that calls itself a retry.
    Left,
    /// It never started, or the app's own status invites a retry.
    Retryable,
    /// The app redirected the request that has this digest.
    Redirected { digest: [u8; 32], status: u16 },
}

impl End {
    /// Without any receipt, whose salts and headers are secrets that no repeat needs.
    fn failed(error: &CallError) -> Self {
        Self::Failed(error.clone().of_repeat())
    }
}

impl Repeats {
    pub(super) fn new(clock: Arc<dyn Clock>) -> Self {
        let entries = Forkable::new();
        Self { clock, entries }
    }

    /// The failure with which to answer this request, if it is a repeat.
    fn failure_for(&self, request: Fingerprint, is_retry: bool) -> Option<CallError> {
        (self.entries).with(|entries| self.failure_among(entries, request, is_retry))
    }

    fn failure_among(
        &self,
        entries: &mut VecDeque<Entry>,
        request: Fingerprint,
        is_retry: bool,
    ) -> Option<CallError> {
        if !entries.is_empty() {
            let now = self.now();
            while (entries.front()).is_some_and(|entry| now.saturating_sub(entry.at) >= MEMORY) {
                entries.pop_front();
            }
        }
        let newest_first = || entries.iter().rev();
        let same = || newest_first().filter(|entry| entry.request == request);
        if let Some(failure) = same().find_map(Entry::failure) {
            return Some(failure);
        }
        match same().next() {
            _ if !is_retry => None,
            Some(last_try) => last_try.failure_of_retry(),
            None => newest_first()
                .filter(|entry| {
                    (entry.request.user, entry.request.route) == (request.user, request.route)
                })
                .find_map(Entry::failure_of_retry),
        }
    }

    fn remember(&self, request: Fingerprint, end: End) {
        let at = self.now();
        self.entries.with(|entries| {
            if entries.len() >= MAX_ENTRIES {
                entries.remove(least_needed(entries).unwrap_or_default());
            }
            entries.push_back(Entry { request, end, at });
        });
    }

    /// What `error` means for a request that follows the redirect of the one with that digest. The
    /// application made only that first request, which has run.
    pub(super) fn after_redirect(&self, digest: [u8; 32], error: CallError) -> CallError {
        let error = match error.execution() {
            Execution::Unknown => error,
            Execution::NotStarted => {
                let why = error.reason().map_or("denied", Reason::as_str);
                let cause = format!("the app's redirect could not be followed ({why})");
                LostReply::new(Reason::RedirectFailed, cause).into()
            }
        };
        let redirected = |entry: &Entry| match entry.end {
            End::Redirected { digest: known, .. } if known == digest => Some(entry.request),
            _ => None,
        };
        let first = (self.entries).with(|entries| entries.iter().find_map(redirected));
        if let Some(first) = first {
            let end = match error.reason() {
                Some(Reason::Cancelled) => End::Left,
                _ => End::failed(&error),
            };
            self.remember(first, end);
        }
        error
    }

    /// A clock that fails forgets nothing.
    fn now(&self) -> Duration {
        (self.clock.now()).map_or(Duration::ZERO, |now| now.monotonic)
    }
}

/// The entry to forget. It is the busiest user's, so that no user can push out another's.
fn least_needed(entries: &VecDeque<Entry>) -> Option<usize> {
    let user = |entry: &Entry| entry.request.user.map(|key| key.0);
    let mut counts = BTreeMap::new();
    for entry in entries {
        *counts.entry(user(entry)).or_insert(0) += 1;
    }
    let (busiest, _) = counts.into_iter().max_by_key(|(_, count)| *count)?;
    let own = (entries.iter().enumerate()).filter(|(_, entry)| user(entry) == busiest);
    let (oldest, _) = own.min_by_key(|(_, entry)| matches!(entry.end, End::Failed(_)))?;
    Some(oldest)
}

impl Entry {
    fn failure(&self) -> Option<CallError> {
        match &self.end {
            End::Failed(failure) => Some(failure.clone()),
            _ => None,
        }
    }

    /// A retry shows that the application did not get what it asked for.
    fn failure_of_retry(&self) -> Option<CallError> {
        match self.end {
            End::Left => Some(Fault::Cancelled.lost().into()),
            // These say that the request has run, and where its result is.
            End::Redirected {
                status: 301..=303, ..
            } => {
                let cause = "the app redirected the request, and what followed has failed";
                Some(LostReply::new(Reason::RedirectFailed, cause).into())
            }
            _ => self.failure(),
        }
    }
}

/// One unsafe request, which is remembered however it ends, even by being dropped.
pub(super) struct Attempt {
    repeats: Arc<Repeats>,
    request: Fingerprint,
    numbers_its_tries: bool,
    is_retry: bool,
    is_meant: bool,
    progress: Progress,
}

#[derive(Clone, Copy)]
enum Progress {
    /// It has not been compared with earlier requests, so how it ends says nothing of them.
    Unchecked,
    Unsent,
    Sent,
    /// The app's response has begun, with this status.
    Answered(u16),
    Over,
}

impl Attempt {
    /// `None` unless the task is an HTTP request that is not safe to repeat.
    pub(super) fn new(repeats: &Arc<Repeats>, task: &mut SealedTask) -> Option<Self> {
        let (capability, http) = (&task.capability, task.http.as_mut()?);
        let is_meant = (http.values(REPEAT_HEADER)).any(|value| value.trim() == "allow");
        http.headers.retain(|(name, _)| name != REPEAT_HEADER);
        let method = http.method.to_ascii_uppercase();
        if SAFE_METHODS.contains(&method.as_str()) {
            return None;
        }
        // Neither a method nor a target has a space.
        let route = crypto::sha256(format!("{method} {} {capability}", http.target).as_bytes());
        let request = Fingerprint {
            user: None,
            route,
            body: task.payload.as_ref().map(|body| crypto::sha256(body)),
        };
        let try_number = http.values(TRY_HEADER).next();
        Some(Self {
            repeats: Arc::clone(repeats),
            request,
            numbers_its_tries: try_number.is_some(),
            is_retry: try_number.is_some_and(|text| text.trim() != "0"),
            is_meant,
            progress: Progress::Unchecked,
        })
    }

    /// An error is that of this user's earlier attempt.
    pub(super) fn begin(&mut self, user: VerifyingKey) -> Result<(), CallError> {
        self.request.user = Some(user);
        let (repeats, request) = (&self.repeats, self.request);
        // An SDK copies the application's header into its retries, which nobody meant.
        if self.is_meant && !self.is_retry {
            (repeats.entries).with(|entries| entries.retain(|entry| entry.request != request));
        } else if let Some(failure) = repeats.failure_for(request, self.is_retry) {
            return Err(failure.of_repeat());
        }
        self.progress = Progress::Unsent;
        Ok(())
    }

    pub(super) fn follow(&mut self, step: Result<&Step, &CallError>) {
        match step {
            Ok(Step::Http(request)) if request.body.is_some() => self.progress = Progress::Sent,
            Ok(Step::Response(response, authentication)) => {
                self.answered(response.status, authentication.request_sha256);
            }
            Ok(Step::Done(Completion::Sealed(reply))) => {
                if let Some(response) = &reply.response {
                    let digest = reply.accepted.authentication.request_sha256;
                    self.answered(response.status, digest);
                }
                self.progress = Progress::Over;
            }
            Ok(_) => {}
            Err(error) => self.fail(error),
        }
    }

    fn answered(&mut self, status: u16, digest: [u8; 32]) {
        self.progress = Progress::Answered(status);
        match status {
            ..300 => {}
            300..400 => (self.repeats).remember(self.request, End::Redirected { digest, status }),
            _ => self.remember_for_retries(End::Retryable),
        }
    }

    fn fail(&mut self, error: &CallError) {
        let is_cancelled = error.reason() == Some(Reason::Cancelled);
        match mem::replace(&mut self.progress, Progress::Over) {
            Progress::Unchecked | Progress::Over => {}
            Progress::Answered(..300) if is_cancelled => self.remember_for_retries(End::Left),
            Progress::Answered(_) if is_cancelled => {}
            Progress::Sent | Progress::Answered(_) if error.execution() == Execution::Unknown => {
                (self.repeats).remember(self.request, End::failed(error));
            }
            _ => self.remember_for_retries(End::Retryable),
        }
    }

    fn remember_for_retries(&self, end: End) {
        if self.numbers_its_tries {
            self.repeats.remember(self.request, end);
        }
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        self.fail(&Fault::Cancelled.lost().into());
    }
}
