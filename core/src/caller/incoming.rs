//! A reply that is judged whole, while its pieces arrive.

use super::Answer;
use crate::fault::{Fault, Interruption};
use crate::json;

pub(super) struct Incoming {
    status: u16,
    body: Vec<u8>,
}

pub(super) enum Gathered {
    /// The host must read on.
    Part(Incoming),
    /// The answer that the request would have had from a host that cannot stream.
    Whole(Answer),
}

impl Incoming {
    pub(super) fn new(status: u16) -> Self {
        let body = Vec::new();
        Self { status, body }
    }

    /// Takes the answer to a read.
    pub(super) fn take(mut self, answer: Answer) -> Gathered {
        // The reply has begun, so its request has left, whatever the host says.
        let broken = |fault| Gathered::Whole(Answer::Interrupted(Interruption::MaybeSent(fault)));
        match answer {
            Answer::Bytes(piece) => {
                if json::append_piece(&mut self.body, &piece) {
                    return Gathered::Part(self);
                }
            }
            Answer::End => {}
            Answer::Interrupted(interruption) => return broken(interruption.fault()),
            _ => return broken(Fault::Other),
        }
        let Self { status, body } = self;
        Gathered::Whole(Answer::Reply { status, body })
    }
}
