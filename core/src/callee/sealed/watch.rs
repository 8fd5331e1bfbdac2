//! Keeping time for a running task: when to judge its chain again, and when to send padding.

use std::time::Duration;

use super::reply::KEEP_ALIVE;
use crate::callee::denial::Denial;
use crate::callee::{Settings, chain};
use crate::credential::Chain;

/// No output leaves once the chain was last judged this long ago.
const INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Watch {
    chain: Chain,
    /// On the monotonic clock. Absent once a check is known to be due.
    judged: Option<Duration>,
    /// The time that the current poll was given.
    poll: Duration,
    /// Since the last write.
    quiet: Duration,
}

impl Watch {
    /// The chain has just passed the gate.
    pub(super) fn new(chain: Chain, settings: &Settings) -> Self {
        Self {
            chain,
            judged: now(settings),
            poll: Duration::ZERO,
            quiet: Duration::ZERO,
        }
    }

    /// The time until the next check, or `None` if that is due.
    pub(super) fn time_left(&self, settings: &Settings) -> Option<Duration> {
        let elapsed = now(settings)?.checked_sub(self.judged?)?;
        INTERVAL.checked_sub(elapsed).filter(|left| !left.is_zero())
    }

    /// `has_news` is false if the host could not get its snapshot of revocations.
    pub(super) fn judge(&mut self, has_news: bool, settings: &Settings) -> Result<(), Denial> {
        self.judged = now(settings);
        chain::verify_after_refresh(&self.chain, has_news, settings)
    }

    /// How long the host may wait for the handler.
    pub(super) fn start_poll(&mut self, settings: &Settings) -> Duration {
        self.poll = self.time_left(settings).unwrap_or(INTERVAL);
        self.poll
    }

    /// A poll gave nothing. Returns whether padding is due.
    pub(super) fn was_quiet(&mut self) -> bool {
        self.judged = None;
        self.quiet += self.poll;
        self.quiet >= KEEP_ALIVE
    }

    pub(super) fn wrote(&mut self) {
        self.quiet = Duration::ZERO;
    }
}

fn now(settings: &Settings) -> Option<Duration> {
    Some(settings.options.clock.now()?.monotonic)
}
