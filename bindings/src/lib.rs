//! The UniFFI bridge under the Kotlin and Swift SDKs. It converts types and decides nothing.
//!
//! It is private: each SDK hides what is generated from it. A panic in a function that cannot
//! throw would end a Swift app, so whatever can fail returns [`FfiError`]. Crossings are slow on
//! the JVM, so a handle arrives in one record with its read-only fields. Keys and digests cross
//! as hex, JSON as bytes, and durations as seconds.

#![expect(clippy::result_large_err, reason = "UniFFI cannot lower a boxed error")]

mod call;
mod chain;
mod error;
mod evidence;
mod exchange;
mod keys;
mod offer;
mod peer;

use error::FfiError;

uniffi::setup_scaffolding!();

type Result<T> = std::result::Result<T, FfiError>;

/// The most bytes that a message may have. A host stops reading one byte later.
#[uniffi::export]
fn ffi_max_message_bytes() -> u64 {
    ca2a_response::MAX_MESSAGE_BYTES as u64
}

#[uniffi::export]
fn ffi_canonicalize(raw: &[u8]) -> Result<Vec<u8>> {
    Ok(ca2a_response::canonicalize(raw)?.into_owned().into_bytes())
}

/// A host's Unix time, which it holds in a signed integer.
fn unix_seconds(name: &str, seconds: i64) -> Result<u64> {
    u64::try_from(seconds).map_err(|_| FfiError::invalid_input(format!("{name} is before 1970")))
}
