//! The UniFFI bridge under the Kotlin and Swift SDKs. It converts types and decides nothing.
//!
//! Options, steps, outcomes and errors are the core's own shapes. This crate adds the objects and
//! functions that take and return them. Each SDK hides everything that is generated from it.
//!
//! A panic in a function that cannot throw would end a Swift app, so whatever can fail returns a
//! `Result`. Calls are slow on the JVM, so a handle arrives in one record with its read-only
//! fields. A `&[u8]` argument is read in place, where a `Vec<u8>` is copied twice.

#![expect(clippy::result_large_err, reason = "UniFFI cannot lower a boxed error")]

mod call;
mod chain;
mod error;
mod evidence;
mod exchange;
mod keys;
mod offer;
mod peer;
mod receipts;
mod revocation;
mod rules;
mod shapes;
mod time;

uniffi::setup_scaffolding!();
