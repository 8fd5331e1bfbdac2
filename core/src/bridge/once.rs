//! One use, for languages that cannot move a value.

use std::sync::Mutex;

use crate::failure::{Reason, UnauthenticatedReply};
use crate::fault::Interruption;
use crate::outcome::{Accepted, CallError};
use crate::process::{Process, lock};
use crate::response::{InvalidReply, PendingResponse, Reply, ReplyBody, Responder};

/// A value that can be taken once, and only by the process that made it.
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

    /// The outcome when the application gives something other than bytes as the reply, as
    /// `sentence` says. Unlike other bad arguments it is not `NotSent`: the task may have run.
    pub fn reject_reply(&self, sentence: String) -> CallError {
        match self.take() {
            Ok(_) => UnauthenticatedReply::new(Reason::InvalidJson, sentence).into(),
            Err(spent) => spent.into(),
        }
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
