//! Which content codings a wrapper undoes, and what to say of a reply in any other.

use crate::failure::{LostReply, NotSent, Reason};
use crate::outcome::CallError;

shape! {
    /// What a wrapper undoes.
    pub names ContentCoding as CodingName [output] {
        /// Nothing.
        Identity = "identity",
        /// Gzip.
        Gzip = "gzip",
        /// The zlib format.
        Deflate = "deflate",
    }
}

/// How to decode a reply, from the values of its `Content-Encoding` headers joined with commas.
///
/// Requests ask for `identity`, but a proxy may compress regardless. A body in any other coding
/// is read as it is, since servers also put names there that are no codings.
pub fn content_coding(header: &str) -> ContentCoding {
    match outermost(header) {
        Some(Ok(coding)) => coding,
        _ => ContentCoding::Identity,
    }
}

/// The likely cause, should a reply with this header turn out to be unreadable.
pub(super) fn unread_coding(header: &str) -> Option<&'static str> {
    let is_plain = |name: String| matches!(name.as_str(), "" | "identity");
    match outermost(header) {
        Some(coding) => coding.err(),
        None if names(header).all(is_plain) => None,
        None => Some("the reply is in an encoding that this client does not read"),
    }
}

/// Says `sentence` in place of an error that undecoded bytes would have caused.
pub(super) fn blame_coding(error: CallError, sentence: &'static str) -> CallError {
    use Reason::{BadMac, ConnectionLost, InvalidJson, InvalidOffer, MalformedReply};

    match (&error, error.reason()) {
        (CallError::NotSent(_), Some(InvalidOffer)) => NotSent::new(InvalidOffer, sentence).into(),
        (CallError::LostReply(_), Some(ConnectionLost)) => {
            LostReply::new(ConnectionLost, sentence).into()
        }
        (CallError::UnauthenticatedReply(old), Some(InvalidJson | MalformedReply | BadMac)) => {
            old.clone().with_sentence(sentence).into()
        }
        _ => error,
    }
}

/// The last known coding to be applied, or a sentence if it is not read.
fn outermost(header: &str) -> Option<Result<ContentCoding, &'static str>> {
    names(header).find_map(|name| {
        Some(match name.as_str() {
            "gzip" | "x-gzip" => Ok(ContentCoding::Gzip),
            "deflate" => Ok(ContentCoding::Deflate),
            "br" => Err("the reply is in the brotli encoding, which this client does not read"),
            "zstd" => Err("the reply is in the zstd encoding, which this client does not read"),
            _ => return None,
        })
    })
}

fn names(header: &str) -> impl Iterator<Item = String> {
    (header.rsplit(',')).map(|name| name.trim_ascii().to_ascii_lowercase())
}
