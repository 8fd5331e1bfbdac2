//! Answering a load balancer: an agent is healthy if it knows what has been revoked, and its store
//! answers.

use super::step::Next;
use super::{Answer, Settings, Step, chain, denial, store};
use crate::response::Reply;

/// What the check is waiting for.
pub(super) enum Health {
    Revocations,
    Store,
}

impl Health {
    pub(super) fn start(settings: &Settings) -> Next<Self> {
        match settings.options.ask_for_revocations {
            true => Next::Ask(Self::Revocations, Step::REFRESH_REVOCATIONS),
            false => Self::ask_store(settings),
        }
    }

    pub(super) fn advance(self, answer: Answer, settings: &Settings) -> Next<Self> {
        match (self, answer) {
            (Self::Revocations, Answer::Done) => Self::ask_store(settings),
            (Self::Revocations, _) => Next::Refuse(chain::revocations_unavailable()),
            (Self::Store, answer) => match store::read_epoch(&answer.into_store_reply()) {
                Some(_) => Next::Respond(Reply {
                    status: 200,
                    bytes: br#"{"status":"ok"}"#.into(),
                }),
                None => Next::Refuse(store::unavailable()),
            },
        }
    }

    fn ask_store(settings: &Settings) -> Next<Self> {
        let command = chain::check_snapshot(settings)
            .and_then(|()| store::epoch_command().map_err(|error| denial::internal_error(&error)));
        match command {
            Ok(command) => Next::Ask(Self::Store, Step::store(command)),
            Err(denial) => Next::Refuse(denial),
        }
    }
}
