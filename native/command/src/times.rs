//! Moments and spans of time as arguments.

use std::time::{Duration, UNIX_EPOCH};

use ca2a_response::Reason;
use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use jiff::fmt::temporal::Pieces;

use crate::failure::{Failure, Result};

/// Times are counted from here, because `jiff::Timestamp` lacks 9999-12-31, the usual "never".
const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

const SECONDS_OF_UNITS: [(&str, f64); 5] = [
    ("ms", 0.001),
    ("s", 1.0),
    ("m", 60.0),
    ("h", 3600.0),
    ("d", 86400.0),
];

/// Unix seconds, or ISO 8601 with an offset. Without one it would mean different moments.
pub(crate) fn moment(text: &str) -> Result<u64, &'static str> {
    (text.parse().ok().or_else(|| from_iso_8601(text)))
        .ok_or("give Unix seconds, or a time with its zone: 2030-01-31T12:00Z")
}

fn from_iso_8601(text: &str) -> Option<u64> {
    let pieces = Pieces::parse(text).ok()?;
    let local = pieces
        .date()
        .to_datetime(pieces.time()?)
        .duration_since(EPOCH);
    let offset = SignedDuration::from_secs(pieces.to_numeric_offset()?.seconds().into());
    (local - offset).as_secs().try_into().ok()
}

/// Refuses a moment that no calendar has. Read as milliseconds, that is any time since 1978.
pub(crate) fn require_seconds(option: &str, moment: u64) -> Result<u64> {
    in_calendar(moment).map(|_| moment).ok_or_else(|| {
        Failure::invalid(format_args!(
            "{option} is {moment}, which is after the year 9999: give Unix seconds, not milliseconds"
        ))
    })
}

/// In Unix seconds.
pub(crate) fn now() -> Result<u64> {
    (UNIX_EPOCH.elapsed().map(|time| time.as_secs()))
        .map_err(|_| Failure::new(Reason::ClockFault, "the clock is set before 1970"))
}

fn in_calendar(seconds: u64) -> Option<DateTime> {
    EPOCH.checked_add(Duration::from_secs(seconds)).ok()
}

/// In ISO 8601. An old chain may hold a time that no calendar has.
pub(crate) fn written(seconds: u64) -> String {
    in_calendar(seconds).map_or_else(|| seconds.to_string(), |time| format!("{time}Z"))
}

/// Seconds, or a number and a unit. Every option that is a duration takes this.
pub(crate) fn span(text: &str) -> Result<Duration, &'static str> {
    let in_unit = |(unit, seconds)| Some((text.strip_suffix(unit)?, seconds));
    let (number, unit) = SECONDS_OF_UNITS
        .into_iter()
        .find_map(in_unit)
        .unwrap_or((text, 1.0));
    (number.parse::<f64>().ok())
        .and_then(|number| Duration::try_from_secs_f64(number * unit).ok())
        .ok_or("give seconds, or a number and a unit, such as 500ms, 90s, 15m, 12h or 30d")
}
