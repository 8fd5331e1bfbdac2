//! `ca2a_response._native`: the core's types as Python sees them. It decides nothing.
//!
//! Every class is frozen, so threads cannot race for a mutable borrow. `_native.pyi` holds the
//! types of everything here.

#![forbid(unsafe_code)]

mod argument;
mod call;
mod callee;
mod chain;
mod decode;
mod delivery;
mod encode;
mod error;
mod evidence;
mod json;
mod keys;
mod peer;
mod pending;
mod responder;

use pyo3::marker::Ungil;
use pyo3::prelude::*;

/// Below this, getting the GIL back from a busy thread would take longer than the work.
const LARGE_INPUT_BYTES: usize = 16 * 1024;

/// Runs `work`, and lets other threads run meanwhile if its input is large.
fn detach_if_large<T: Ungil>(py: Python<'_>, input: &[u8], work: impl Ungil + FnOnce() -> T) -> T {
    if input.len() < LARGE_INPUT_BYTES {
        work()
    } else {
        py.detach(work)
    }
}

#[pymodule(gil_used = false)]
mod _native {
    #[pymodule_export]
    use crate::{
        call::{Call, Caller, Identity, Trust},
        callee::{Callee, MemoryStore, redis_keys},
        chain::{Chain, UnsignedCredential},
        delivery::Delivery,
        evidence::{binding_digest, software_only_evidence, verify_sev_snp, verify_tdx},
        json::{canonicalize, decode_json, encode_json},
        keys::{ChannelKey, SigningKey},
        peer::{Peer, vouch_for_peer},
        pending::{Accepted, PendingResponse, pending_from_secrets, pending_with_clock},
        responder::{Reply, Responder, answer_verbatim},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const REDIS_SCRIPT: &str = ca2a_response::callee::REDIS_SCRIPT;
    #[pymodule_export]
    const STORE_TIMEOUT: f64 = ca2a_response::callee::STORE_TIMEOUT.as_secs_f64();
    #[pymodule_export]
    const ATTESTER_TIMEOUT: f64 = ca2a_response::callee::ATTESTER_TIMEOUT.as_secs_f64();
    #[pymodule_export]
    const PROFILE: &str = ca2a_response::PROFILE;
    #[pymodule_export]
    const MAX_MESSAGE_BYTES: usize = ca2a_response::MAX_MESSAGE_BYTES;
    #[pymodule_export]
    const DEFAULT_TIMEOUT: f64 = ca2a_response::DEFAULT_TIMEOUT.as_secs_f64();
}
