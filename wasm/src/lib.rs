//! The private bridge under the npm package. It converts types and decides nothing.
//!
//! JavaScript runs no finalizer inside a synchronous loop, so state goes out as plain bytes. The
//! few handles are freed by the TypeScript that made them.
//!
//! A JavaScript exception would skip Rust's destructors. So every import that can throw is caught,
//! and an error goes out as a record, which the glue throws once Rust has returned.
//!
//! An export that returns a `JsValue` is `Fallible` even if it cannot fail. Node 20 inlines a call
//! that returns a lone reference, and aborts the process if it must deoptimize during that call.

#![allow(
    missing_debug_implementations,
    reason = "only JavaScript uses these types"
)]

#[macro_use]
mod convert;

#[cfg(feature = "callee")]
mod audit;
mod call;
#[cfg(feature = "callee")]
mod callee;
mod clock;
mod credential;
#[cfg(feature = "hardware")]
mod evidence;
mod exchange;
mod failure;
#[cfg(feature = "callee")]
mod gateway;
mod keys;
mod responder;
#[cfg(feature = "callee")]
mod revocation;
#[cfg(feature = "callee")]
mod store;
