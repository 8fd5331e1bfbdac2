//! The base profile: one JSON message, and one whole reply.

pub(crate) mod legacy;
mod message;
mod task;

pub(super) use task::{BaseTask, Destination};

use self::legacy::LegacyReply;
use super::Completion;
use crate::clock::Deadline;
use crate::failure::LostReply;
use crate::outcome::CallError;
use crate::response::PendingResponse;

/// What reading the reply takes.
pub(super) enum WholeReply {
    Authenticated(Box<PendingResponse>),
    Legacy,
}

impl WholeReply {
    pub(super) fn judge(
        self,
        status: u16,
        body: &[u8],
        deadline: &mut Deadline,
    ) -> Result<Completion, CallError> {
        match self {
            Self::Authenticated(pending) => pending.verify(status, body).map(Completion::Accepted),
            Self::Legacy => {
                deadline.check().map_err(LostReply::from)?;
                let reply = LegacyReply::read(status, body).map_err(|e| e.with_status(status))?;
                Ok(Completion::Legacy(reply))
            }
        }
    }
}
