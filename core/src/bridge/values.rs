//! The values that shapes are made of, besides `String`, `bool`, `u16`, `u64`, `Option` and `Vec`.
//! Each bridge converts each of them once.

use std::time::Duration;

use zeroize::Zeroizing;

use crate::peer::Peer;

/// Bytes no longer than a message. A bridge may cut longer ones to one byte too many.
pub type Bytes = Vec<u8>;

/// Bytes of any length, which a bridge never cuts: a sealed payload, item or piece of a body.
pub struct LongBytes(pub Vec<u8>);

/// Bytes whose copy in Rust is wiped.
pub type SecretBytes = Zeroizing<Vec<u8>>;

/// A length of time, in the unit that the host's language prefers.
#[derive(Clone, Copy)]
pub struct Timespan(pub Duration);

impl Timespan {
    /// What is negative or not a number becomes zero, which the core refuses by name.
    pub fn from_seconds(seconds: f64) -> Self {
        Self(Duration::try_from_secs_f64(seconds).unwrap_or_default())
    }
}

/// An HTTP status from the host.
#[derive(Clone, Copy)]
pub struct Status(pub u16);

impl Status {
    /// For a host's value that is no status. No reply has it, so the core refuses it.
    pub const INVALID: Self = Self(0);

    pub fn from_integer(status: i64) -> Self {
        status.try_into().map_or(Self::INVALID, Self)
    }
}

/// The application's JSON text, which the core has not checked yet.
pub struct JsonInput(pub Vec<u8>);

/// JSON text that the core has checked.
pub struct CanonicalJson(pub String);

/// A reply's body, or `None` if the application gave something other than bytes.
pub struct ReplyBytes(pub Option<Vec<u8>>);

impl ReplyBytes {
    /// A body that is not bytes is refused as an empty one is: it is not JSON.
    pub fn or_empty(&self) -> &[u8] {
        self.0.as_deref().unwrap_or_default()
    }
}

/// A store's command or reply. Unlike other text, a word may be longer than a message.
pub struct StoreWords(pub Vec<String>);

/// An appraised peer, which the host can only hand back.
pub struct PeerHandle(pub Peer);
