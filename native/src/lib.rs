//! cA2A (confidential agent-to-agent) calls on tokio, hyper and rustls.
//!
//! The crate [`ca2a_response`] makes every protocol decision, and does no I/O. This one carries its
//! steps out.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod attesters;
mod body;
pub mod callee;
mod client;
mod function;
#[doc(hidden)]
pub mod http_parts;
#[doc(hidden)]
pub mod outlet;
mod seldom;
mod tls;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use attesters::Attester;
pub use body::Body;
pub use client::{
    Client, ClientBuilder, PendingCall, SealedBody, SealedClient, SealedStream, fault_of,
};
#[doc(hidden)]
pub use seldom::Seldom;
pub use tls::{Roots, tls_provider};

/// The failure of a function of the application's.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Nothing that we guard is left half changed by a panic.
#[doc(hidden)]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct ExamplesInTheManual;
