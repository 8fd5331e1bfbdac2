//! Injected time, and deadlines that fail closed.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::failure::{InvalidInput, LostReply, NotSent, Reason};
use crate::fault::{Fault, SettingNames};

/// How long a call, a pending response and an appraisal last unless told otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The longest that any of them may last.
pub const MAX_TIMEOUT: Duration = Duration::from_secs(300);

/// One reading of two clocks. The monotonic one may stop while the device sleeps and the wall
/// clock may be set, so a deadline goes by whichever has moved further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timestamp {
    /// Time since any fixed moment.
    pub monotonic: Duration,
    /// Time since the Unix epoch.
    pub unix: Duration,
}

impl Timestamp {
    pub(crate) fn earlier_by(self, time: Duration) -> Self {
        Self {
            monotonic: self.monotonic.saturating_sub(time),
            unix: self.unix.saturating_sub(time),
        }
    }

    /// `None` if either clock ran backwards.
    pub(crate) fn since(self, earlier: Self) -> Option<Duration> {
        let monotonic = self.monotonic.checked_sub(earlier.monotonic)?;
        Some(monotonic.max(self.unix.checked_sub(earlier.unix)?))
    }
}

/// A source of time.
pub trait Clock: Send + Sync + fmt::Debug {
    /// The time, or `None` if it cannot be read.
    fn now(&self) -> Option<Timestamp>;
}

/// The operating system's clocks.
///
/// It reads both the monotonic and the wall clock. A deadline goes by whichever has moved further,
/// so time asleep counts.
#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
#[derive(Debug)]
pub struct SystemClock(std::time::Instant);

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
impl SystemClock {
    /// A handle to pass wherever a clock is asked for.
    pub fn shared() -> Arc<dyn Clock> {
        Arc::new(Self(std::time::Instant::now()))
    }
}

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
impl Clock for SystemClock {
    fn now(&self) -> Option<Timestamp> {
        Some(Timestamp {
            monotonic: self.0.elapsed(),
            unix: std::time::UNIX_EPOCH.elapsed().ok()?,
        })
    }
}

/// Why a deadline no longer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lapse {
    Expired,
    ClockFault,
}

const CLOCK_FAULT: &str = "the clock failed or ran backwards";

pub(crate) fn clock_fault() -> InvalidInput {
    InvalidInput::new(Reason::ClockFault, CLOCK_FAULT)
}

impl From<Lapse> for NotSent {
    fn from(lapse: Lapse) -> Self {
        match lapse {
            Lapse::Expired => Fault::Timeout.not_sent(&SettingNames::default()),
            Lapse::ClockFault => Self::new(Reason::ClockFault, CLOCK_FAULT),
        }
    }
}

impl From<Lapse> for LostReply {
    fn from(lapse: Lapse) -> Self {
        match lapse {
            Lapse::Expired => Fault::Timeout.lost(),
            Lapse::ClockFault => Self::new(Reason::ClockFault, CLOCK_FAULT),
        }
    }
}

/// Refuses a lifetime outside (0, 300] seconds.
pub(crate) fn check_lifetime(what: &str, lifetime: Duration) -> Result<Duration, InvalidInput> {
    if lifetime.is_zero() || lifetime > MAX_TIMEOUT {
        let sentence = format!("{what} must be more than 0 and at most 300 seconds");
        return Err(InvalidInput::new(Reason::InvalidInput, sentence));
    }
    Ok(lifetime)
}

/// Refuses a lifetime outside (0, 24] hours, which is what a sealed call may take.
pub(crate) fn check_long_lifetime(
    what: &str,
    lifetime: Duration,
) -> Result<Duration, InvalidInput> {
    if lifetime.is_zero() || lifetime > Duration::from_hours(24) {
        let sentence = format!("{what} must be more than 0 and at most 24 hours");
        return Err(InvalidInput::new(Reason::InvalidInput, sentence));
    }
    Ok(lifetime)
}

/// Refuses a time after the year 9999. Read as milliseconds, that is any time since 1978.
pub(crate) fn check_unix_seconds(name: &str, seconds: u64) -> Result<u64, InvalidInput> {
    const END_OF_9999: u64 = 253_402_300_799;
    if seconds > END_OF_9999 {
        let sentence = format!(
            "`{name}` is {seconds}, which is after the year 9999: give Unix seconds, not \
             milliseconds"
        );
        return Err(InvalidInput::new(Reason::InvalidInput, sentence));
    }
    Ok(seconds)
}

#[derive(Clone, Debug)]
pub(crate) struct Deadline {
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) started: Timestamp,
    pub(crate) lifetime: Duration,
    /// `None` once the clock has failed, even if it recovers.
    last_seen: Option<Timestamp>,
}

impl Deadline {
    pub(crate) fn start(
        what: &str,
        lifetime: Duration,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, InvalidInput> {
        Self::from_now(check_lifetime(what, lifetime)?, clock).map_err(|_| clock_fault())
    }

    pub(crate) fn from_now(lifetime: Duration, clock: Arc<dyn Clock>) -> Result<Self, Lapse> {
        let started = clock.now().ok_or(Lapse::ClockFault)?;
        Ok(Self::since(started, lifetime, clock))
    }

    pub(crate) fn since(started: Timestamp, lifetime: Duration, clock: Arc<dyn Clock>) -> Self {
        Self {
            clock,
            started,
            lifetime,
            last_seen: Some(started),
        }
    }

    /// Another deadline that counts from the same start.
    pub(crate) fn with_lifetime(&self, lifetime: Duration) -> Self {
        Self {
            lifetime,
            ..self.clone()
        }
    }

    /// The time that is left, which is never zero.
    pub(crate) fn check(&mut self) -> Result<Duration, Lapse> {
        let last_seen = self.last_seen.take().ok_or(Lapse::ClockFault)?;
        let now = self.clock.now().ok_or(Lapse::ClockFault)?;
        let elapsed = now
            .since(last_seen)
            .and(now.since(self.started))
            .ok_or(Lapse::ClockFault)?;
        self.last_seen = Some(now);
        Some(self.lifetime.saturating_sub(elapsed))
            .filter(|left| !left.is_zero())
            .ok_or(Lapse::Expired)
    }
}
