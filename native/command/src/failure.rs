//! Why a subcommand stops.

use std::fmt::Display;
use std::io;

use ca2a_response::callee::InvalidConfiguration;
use ca2a_response::evidence::InvalidEvidence;
use ca2a_response::revocation::InvalidRevocation;
use ca2a_response::{InvalidInput, NotSent, Reason};

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

/// A sentence for a person, and a stable code for a script.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{sentence}")]
pub struct Failure {
    pub(crate) sentence: String,
    pub(crate) kind: Kind,
}

/// Each is printed under its own name.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Reason(Reason),
    Check(&'static str),
    Code(&'static str),
}

impl Failure {
    pub(crate) fn new(reason: Reason, sentence: impl Display) -> Self {
        Self::of(Kind::Reason(reason), sentence)
    }

    /// For input that is wrong in no more particular way.
    pub fn invalid(sentence: impl Display) -> Self {
        Self::new(Reason::InvalidInput, sentence)
    }

    fn of(kind: Kind, sentence: impl Display) -> Self {
        let sentence = sentence.to_string();
        Self { sentence, kind }
    }
}

pub(crate) trait Naming<T> {
    /// Starts a failure's sentence with the file or the option that is at fault.
    fn naming(self, name: impl Display) -> Result<T>;
}

impl<T, E: Into<Failure>> Naming<T> for Result<T, E> {
    fn naming(self, name: impl Display) -> Result<T> {
        self.map_err(|error| {
            let Failure { sentence, kind } = error.into();
            Failure::of(kind, format_args!("{name}: {sentence}"))
        })
    }
}

impl From<InvalidInput> for Failure {
    fn from(error: InvalidInput) -> Self {
        Self::new(error.reason(), error)
    }
}

impl From<NotSent> for Failure {
    fn from(error: NotSent) -> Self {
        Self::new(error.reason(), error)
    }
}

impl From<InvalidConfiguration> for Failure {
    fn from(error: InvalidConfiguration) -> Self {
        Self::invalid(error)
    }
}

impl From<InvalidEvidence> for Failure {
    fn from(error: InvalidEvidence) -> Self {
        Self::of(Kind::Check(error.check().as_str()), error)
    }
}

impl From<InvalidRevocation> for Failure {
    fn from(error: InvalidRevocation) -> Self {
        Self::of(Kind::Code(InvalidRevocation::CODE), error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::invalid(error)
    }
}
