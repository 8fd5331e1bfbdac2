//! What the language bridges share. It is not part of the public API and may change in any
//! release.

pub mod plain;

use std::sync::Mutex;
use std::time::Duration;

use crate::failure::{Fault, Interruption, NotSent, Reason, UnauthenticatedReply};
use crate::offer::{Binding, Role};
use crate::outcome::{Accepted, CallError};
use crate::process::{Process, lock};
use crate::response::{InvalidReply, PendingResponse, Reply, ReplyBody, Responder};

/// One use, for languages that cannot move a value: check the process, take, then work.
#[derive(Debug)]
pub struct Once<T> {
    process: Process,
    value: Mutex<Option<T>>,
}

/// Why a [`Once`] gave nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spent {
    WrongProcess,
    AlreadyUsed,
}

impl<T> Once<T> {
    pub fn new(value: T) -> Self {
        Self {
            process: Process::current(),
            value: Mutex::new(Some(value)),
        }
    }

    pub fn take(&self) -> Result<T, Spent> {
        // Before the lock, which a fork may have copied while it was held.
        if !self.process.is_current() {
            return Err(Spent::WrongProcess);
        }
        lock(&self.value).take().ok_or(Spent::AlreadyUsed)
    }
}

impl From<Spent> for CallError {
    fn from(spent: Spent) -> Self {
        match spent {
            Spent::WrongProcess => UnauthenticatedReply::wrong_process().into(),
            Spent::AlreadyUsed => UnauthenticatedReply::already_used().into(),
        }
    }
}

impl From<Spent> for InvalidReply {
    fn from(spent: Spent) -> Self {
        match spent {
            Spent::WrongProcess => Self::WrongProcess,
            Spent::AlreadyUsed => Self::AlreadyUsed,
        }
    }
}

impl Once<PendingResponse> {
    pub fn verify(&self, status: u16, reply: &[u8]) -> Result<Accepted, CallError> {
        self.take()?.verify(status, reply)
    }

    pub fn abandon(&self, interruption: Interruption) -> CallError {
        self.take()
            .map_or_else(Into::into, |pending| pending.abandon(interruption))
    }
}

/// Only a reply that was made uses the responder up, so a refused answer can become a denial.
impl Once<Responder> {
    pub fn accept(&self, body: &[u8]) -> Result<Reply, InvalidReply> {
        self.answer(&ReplyBody::acceptance(body)?)
    }

    pub fn deny(&self, status: u16, error: &[u8]) -> Result<Reply, InvalidReply> {
        self.answer(&ReplyBody::denial(status, error)?)
    }

    /// Answers with a whole body of any shape, as the reference's own producer does.
    pub fn answer_verbatim(&self, status: u16, body: &[u8]) -> Result<Reply, InvalidReply> {
        self.answer(&ReplyBody::verbatim(status, body)?)
    }

    fn answer(&self, body: &ReplyBody<'_>) -> Result<Reply, InvalidReply> {
        Ok(self.take()?.answer(body))
    }
}

/// Bad input that only the host language can see, such as a lone surrogate in its own string.
pub fn bad_input(reason: Reason, sentence: String) -> NotSent {
    NotSent::new(reason, sentence)
}

/// A host's report, with the fault by name. An unknown name is [`Fault::Other`].
pub fn interruption(fault: &str, maybe_sent: bool) -> Interruption {
    let fault = match fault {
        "connect" => Fault::Connect,
        "tls" => Fault::Tls,
        "timeout" => Fault::Timeout,
        "cancelled" => Fault::Cancelled,
        _ => Fault::Other,
    };
    if maybe_sent {
        Interruption::MaybeSent(fault)
    } else {
        Interruption::BeforeSending(fault)
    }
}

/// A host's seconds. Whatever is no duration becomes zero, which the core refuses by name.
pub fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

/// A host's integer as an HTTP status. Whatever would wrap becomes 0, which no reply has.
pub fn status(status: i64) -> u16 {
    status.try_into().unwrap_or(0)
}

/// [`Binding::digest`], from the fields that a host holds.
pub fn binding_digest(platform: &str, role: &str, key: &str, nonce: String) -> Option<[u8; 32]> {
    Binding {
        role: Role::from_name(role)?,
        public_key: key.parse().ok()?,
        nonce,
    }
    .digest(platform)
}

/// Appends a JSON string, for a bridge that writes its host's objects itself.
pub fn push_json_string(out: &mut String, text: &str) {
    crate::json::push_string(out, text);
}

/// Whether a policy needs the host's verifier, so that a wrapper can refuse one without it.
pub fn asks_host(trust: &crate::Trust) -> bool {
    trust.asks_host()
}
