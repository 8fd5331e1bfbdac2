//! Judging what a sealed task's handler gives, one result at a time.

use super::reply::Outgoing;
use crate::callee::denial::{self, Denial};
use crate::callee::gateway::Separation;
use crate::callee::task::Acceptance;
use crate::callee::{Answer, Task};
use crate::response::ReplyBody;

pub(super) struct Handler {
    acceptance: Acceptance,
    owed: Owed,
    separation: Separation,
}

#[derive(Clone, Copy)]
enum Owed {
    /// A plain task's, any number of them.
    Items,
    Response {
        is_for_head: bool,
    },
    /// The rest of a response's body, whose length the app may have stated.
    Body {
        bytes: Option<u64>,
    },
}

pub(super) enum ToSend {
    /// Absent if the result gives no bytes yet.
    Record(Option<Outgoing>),
    /// The last of the output, and the verdict.
    Acceptance(Option<Outgoing>, ReplyBody<'static>),
}

impl Handler {
    pub(super) fn new(task: &Task, separation: Separation) -> Self {
        Self {
            separation,
            acceptance: task.acceptance(),
            owed: (task.http.as_ref()).map_or(Owed::Items, |http| Owed::Response {
                is_for_head: http.is_head(),
            }),
        }
    }

    /// Whether this is an HTTP request, and its app has said nothing yet.
    pub(super) fn owes_response(&self) -> bool {
        matches!(self.owed, Owed::Response { .. })
    }

    pub(super) fn take(&mut self, answer: Answer) -> Result<ToSend, Denial> {
        let record = match (self.owed, answer) {
            (Owed::Items, Answer::Item(item)) => {
                Outgoing::item(item).ok_or("an item has 4 GiB or more")
            }
            (Owed::Response { is_for_head }, Answer::Response(response)) => (response
                .for_sending())
            .and_then(|mut response| {
                let bytes = response.body_length(is_for_head);
                self.owed = Owed::Body { bytes };
                self.separation.rewrite_head(&mut response);
                Outgoing::http_head(&response)
            })
            .ok_or("the response has a bad status, a bad header, or 256 KiB of headers"),
            (Owed::Body { bytes }, Answer::Item(piece)) => {
                match bytes.map(|bytes| bytes.checked_sub(piece.len() as u64)) {
                    Some(None) => Err("the response's body is longer than its content-length"),
                    left => {
                        let bytes = left.flatten();
                        self.owed = Owed::Body { bytes };
                        let piece = self.separation.rewrite_piece(piece);
                        return Ok(ToSend::Record(Outgoing::http_body(piece)));
                    }
                }
            }
            (_, Answer::Item(_) | Answer::Response(_)) => {
                Err("only an HTTP request has a response, once and before its body")
            }
            (owed, answer) => {
                let body = self.acceptance.reply_body(answer)?;
                match owed {
                    Owed::Response { .. } => Err("the app gave no response"),
                    Owed::Body { bytes: Some(1..) } => {
                        Err("the response's body is shorter than its content-length")
                    }
                    Owed::Items | Owed::Body { .. } => {
                        let last = Outgoing::http_body(self.separation.finish());
                        return Ok(ToSend::Acceptance(last, body));
                    }
                }
            }
        };
        Ok(ToSend::Record(Some(
            record.map_err(denial::unusable_result)?,
        )))
    }
}
