//! Answering a handshake: the channel key, the agent's evidence for it, and a challenge.

use super::challenge::Challenge;
use super::denial::{self, Denial};
use super::step::Next;
use super::{Answer, Settings, Step, store};
use crate::failure::NotSent;
use crate::offer::{Binding, Evidence, Offer, Role};
use crate::response::Reply;

/// What the handshake is waiting for.
pub(super) enum Handshake {
    Epoch(Binding),
    Evidence { binding: Binding, challenge: String },
}

impl Handshake {
    pub(super) fn start(nonce: String, settings: &Settings) -> Next<Self> {
        let binding = Binding {
            role: Role::Callee,
            public_key: settings.keyring.current(),
            nonce,
        };
        match store::epoch_command() {
            Ok(command) => Next::Ask(Self::Epoch(binding), Step::Store(command)),
            Err(error) => Next::Refuse(internal_error(error)),
        }
    }

    pub(super) fn advance(self, answer: Answer<'_>, settings: &Settings) -> Next<Self> {
        match (self, answer) {
            (Self::Epoch(binding), answer) => {
                match issue_challenge(&binding, &answer.into_store_reply(), settings) {
                    Ok(challenge) if settings.options.attest => {
                        let step = Step::Attest(binding.clone());
                        Next::Ask(Self::Evidence { binding, challenge }, step)
                    }
                    Ok(challenge) => offer(binding, Evidence::software_only(), &challenge),
                    Err(denial) => Next::Refuse(denial),
                }
            }
            (Self::Evidence { binding, challenge }, Answer::Evidence(evidence)) => {
                offer(binding, evidence, &challenge)
            }
            (Self::Evidence { .. }, _) => {
                Next::Refuse(denial::INTERNAL_ERROR.because("the agent could not attest its key"))
            }
        }
    }
}

fn issue_challenge(
    binding: &Binding,
    store_reply: &[String],
    settings: &Settings,
) -> Result<String, Denial> {
    let (epoch, now) = store::read_epoch(store_reply).ok_or_else(store::unavailable)?;
    let lifetime = settings.options.challenge_lifetime;
    let challenge = Challenge {
        epoch,
        expires: now.saturating_add(lifetime.as_millis().div_ceil(1000) as u64),
    };
    (challenge.issue(&settings.challenge_secret, &binding.public_key)).map_err(internal_error)
}

fn offer(binding: Binding, evidence: Evidence, challenge: &str) -> Next<Handshake> {
    let offer = Offer { binding, evidence }.to_json(Some(challenge));
    Next::Respond(Reply {
        status: 200,
        bytes: offer.into_bytes(),
    })
}

fn internal_error(cause: NotSent) -> Denial {
    denial::INTERNAL_ERROR.because(cause.to_string())
}
