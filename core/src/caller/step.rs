//! What a call asks of its host, and what the host answers.

use super::{HttpRequest, LegacyReply};
use crate::offer::{Binding, Evidence, Offer};
use crate::outcome::Accepted;
use crate::peer::Peer;

/// What the host does next. If it cannot, or not in time, it tells
/// [`Call::abandon`](super::Call::abandon).
#[derive(Debug)]
pub enum Step {
    /// Make this request, and answer with [`Answer::Reply`].
    Http(HttpRequest),
    /// Verify that this offer's evidence is genuine, acceptable and made for its binding, and
    /// answer with [`Answer::Measurement`].
    Appraise(Offer),
    /// Get the caller's own evidence for this binding, and answer with [`Answer::Evidence`].
    Attest(Binding),
    /// Sign these bytes with the holder's Ed25519 key, and answer with [`Answer::Signature`].
    Sign(Vec<u8>),
    /// Nothing: the call is over.
    Done(Completion),
}

/// The result of a [`Step`].
pub enum Answer<'a> {
    /// A whole HTTP reply.
    Reply {
        /// Its status.
        status: u16,
        /// Its body, decompressed.
        body: &'a [u8],
    },
    /// The measurement that the host's verifier took from the evidence itself.
    Measurement(String),
    /// The caller's evidence.
    Evidence(Evidence),
    /// An Ed25519 signature.
    Signature(&'a [u8]),
}

impl std::fmt::Debug for Answer<'_> {
    // A reply's bytes are unverified.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Reply { .. } => "Reply",
            Self::Measurement(_) => "Measurement",
            Self::Evidence(_) => "Evidence",
            Self::Signature(_) => "Signature",
        })
    }
}

/// How a call ends well. The function that started it says which of these to expect.
#[derive(Debug)]
pub enum Completion {
    /// The peer passed the trust policy.
    Peer(Peer),
    /// A task's message, as canonical JSON, for a [`PendingResponse`](crate::PendingResponse).
    Message(String),
    /// The appraised peer accepted the task.
    Accepted(Accepted),
    /// Somebody answered on the legacy endpoint.
    Legacy(LegacyReply),
}
