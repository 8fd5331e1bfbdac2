//! What the language bridges share. It is not part of the public API and may change in any
//! release.
//!
//! Options, steps, answers and outcomes cross as [`shapes`]. A bridge knows only how its language
//! holds the few [`values`] that shapes are made of.

#![allow(missing_debug_implementations, reason = "most of these hold secrets")]

pub mod call;
#[cfg(feature = "callee")]
pub mod delivery;
#[cfg(feature = "azure")]
pub mod hardware;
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

#[cfg(feature = "callee")]
pub use crate::callee::gateway::cards::{CardWatch, Sighting};
pub use crate::caller::identity::IdentityHandle;
pub use crate::peer::PeerHandle;
pub use crate::shape::{Cross, values};

use self::values::Timespan;
use crate::caller::coding::{self, CodingName};
use crate::caller::http::IDLE_CONNECTION_LIFETIME;
use crate::clock::DEFAULT_TIMEOUT;
use crate::failure::{InvalidInput, Reason};
use crate::fault::{Fault, FaultName, SettingNames};
use crate::json::MAX_MESSAGE_BYTES;
use crate::sealed::DEFAULT_MAX_DATA_BYTES;
use crate::trust::Trust;

shape! { [output] struct Constants {
    // For a call, a pending response and an appraisal.
    default_timeout: Timespan,
    max_message_bytes: u64,
    // The default limit on the body of an HTTP request, which a host gathers before it is sealed.
    max_request_bytes: u64,
    // A host closes a connection that has been idle for so long, and any beyond so many.
    idle_connection_lifetime: Timespan,
    max_idle_connections: u64,
}}

pub fn constants() -> Constants {
    Constants {
        default_timeout: Timespan(DEFAULT_TIMEOUT),
        max_message_bytes: MAX_MESSAGE_BYTES as u64,
        max_request_bytes: DEFAULT_MAX_DATA_BYTES,
        idle_connection_lifetime: Timespan(IDLE_CONNECTION_LIFETIME),
        max_idle_connections: 64,
    }
}

/// Reads a policy, and refuses it unless it has a verifier exactly when it would ask one.
pub fn trust(policy: &[u8], has_verifier: bool) -> Result<Trust, InvalidInput> {
    let trust = Trust::from_policy(policy)?;
    let sentence = match (trust.asks_host(), has_verifier) {
        (true, false) => "the policy needs a function as its verifier",
        (false, true) => "the policy would never ask its verifier",
        _ => return Ok(trust),
    };
    Err(InvalidInput::new(Reason::InvalidPolicy, sentence))
}

pub fn content_coding(header: &str) -> CodingName {
    coding::content_coding(header).cross()
}

/// The cause of a failed connection that is no call's and has no proxy, for a log.
pub fn explain_fault(fault: FaultName, ca_roots: String) -> String {
    let proxy = String::new();
    Fault::with_advice(fault.cross(), &SettingNames { ca_roots, proxy })
}

/// A base URL as requests spell it, with no slash at its end. A refusal calls it `name`.
pub fn base_url(name: &str, text: &str) -> Result<String, InvalidInput> {
    crate::url::base_url(name, text)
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
