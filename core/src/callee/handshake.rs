//! Answering a handshake: the channel key, the agent's evidence for it, a challenge, and terms if
//! the nonce asks for them.

use super::attester_line::Place;
use super::challenge::Challenge;
use super::denial::{self, Denial};
use super::step::Next;
use super::terms::{IssuedTerms, PendingTerms};
use super::{Answer, SealedCalls, Settings, Step, store};
use crate::json::Field;
use crate::offer::{Binding, Evidence, Offer, Role};
use crate::response::Reply;
use crate::sealed::terms;

pub(super) struct Handshake {
    awaiting: Awaiting,
    /// Absent if the agent has no attester.
    place: Option<Place>,
}

enum Awaiting {
    Turn {
        nonce: String,
    },
    Store(Binding, Option<PendingTerms>),
    Evidence(Binding, Issued),
    /// Evidence for the signer, after this for the channel key.
    SignerEvidence(Binding, Issued, Evidence),
}

/// What goes beside the offer.
struct Issued {
    challenge: String,
    terms: Option<IssuedTerms>,
}

impl Handshake {
    pub(super) fn start(nonce: String, settings: &Settings) -> Next<Self> {
        let place = (settings.options.attest).then(|| settings.shared.attester_line.join(settings));
        Self::seek_turn(nonce, place, settings)
    }

    pub(super) fn advance(self, answer: Answer, settings: &Settings) -> Next<Self> {
        let Self { awaiting, place } = self;
        let ask = |awaiting, step, place| Next::Ask(Self { awaiting, place }, step);
        match (awaiting, answer) {
            (Awaiting::Turn { nonce }, Answer::Done) => Self::seek_turn(nonce, place, settings),
            (Awaiting::Turn { .. }, _) => {
                Next::Refuse(denial::CALLEE_BUSY.because("the caller left before its turn"))
            }
            (Awaiting::Store(binding, terms), answer) => {
                match issue(&binding, terms, answer, settings) {
                    Ok(issued) if settings.options.attest => {
                        let step = Step::attest(binding.clone());
                        ask(Awaiting::Evidence(binding, issued), step, place)
                    }
                    Ok(issued) => offer(binding, Evidence::software_only(), &issued, settings),
                    Err(denial) => Next::Refuse(denial),
                }
            }
            (Awaiting::Evidence(binding, issued), Answer::Evidence(evidence)) => {
                let missing = (issued.terms.as_ref()).and_then(|terms| {
                    settings
                        .shared
                        .signer_offers
                        .missing(terms.key(), Some(&evidence), settings)
                });
                let Some(signer) = missing else {
                    return offer(binding, evidence, &issued, settings);
                };
                let awaiting = Awaiting::SignerEvidence(binding, issued, evidence);
                ask(awaiting, Step::attest(signer), place)
            }
            (Awaiting::SignerEvidence(binding, issued, evidence), Answer::Evidence(for_signer)) => {
                if let Some(terms) = &issued.terms {
                    (settings.shared.signer_offers).insert(terms.key(), for_signer, settings);
                }
                offer(binding, evidence, &issued, settings)
            }
            (Awaiting::Evidence(..) | Awaiting::SignerEvidence(..), _) => {
                Next::Refuse(denial::INTERNAL_ERROR.because("the agent could not attest its key"))
            }
        }
    }

    /// The wait comes first, so that it uses up none of the challenge's lifetime.
    fn seek_turn(nonce: String, mut place: Option<Place>, settings: &Settings) -> Next<Self> {
        let next = match place.as_mut().map_or(Ok(None), Place::wait) {
            Ok(Some(wait)) => Ok((Awaiting::Turn { nonce }, wait)),
            Ok(None) => ask_store(nonce, settings),
            Err(denial) => Err(denial),
        };
        next.map_or_else(Next::Refuse, |(awaiting, step)| {
            Next::Ask(Self { awaiting, place }, step)
        })
    }
}

fn ask_store(nonce: String, settings: &Settings) -> Result<(Awaiting, Step), Denial> {
    let (key, options) = (settings.shared.keyring.current(), &settings.options);
    let fresh = terms::fresh_key_in(&nonce).filter(|_| options.sealed.calls != SealedCalls::Off);
    let binding = Binding {
        role: Role::Callee,
        public_key: key.public,
        nonce,
    };
    let terms = fresh.and_then(|fresh| PendingTerms::new(key, &fresh, options.challenge_seconds()));
    let step = match terms {
        Some(_) => PendingTerms::store_step(settings)?,
        None => {
            Step::store(store::epoch_command().map_err(|error| denial::internal_error(&error))?)
        }
    };
    Ok((Awaiting::Store(binding, terms), step))
}

fn issue(
    binding: &Binding,
    terms: Option<PendingTerms>,
    answer: Answer,
    settings: &Settings,
) -> Result<Issued, Denial> {
    if let Some(terms) = terms {
        let issued = terms.issue(answer, settings)?;
        return Ok(Issued {
            challenge: issued.challenge.clone(),
            terms: Some(issued),
        });
    }
    let (epoch, now) =
        store::read_epoch(&answer.into_store_reply()).ok_or_else(store::unavailable)?;
    let expires = now.saturating_add(settings.options.challenge_seconds());
    let challenge = Challenge { epoch, expires }
        .issue(&settings.shared.challenge_secret, &binding.public_key)
        .map_err(|error| denial::internal_error(&error))?;
    Ok(Issued {
        challenge,
        terms: None,
    })
}

fn offer(
    binding: Binding,
    evidence: Evidence,
    issued: &Issued,
    settings: &Settings,
) -> Next<Handshake> {
    let terms = (issued.terms.as_ref())
        .map(|terms| terms.to_json(settings.shared.signer_offers.get(terms.key()), settings));
    let offer = Offer { binding, evidence }.to_json(&[
        ("challenge", Some(Field::Text(&issued.challenge))),
        (terms::MEMBER, terms.as_deref().map(Field::Json)),
    ]);
    Next::Respond(Reply {
        status: 200,
        bytes: offer.into_bytes(),
    })
}
