//! The profile's JSON: RFC 8785, limited to strings, safe integers, booleans, null, arrays and
//! objects.
//!
//! Everything from outside goes through [`Document::parse`] first. [`Value`] then reads typed
//! fields from the canonical text, and [`object`] writes it.

mod canonicalizer;
mod error;
mod members;
mod output;
mod string;
mod value;
mod write;

use std::borrow::Cow;
use std::ops::Range;

pub use error::{InvalidJson, JsonFault};
pub(crate) use members::members;
pub(crate) use value::Value;
pub(crate) use write::{Field, array, object, object_with, push_string, quoted};

/// The most bytes that a message may have, as received or in canonical form.
pub const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// One byte more than a message may have shows that it is too large.
pub(crate) const MESSAGE_READ_LIMIT: usize = MAX_MESSAGE_BYTES + 1;

/// Adds a piece to a message that is arriving, up to the read limit. False once that is reached.
pub(crate) fn append_piece(message: &mut Vec<u8>, piece: &[u8]) -> bool {
    let room = MESSAGE_READ_LIMIT - message.len();
    message.extend_from_slice(&piece[..piece.len().min(room)]);
    piece.len() < room
}

/// The deepest that a value may lie, the root being at depth 0.
pub const MAX_DEPTH: usize = 64;

/// The largest integer that every JSON implementation holds exactly.
pub(crate) const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// Returns the canonical form of any JSON value. Input that is already canonical is borrowed.
pub fn canonicalize(raw: &[u8]) -> Result<Cow<'_, str>, InvalidJson> {
    Ok(Document::parse(raw)?.0)
}

/// Text that is known to be canonical JSON.
pub(crate) struct Document<'a>(Cow<'a, str>);

impl<'a> Document<'a> {
    pub(crate) fn parse(raw: &'a [u8]) -> Result<Self, InvalidJson> {
        Self::parse_at_depth(raw, 0)
    }

    /// `None` unless `raw` is in canonical form as it is.
    pub(crate) fn exactly(raw: &'a [u8]) -> Option<Self> {
        Self::parse(raw)
            .ok()
            .filter(|document| document.0.as_bytes() == raw)
    }

    /// Parses a value that will be placed `depth` levels down in a message.
    pub(crate) fn parse_at_depth(raw: &'a [u8], depth: usize) -> Result<Self, InvalidJson> {
        // The canonical form is never longer than its source, so this one check bounds both.
        if raw.len() > MAX_MESSAGE_BYTES {
            return Err(InvalidJson::new(JsonFault::TooLarge, MAX_MESSAGE_BYTES));
        }
        Self::parse_bounded(raw, depth)
    }

    /// Parses text whose size the caller has bounded, to less than 4 GiB.
    pub(crate) fn parse_bounded(raw: &'a [u8], depth: usize) -> Result<Self, InvalidJson> {
        let text = str::from_utf8(raw)
            .map_err(|error| InvalidJson::new(JsonFault::InvalidUtf8, error.valid_up_to()))?;
        canonicalizer::canonicalize(text, depth).map(Self)
    }

    /// Parses a file, which unlike a message may start with a byte order mark.
    pub(crate) fn parse_file(raw: &'a [u8]) -> Result<Self, InvalidJson> {
        // The mark counts toward the limit, or a file that a bridge has cut would fit without it.
        let text = match raw.len() {
            ..=MAX_MESSAGE_BYTES => crate::encoding::without_bom(raw),
            _ => raw,
        };
        Self::parse(text).map_err(|error| error.in_file(raw))
    }

    pub(crate) fn root(&self) -> Value<'_> {
        Value::of_canonical(&self.0)
    }

    /// Where `part`, which was read from this document, stands in it.
    pub(crate) fn range_of(&self, part: Value<'_>) -> Range<usize> {
        let start = part.text().as_ptr().addr() - self.0.as_ptr().addr();
        start..start + part.text().len()
    }

    /// Keeps one part of the text, without a new allocation.
    pub(crate) fn into_part(self, range: Range<usize>) -> Cow<'a, str> {
        match self.0 {
            Cow::Borrowed(text) => Cow::Borrowed(&text[range]),
            Cow::Owned(mut text) => {
                text.truncate(range.end);
                text.drain(..range.start);
                Cow::Owned(text)
            }
        }
    }

    pub(crate) fn into_text(self) -> Cow<'a, str> {
        self.0
    }
}
