//! Claiming a request in the store, so that only one of its copies goes on to admission.

use super::authenticated::Authenticated;
use super::denial::{self, Denial};
use super::store::Grant;
use super::{Answer, Settings, Step, shares, store};
use crate::outcome::Stage;
use crate::response::Reply;

/// The step that claims `request`. Copies with the same `fingerprint` can share one reply.
pub(super) fn step(request: &Authenticated, fingerprint: String, settings: &Settings) -> Step {
    Step::store(vec![
        "claim".to_owned(),
        hex::encode(request.id),
        settings.options.store_capacity.to_string(),
        request.challenge.epoch.clone(),
        request.challenge.expires.to_string(),
        fingerprint,
        shares::owners(&request.intent.chain),
    ])
}

/// The store's answer to a claim.
pub(super) enum ClaimResult {
    Granted(Grant),
    Copy(FirstCopy),
    /// Nothing was recorded. The denial goes out with this stage.
    Refused(Denial, Option<Stage>),
}

/// What became of the copy that came first.
pub(super) enum FirstCopy {
    /// It has the same fingerprint, and no reply yet.
    Running,
    /// It has the same fingerprint, and got this.
    Answered(Reply),
    /// It has another fingerprint, or its reply was not kept.
    NoReplyToShare,
}

impl ClaimResult {
    pub(super) fn read(answer: Answer, request: &Authenticated) -> Self {
        let reply = answer.into_store_reply();
        if let Some(grant) = store::read_grant(&reply) {
            return Self::Granted(grant);
        }
        let words: Vec<_> = reply.iter().map(String::as_str).collect();
        match words[..] {
            ["running"] => Self::Copy(FirstCopy::Running),
            ["taken"] => Self::Copy(FirstCopy::NoReplyToShare),
            ["answered", kept] => Self::Copy(
                store::read_kept_reply(kept).map_or(FirstCopy::NoReplyToShare, FirstCopy::Answered),
            ),
            ["stale"] => Self::Refused(stale(request), Some(Stage::Authentication)),
            _ => Self::Refused(store::unavailable(), None),
        }
    }
}

/// The denial for a copy that gets no reply of the first one's.
pub(super) fn replayed() -> Denial {
    denial::REQUEST_REPLAYED.because("a copy of this request came first")
}

/// The store does not say whether the challenge or its epoch was too old, so our own clock tells.
fn stale(request: &Authenticated) -> Denial {
    if request.arrived.as_secs() + 1 >= request.challenge.expires {
        return denial::HOLDER_PROOF_INVALID.because("the challenge has expired");
    }
    let why = "the agent's record of requests has started afresh since the handshake";
    (denial::HOLDER_PROOF_INVALID.because(why)).of_unknown_handshake()
}
