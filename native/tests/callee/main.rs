//! The callee and the gateway, mounted in axum and called by our client.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests")]

mod gateway;
mod handlers;
mod parties;
