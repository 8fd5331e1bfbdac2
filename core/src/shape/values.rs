//! The values that shapes are made of, besides `String`, `bool`, `u16`, `u64`, `Option` and `Vec`.
//! Each bridge converts each of them once. Keys and digests cross as hex.

#![allow(missing_debug_implementations, reason = "most of these hold secrets")]

use std::time::Duration;

use zeroize::Zeroizing;

use super::Cross;
use crate::encoding;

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

    /// What is out of range becomes [`INVALID`](Self::INVALID).
    pub fn from_integer(status: i64) -> Self {
        status.try_into().map_or(Self::INVALID, Self)
    }
}

/// The application's JSON text, which the core has not checked yet.
pub struct JsonInput(pub Vec<u8>);

/// JSON text that the core has checked.
pub struct CanonicalJson(pub String);

/// A whole reply's body. Anything but bytes becomes an empty one, which no check passes.
pub struct ReplyBytes(pub Vec<u8>);

/// A store's command or reply. Unlike other text, a word may be longer than a message.
pub struct StoreWords(pub Vec<String>);

shape! { [input output] struct HeaderFields {
    name: String,
    value: String,
}}

impl<From: Cross<To>, To> Cross<Option<To>> for Option<From> {
    fn cross(self) -> Option<To> {
        self.map(Cross::cross)
    }
}

impl<Name: Into<String>> Cross<Vec<HeaderFields>> for Vec<(Name, String)> {
    fn cross(self) -> Vec<HeaderFields> {
        let fields = |(name, value): (Name, String)| HeaderFields {
            name: name.into(),
            value,
        };
        self.into_iter().map(fields).collect()
    }
}

macro_rules! unchanged {
    ($($type:ty),+) => { crossings! { $($type => $type: |value| value;)+ } };
}

unchanged!(
    bool,
    u16,
    u64,
    String,
    Bytes,
    SecretBytes,
    Vec<String>,
    Vec<Bytes>
);

crossings! {
    Duration => Timespan: |time| Timespan(time);
    Timespan => Duration: |time| time.0;
    u16 => Status: |status| Status(status);
    Status => u16: |status| status.0;
    LongBytes => Bytes: |bytes| bytes.0;
    ReplyBytes => Bytes: |bytes| bytes.0;
    JsonInput => Bytes: |json| json.0;
    String => Bytes: |text| text.into_bytes();
    String => CanonicalJson: |json| CanonicalJson(json);
    &'static str => String: |text| text.into();
    [u8; 32] => String: |digest| hex::encode(digest);
    // What is no digest becomes one that no request has.
    String => [u8; 32]: |hex| encoding::from_lowercase_hex(&hex).unwrap_or_default();
    Vec<String> => StoreWords: |words| StoreWords(words);
    StoreWords => Vec<String>: |words| words.0;
    Vec<HeaderFields> => Vec<(String, String)>:
        |headers| headers.into_iter().map(|header| (header.name, header.value)).collect();
}
