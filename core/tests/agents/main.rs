//! A caller and a callee talking to each other through the public API, with no network.

#![cfg(all(feature = "callee", feature = "key-files"))]
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests")]

mod admission;
mod calls;
mod credentials;
mod host;
mod identities;
mod once;
mod pieces;
mod reuse;
mod secrets;
