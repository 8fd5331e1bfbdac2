//! When to ask a busy service again. AMD, Intel and Azure all limit their rate of requests.

use std::time::{Duration, UNIX_EPOCH};

use crate::crypto;

/// How long one request may wait in all.
const PATIENCE: Duration = Duration::from_mins(2);
const SHORTEST: Duration = Duration::from_secs(1);
/// The longest pause that we choose for a service that names none.
const LONGEST_GUESS: Duration = Duration::from_secs(10);
/// One mistaken header must not stop renewals for good.
const LONGEST: Duration = Duration::from_hours(1);

/// A time in which the service must not be asked.
#[derive(Debug)]
pub struct Pause {
    /// Its length.
    pub time: Duration,
    /// Whether the request should wait and then be repeated. Otherwise it fails now.
    pub is_worth_waiting: bool,
}

impl Pause {
    /// The pause that a reply asks for, if any. `waited` is what this request has waited already,
    /// and `now` is the time since the Unix epoch.
    pub fn after(
        status: u16,
        retry_after: Option<&str>,
        waited: Duration,
        now: Duration,
    ) -> Option<Self> {
        let time = match (status, retry_after.and_then(|text| read(text, now))) {
            (429 | 503, Some(asked)) => asked.clamp(SHORTEST, LONGEST),
            (429, None) => waited.clamp(SHORTEST, LONGEST_GUESS),
            _ => return None,
        } + jitter();
        Some(Self {
            time,
            is_worth_waiting: waited.saturating_add(time) <= PATIENCE,
        })
    }
}

/// `Retry-After` is a number of seconds, or a date.
fn read(retry_after: &str, now: Duration) -> Option<Duration> {
    if let Ok(seconds) = retry_after.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = httpdate::parse_http_date(retry_after).ok()?;
    Some(date.duration_since(UNIX_EPOCH).ok()?.saturating_sub(now))
}

/// Up to about half a second, so that those who were refused together do not return together.
fn jitter() -> Duration {
    let [random] = crypto::random().map_or([0], |bytes| *bytes);
    Duration::from_millis(2) * random.into()
}
