//! Sealed calls between a caller and a callee, through the public API and with no network.

#![cfg(feature = "callee")]
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests")]

mod app;
#[path = "../agents/host.rs"]
#[expect(dead_code, reason = "it serves the base profile's tests too")]
mod base;
mod caller;
mod checks;
mod contexts;
mod gate;
mod gateway;
mod handler;
mod host;
mod http;
mod repeats;
mod sessions;
mod splitting;
mod upload;
mod watch;
mod wire;
