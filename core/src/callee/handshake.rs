//! Answering a handshake: the channel key, the agent's evidence for it, and a challenge.

use super::challenge::Challenge;
use super::denial::{self, Denial};
use super::step::Next;
use super::{Answer, Settings, Step, store};
use crate::json::{self, Field};
use crate::message::{SEALED_OFFER, SEALED_OFFER_LIMIT};
use crate::offer::{Binding, Evidence, Offer, Role};
use crate::response::Reply;

pub(super) struct Handshake {
    binding: Binding,
    /// Absent unless sealed calls are offered.
    max_sealed_payload: Option<u64>,
    awaiting: Awaiting,
}

enum Awaiting {
    Epoch,
    Evidence { challenge: String },
}

impl Handshake {
    pub(super) fn start(
        nonce: String,
        max_sealed_payload: Option<u64>,
        settings: &Settings,
    ) -> Next<Self> {
        let handshake = Self {
            binding: Binding {
                role: Role::Callee,
                public_key: settings.keyring.current(),
                nonce,
            },
            max_sealed_payload,
            awaiting: Awaiting::Epoch,
        };
        match store::epoch_command() {
            Ok(command) => Next::Ask(handshake, Step::Store(command)),
            Err(error) => Next::Refuse(denial::internal_error(&error)),
        }
    }

    pub(super) fn advance(mut self, answer: Answer<'_>, settings: &Settings) -> Next<Self> {
        match (&self.awaiting, answer) {
            (Awaiting::Epoch, answer) => {
                match issue_challenge(&self.binding, &answer.into_store_reply(), settings) {
                    Ok(challenge) if settings.options.attest => {
                        let step = Step::Attest(self.binding.clone());
                        self.awaiting = Awaiting::Evidence { challenge };
                        Next::Ask(self, step)
                    }
                    Ok(challenge) => self.offer(Evidence::software_only(), &challenge),
                    Err(denial) => Next::Refuse(denial),
                }
            }
            (Awaiting::Evidence { challenge }, Answer::Evidence(evidence)) => {
                self.offer(evidence, challenge)
            }
            (Awaiting::Evidence { .. }, _) => {
                Next::Refuse(denial::INTERNAL_ERROR.because("the agent could not attest its key"))
            }
        }
    }

    fn offer(&self, evidence: Evidence, challenge: &str) -> Next<Self> {
        let sealed = (self.max_sealed_payload)
            .map(|limit| json::object(&[(SEALED_OFFER_LIMIT, Field::Integer(limit))]));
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
