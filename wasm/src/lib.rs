//! The private bridge under the npm package. It converts types and decides nothing.
//!
//! JavaScript runs no finalizer inside a synchronous loop, so state goes out as plain data. The
//! few handles are freed by the TypeScript that made them. Nothing imported here can throw
//! through a Rust frame: results and failures alike go out as records (`ts/records.ts`).

mod call;
#[cfg(feature = "callee")]
mod callee;
mod credential;
#[cfg(feature = "hardware")]
mod evidence;
mod exchange;
mod failure;
mod host;
mod keys;
mod record;
