//! Unix times, which both hosts hold in a signed integer.

use ca2a_response::{Reason, bridge};

use crate::error::Result;

/// `name` says in the error which argument was refused.
pub fn unix_seconds(name: &str, seconds: i64) -> Result<u64> {
    let refusal = |_| bridge::bad_input(Reason::InvalidInput, format!("{name} is before 1970"));
    Ok(u64::try_from(seconds).map_err(refusal)?)
}
