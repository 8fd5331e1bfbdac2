//! Sealed calls: a second profile, for results that are private, large or streamed.
//!
//! Only the appraised agent can read the request, and only the sender can read the reply. Both are
//! encrypted under a short-lived *prekey*, so a channel key that is stolen later opens neither. Each
//! item of output is authenticated before the application sees it, and so is the end of the reply.
//! The profile is this project's own, not cA2A's: both ends opt in, and neither falls back.
//!
//! A caller starts with [`Caller::send_sealed_task`](crate::Caller::send_sealed_task) or
//! [`Caller::stream_sealed_task`](crate::Caller::stream_sealed_task). A callee serves both
//! unless its `sealed` option says otherwise.

/// One of the profile's labels, which keep its keys and signatures apart from all others.
macro_rules! label {
    ($name:literal) => {
        concat!("ca2a-response/sealed/v2 ", $name)
    };
}

// What a callee offers before a call.
pub(crate) mod prekey;
pub(crate) mod terms;

// The wire, from the outside in: keys, chunks, records, and the JSON in three kinds of record.
mod aead;
pub(crate) mod chunks;
pub(crate) mod cipher;
pub(crate) mod records;

pub(crate) mod head;
pub(crate) mod http;
pub(crate) mod verdict;

pub use http::{InnerRequest, InnerResponse, is_identity_header};

/// The name of the profile.
pub const PROFILE: &str = "ca2a-response-sealed-v2";

/// The media type of both bodies.
pub const CONTENT_TYPE: &str = "application/vnd.ca2a-response.sealed";

/// The largest payload or item that a receiver takes unless told otherwise: 64 MiB.
pub const DEFAULT_MAX_DATA_BYTES: u64 = 64 << 20;

/// The HTTP status of every sealed reply, whatever its verdict.
pub(crate) const OUTER_STATUS: u16 = 200;
