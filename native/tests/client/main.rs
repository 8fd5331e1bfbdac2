//! The client, against the fault server and against our Python callee and gateway.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests")]

mod agent;
mod connections;
mod functions;
mod requests;
mod scenarios;
mod sealed;
