//! What the language bridges share. It is not part of the public API and may change in any
//! release.
//!
//! Options, steps, answers and outcomes cross as [`shapes`]. A bridge knows only how its language
//! holds the few [`values`] that shapes are made of.

#![allow(missing_debug_implementations, reason = "most of these hold secrets")]

#[cfg(feature = "revocation")]
pub mod audit;
pub mod call;
#[cfg(feature = "callee")]
pub mod delivery;
#[cfg(feature = "azure")]
pub mod hardware;
#[cfg(feature = "callee")]
pub mod mcp;
mod once;
mod outcome;
pub mod plain;
#[cfg(feature = "callee")]
pub mod relay;
#[cfg(feature = "revocation")]
pub mod revocation;
#[cfg(feature = "callee")]
pub mod settings;
pub mod shapes;
#[cfg(test)]
mod tests;

pub use once::{Once, Spent};

pub use crate::caller::identity::IdentityHandle;
#[cfg(feature = "__javascript")]
pub use crate::caller::identity::{identity_from_parts, identity_parts};
pub use crate::peer::PeerHandle;
pub use crate::shape::{Cross, values};

use std::time::Duration;

use self::values::Timespan;
use crate::caller::coding::{self, CodingName};
use crate::caller::http::IDLE_CONNECTION_LIFETIME;
use crate::clock::DEFAULT_TIMEOUT;
use crate::failure::{InvalidInput, Reason};
use crate::fault::{Fault, SettingNames};
use crate::json::MAX_MESSAGE_BYTES;
use crate::receipt::content::ContentName;
use crate::receipt::{Receipt, ReceiptFields};
use crate::sealed::DEFAULT_MAX_DATA_BYTES;
use crate::trust::Trust;

shape! { [output] struct Constants {
    // For a call, a pending response, and a handshake that runs alone.
    default_timeout: Timespan,
    max_message_bytes: u64,
    // The default limit on the body of an HTTP request, which a host gathers before it is sealed.
    max_request_bytes: u64,
    // A host closes a connection that has been idle for so long, and any beyond so many.
    idle_connection_lifetime: Timespan,
    max_idle_connections: u64,
    // How long a host waits so that a receipt is not lost: for the verdict of a stream whose reader
    // has left, and for the application's function that keeps it.
    receipt_wait: Timespan,
}}

pub fn constants() -> Constants {
    Constants {
        default_timeout: Timespan(DEFAULT_TIMEOUT),
        max_message_bytes: MAX_MESSAGE_BYTES as u64,
        max_request_bytes: DEFAULT_MAX_DATA_BYTES,
        idle_connection_lifetime: Timespan(IDLE_CONNECTION_LIFETIME),
        max_idle_connections: 64,
        receipt_wait: Timespan(Duration::from_secs(2)),
    }
}

/// Reads a policy, and applies [`check_verifier`] to it.
pub fn trust(policy: &[u8], has_verifier: bool) -> Result<Trust, InvalidInput> {
    let trust = Trust::from_policy(policy)?;
    check_verifier(&trust, has_verifier).map(|()| trust)
}

/// Refuses a policy unless it has a verifier exactly when it would ask one.
pub fn check_verifier(trust: &Trust, has_verifier: bool) -> Result<(), InvalidInput> {
    let sentence = match (trust.asks_host(), has_verifier) {
        (true, false) => "the policy needs a function as its verifier",
        (false, true) => "the policy would never ask its verifier",
        _ => return Ok(()),
    };
    Err(InvalidInput::new(Reason::InvalidPolicy, sentence))
}

/// Reads a receipt's file, and leaves these salts out of it. That verifies nothing.
pub fn read_receipt(
    file: &[u8],
    without_salts: Vec<ContentName>,
) -> Result<ReceiptFields, InvalidInput> {
    let contents: Vec<_> = without_salts.into_iter().map(Cross::cross).collect();
    Ok(Receipt::from_json(file)?.without_salts(&contents).cross())
}

pub fn content_coding(header: &str) -> CodingName {
    coding::content_coding(header).cross()
}

/// The cause of a failed connection that is no call's and has no proxy, for a log.
pub fn explain_fault(fault: Fault, ca_roots: String) -> String {
    let proxy = String::new();
    fault.with_advice(&SettingNames { ca_roots, proxy })
}

/// A base URL as requests spell it, with no slash at its end. A refusal calls it `name`.
pub fn base_url(name: &str, text: &str) -> Result<String, InvalidInput> {
    crate::url::base_url(name, text)
}

/// An origin as requests spell it, if an HTTP client of `agent` may send to it without a seal.
pub fn other_origin(agent: &str, text: &str) -> Result<String, InvalidInput> {
    crate::url::other_origin(agent, text)
}

/// A proxy's URL in ASCII, with a port and no path. A refusal calls it `name`.
#[cfg(feature = "url")]
pub fn proxy_url(name: &str, text: &str) -> Result<String, InvalidInput> {
    crate::url::proxy_url(name, text)
}

/// Bad input that only the host language can see, such as a lone surrogate in its own string.
pub fn bad_input(reason: Reason, sentence: String) -> InvalidInput {
    InvalidInput::new(reason, sentence)
}

/// Appends a JSON string, for a bridge that writes its host's objects itself.
pub fn push_json_string(out: &mut String, text: &str) {
    crate::json::push_string(out, text);
}
