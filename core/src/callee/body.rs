//! A sealed request's body as it arrives, and the limits on its size and its pace.

use std::sync::Arc;
use std::time::Duration;

use super::{Answer, Settings};
use crate::clock::Deadline;

/// What the host has delivered of the body.
#[derive(Default)]
pub(super) struct Body {
    /// The last bytes that arrived, and how many of them have been read.
    latest: Vec<u8>,
    position: usize,
    /// How many bytes have been read in all.
    read: u64,
    status: Status,
    upload_deadline: Option<Deadline>,
    /// The time for whatever must arrive next.
    pace_deadline: Option<Deadline>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Status {
    #[default]
    Open,
    Ended,
    /// It broke off or came late, so nothing more is read.
    Broken,
}

/// Why a reader ran out of bytes.
pub(super) enum Stop {
    /// The host must read more, within this time.
    NeedMore(Duration),
    Ended,
    Broken,
    OverLimit,
}

impl Body {
    /// All of it must arrive within `time`.
    pub(super) fn new(time: Duration, settings: &Settings) -> Self {
        Self {
            upload_deadline: deadline(time, settings),
            pace_deadline: deadline(settings.options.read_timeout, settings),
            ..Self::default()
        }
    }

    pub(super) fn restart_read_timeout(&mut self, settings: &Settings) {
        self.pace_deadline = deadline(settings.options.read_timeout, settings);
    }

    /// Takes the host's answer to a read.
    pub(super) fn deliver(&mut self, answer: Answer) {
        (self.latest, self.position) = (Vec::new(), 0);
        match (answer, self.time_left()) {
            (Answer::Bytes(bytes), Some(_)) => self.latest = bytes,
            (Answer::End, Some(_)) => self.status = Status::Ended,
            _ => self.status = Status::Broken,
        }
    }

    /// Lends `take` the unread bytes among the body's first `limit`. What it leaves stays unread.
    pub(super) fn read<T>(&mut self, limit: u64, take: impl FnOnce(&mut &[u8]) -> T) -> T {
        let unread = &self.latest[self.position..];
        let allowed = limit.saturating_sub(self.read).min(unread.len() as u64) as usize;
        let mut input = &unread[..allowed];
        let result = take(&mut input);
        let taken = allowed - input.len();
        self.position += taken;
        self.read += taken as u64;
        result
    }

    /// Call this when a reader has run out of bytes.
    pub(super) fn why_stopped(&mut self) -> Stop {
        if self.position < self.latest.len() {
            return Stop::OverLimit;
        }
        // No budget counts these, and the next may be long in coming.
        (self.latest, self.position) = (Vec::new(), 0);
        match self.status {
            Status::Ended => Stop::Ended,
            Status::Broken => Stop::Broken,
            Status::Open => self.time_left().map_or(Stop::Broken, Stop::NeedMore),
        }
    }

    /// Discards what has arrived, and says what comes next.
    pub(super) fn discard(&mut self, settings: &Settings) -> Stop {
        self.read(settings.options.sealed.max_body_bytes(), |input| {
            *input = &[]
        });
        self.restart_read_timeout(settings);
        self.why_stopped()
    }

    fn time_left(&mut self) -> Option<Duration> {
        let for_the_upload = self.upload_deadline.as_mut()?.check().ok()?;
        Some(for_the_upload.min(self.pace_deadline.as_mut()?.check().ok()?))
    }
}

/// `None` if the clock fails, which counts as a deadline that has passed.
fn deadline(time: Duration, settings: &Settings) -> Option<Deadline> {
    Deadline::from_now(time, Arc::clone(&settings.options.clock)).ok()
}
