//! How an attester fails.

use std::fmt::Display;
use std::io;
use std::time::Duration;

use ca2a_response::bridge::bad_input;
use ca2a_response::evidence::InvalidEvidence;
use ca2a_response::{InvalidInput, Reason};

pub(super) type Result<T, E = AttesterError> = std::result::Result<T, E>;

/// The hardware gave no evidence, or a service gave no endorsements.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{sentence}")]
pub struct AttesterError {
    sentence: String,
    /// How long a busy service asked to be left alone.
    pub(super) pause: Duration,
}

impl AttesterError {
    pub(super) fn new(sentence: impl Display) -> Self {
        Self::busy(sentence, Duration::ZERO)
    }

    pub(super) fn busy(sentence: impl Display, pause: Duration) -> Self {
        let sentence = sentence.to_string();
        Self { sentence, pause }
    }
}

impl From<InvalidEvidence> for AttesterError {
    fn from(error: InvalidEvidence) -> Self {
        Self::new(error)
    }
}

impl From<io::Error> for AttesterError {
    fn from(error: io::Error) -> Self {
        Self::new(error)
    }
}

pub(super) fn bad_setting(sentence: &str) -> InvalidInput {
    bad_input(Reason::InvalidInput, sentence.into())
}
