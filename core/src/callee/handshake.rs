//! Answering a handshake: the channel key, the agent's evidence for it, and a challenge.

use super::challenge::Challenge;
use super::denial::{self, Denial};
use super::step::Next;
use super::{Answer, SealedCalls, Settings, Step, store};
use crate::json::{self, Field};
use crate::message::{SEALED_OFFER, SEALED_OFFER_LIMIT};
use crate::offer::{Binding, Evidence, Offer, Role};
use crate::response::Reply;

pub(super) struct Handshake {
    binding: Binding,
    awaiting: Awaiting,
}

enum Awaiting {
    Epoch,
    Evidence { challenge: String },
}

impl Handshake {
    pub(super) fn start(nonce: String, settings: &Settings) -> Next<Self> {
        let handshake = Self {
            binding: Binding {
                role: Role::Callee,
                public_key: settings.keyring.current(),
                nonce,
            },
            awaiting: Awaiting::Epoch,
        };
        match store::epoch_command() {
            Ok(command) => Next::Ask(handshake, Step::store(command)),
            Err(error) => Next::Refuse(denial::internal_error(&error)),
        }
    }

    pub(super) fn advance(mut self, answer: Answer, settings: &Settings) -> Next<Self> {
        match (&self.awaiting, answer) {
            (Awaiting::Epoch, answer) => {
                match issue_challenge(&self.binding, &answer.into_store_reply(), settings) {
                    Ok(challenge) if settings.options.attest => {
                        let step = Step::attest(self.binding.clone());
                        self.awaiting = Awaiting::Evidence { challenge };
                        Next::Ask(self, step)
                    }
                    Ok(challenge) => self.offer(Evidence::software_only(), &challenge, settings),
                    Err(denial) => Next::Refuse(denial),
                }
            }
            (Awaiting::Evidence { challenge }, Answer::Evidence(evidence)) => {
                self.offer(evidence, challenge, settings)
            }
            (Awaiting::Evidence { .. }, _) => {
                Next::Refuse(denial::INTERNAL_ERROR.because("the agent could not attest its key"))
            }
        }
    }

    fn offer(&self, evidence: Evidence, challenge: &str, settings: &Settings) -> Next<Self> {
        let options = &settings.options.sealed;
        let limit = (
            SEALED_OFFER_LIMIT,
            Field::Integer(options.max_payload_bytes),
        );
        let sealed = (options.calls != SealedCalls::Off).then(|| json::object(&[limit]));
        let binding = self.binding.clone();
        let offer = Offer { binding, evidence }.to_json(&[
            ("challenge", Some(Field::Text(challenge))),
            (SEALED_OFFER, sealed.as_deref().map(Field::Json)),
        ]);
        Next::Respond(Reply {
            status: 200,
            bytes: offer.into_bytes(),
        })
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
    (challenge.issue(&settings.challenge_secret, &binding.public_key))
        .map_err(|error| denial::internal_error(&error))
}
