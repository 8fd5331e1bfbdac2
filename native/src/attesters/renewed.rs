//! A value that lapses, and is fetched again before it does.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use tracing::{Dispatch, dispatcher, warn};

use super::error::{AttesterError, Result};
use super::now;
use super::per_process::PerProcess;
use crate::lock;

const LONGEST_KEEP: Duration = Duration::from_hours(24);
/// Anyone can ask for a handshake, and must not be able to make us flood a vendor.
const RETRY_AFTER: Duration = Duration::from_secs(10);

/// Gets a value, and the Unix time at which it lapses.
pub(super) trait Fetch<T>: FnOnce() -> Result<(T, u64)> + Send + 'static {}

impl<T, F: FnOnce() -> Result<(T, u64)> + Send + 'static> Fetch<T> for F {}

/// Keeps one value. Past half its life, or a day, a use renews it in the background.
#[derive(Debug)]
pub(super) struct Renewed<T>(PerProcess<Arc<Cache<T>>>);

#[derive(Debug)]
struct Cache<T> {
    state: Mutex<State<T>>,
    /// Held for a whole fetch, so that those who need a value share one.
    fetching: Mutex<()>,
}

#[derive(Clone, Debug)]
struct State<T> {
    kept: Option<Kept<T>>,
    /// Why a fetch failed, and the time before which none is made again.
    failure: Option<(AttesterError, Duration)>,
}

#[derive(Clone, Debug)]
struct Kept<T> {
    subject: String,
    value: T,
    renew_at: Duration,
    lapses_at: Duration,
}

impl<T: Clone + Send + 'static> Renewed<T> {
    pub fn new() -> Self {
        Self(PerProcess::new(Cache::new(State::EMPTY)))
    }

    /// A value that was fetched for another `subject` is not used.
    pub fn get(&self, subject: String, fetch: impl Fetch<T>) -> Result<T> {
        let cache = self.0.get(|parent| {
            let inherited = parent.state.try_lock();
            Cache::new(inherited.map_or(State::EMPTY, |state| state.clone()))
        });
        if let Some(value) = cache.current(&subject) {
            if cache.claim_renewal() {
                Arc::clone(cache).renew_in_background(subject, fetch);
            }
            return Ok(value);
        }
        let _fetching = lock(&cache.fetching);
        match cache.current(&subject) {
            Some(value) => Ok(value),
            None => cache.fetch(subject, fetch),
        }
    }
}

impl<T: Clone + Send + 'static> Cache<T> {
    fn new(state: State<T>) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::new(state),
            fetching: Mutex::new(()),
        })
    }

    fn current(&self, subject: &str) -> Option<T> {
        let state = lock(&self.state);
        let kept = state.kept.as_ref()?;
        (kept.subject == subject && now() < kept.lapses_at).then(|| kept.value.clone())
    }

    /// Of the uses that find a renewal due, only one starts it.
    fn claim_renewal(&self) -> bool {
        let mut state = lock(&self.state);
        let may_fetch = state.recent_failure().is_none();
        match &mut state.kept {
            Some(kept) if may_fetch && now() >= kept.renew_at => {
                kept.renew_at = now() + RETRY_AFTER;
                true
            }
            _ => false,
        }
    }

    fn renew_in_background(self: Arc<Self>, subject: String, fetch: impl Fetch<T>) {
        let log = dispatcher::get_default(Dispatch::clone);
        let renew = move || {
            let _log = dispatcher::set_default(&log);
            // An earlier renewal may still be waiting for a busy service.
            if let Ok(_fetching) = self.fetching.try_lock()
                && let Err(error) = self.fetch(subject, fetch)
            {
                report_failed_renewal(&error);
            }
        };
        if let Err(error) = thread::Builder::new().spawn(renew) {
            report_failed_renewal(&error.into());
        }
    }

    fn fetch(&self, subject: String, fetch: impl Fetch<T>) -> Result<T> {
        if let Some(error) = lock(&self.state).recent_failure() {
            return Err(error.clone());
        }
        let (value, lapses_at) = fetch().inspect_err(|error| {
            let retry_at = now() + error.pause.max(RETRY_AFTER);
            lock(&self.state).failure = Some((error.clone(), retry_at));
        })?;
        let lapses_at = Duration::from_secs(lapses_at);
        let half_life = lapses_at.saturating_sub(now()) / 2;
        lock(&self.state).kept = Some(Kept {
            subject,
            value: value.clone(),
            renew_at: now() + half_life.clamp(RETRY_AFTER, LONGEST_KEEP),
            lapses_at,
        });
        Ok(value)
    }
}

impl<T> State<T> {
    const EMPTY: Self = Self {
        kept: None,
        failure: None,
    };

    fn recent_failure(&self) -> Option<&AttesterError> {
        let (error, retry_at) = self.failure.as_ref()?;
        (now() < *retry_at).then_some(error)
    }
}

fn report_failed_renewal(error: &AttesterError) {
    warn!("A renewal failed, and what was fetched before still serves: {error}");
}
