//! Sealed calls between a caller and a callee, through the public API and with no network.

#![cfg(feature = "callee")]
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests")]

mod answering_renewals;
mod app;
#[path = "../agents/host.rs"]
#[expect(dead_code, reason = "it serves the base profile's tests too")]
mod base;
mod by_hand;
mod caller;
mod checks;
mod contexts;
mod event_streams;
mod gate;
mod gateway;
mod grants;
mod handler;
mod head;
mod host;
mod http;
mod prekeys;
mod receipts;
mod reconfiguring;
mod renewals;
mod repeats;
mod rules;
mod sessions;
mod signers;
mod splitting;
mod strangers;
mod terms;
mod upload;
mod users;
mod watch;
mod wire;
