//! How often each user may call.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use super::denial::{self, Denial};
use super::shares;
use crate::credential::Chain;
use crate::keys::VerifyingKey;
use crate::process::lock;

/// Each user may make `calls` at once, and gets them back one by one in the course of `period`.
/// Each process counts for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rate {
    /// At least 1.
    pub calls: u32,
    /// At most a year.
    pub period: Duration,
    /// How many credentials lead from the root to a user: 1. Keys further down share that user's
    /// rate, since anyone can delegate to fresh keys of its own.
    pub user_depth: usize,
}

impl Rate {
    /// For users whose credentials the root has signed itself.
    pub fn new(calls: u32, period: Duration) -> Self {
        Self {
            calls,
            period,
            user_depth: 1,
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        let periods = Duration::from_millis(1)..=Duration::from_hours(366 * 24);
        self.calls > 0 && self.user_depth > 0 && periods.contains(&self.period)
    }
}

#[derive(Default)]
pub(super) struct Rates(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    /// What they were counted against.
    rate: Option<Rate>,
    /// When each user will have all of its calls back, on the monotonic clock.
    refilled: BTreeMap<VerifyingKey, Duration>,
    users_after_pruning: usize,
}

impl Rates {
    /// Counts one call under `chain`. A call that is refused costs nothing.
    pub(super) fn count(&self, rate: Rate, chain: &Chain, now: Duration) -> Result<(), Denial> {
        let mut down_to_user = shares::subjects(chain).into_iter().take(rate.user_depth);
        let user = down_to_user.next_back().unwrap_or(chain.leaf().subject);

        let mut counts = lock(&self.0);
        if counts.rate.replace(rate) != Some(rate) {
            counts.refilled.clear();
        }
        counts.prune(now);
        let refilled = counts.refilled.entry(user).or_default();
        let after_this_call = now.max(*refilled) + rate.period / rate.calls;
        let wait = after_this_call.saturating_sub(now + rate.period);
        if !wait.is_zero() {
            let seconds = wait.as_nanos().div_ceil(1_000_000_000);
            let why = format!("this user calls too often: try again in {seconds} s");
            return Err(denial::RATE_LIMITED.because(why));
        }
        *refilled = after_this_call;
        Ok(())
    }
}

impl Counts {
    fn prune(&mut self, now: Duration) {
        if self.refilled.len() > 2 * self.users_after_pruning {
            self.refilled.retain(|_, refilled| *refilled > now);
            self.users_after_pruning = self.refilled.len();
        }
    }
}
