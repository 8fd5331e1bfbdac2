//! From a fresh nonce to an appraised peer.

use std::sync::Arc;
use std::time::Duration;

use crate::clock::{Clock, Deadline};
use crate::failure::{NotSent, Reason, unverified_status};
use crate::json::{Document, Value};
use crate::keys::ChannelPublicKey;
use crate::offer::{Offer, ReceivedOffer, Role};
use crate::peer::{Assurance, Peer};
use crate::trust::{Trust, Verdict};
use crate::{crypto, message};

/// How an error names the lifetime of an appraisal.
pub(super) const MAX_AGE_NAME: &str = "the peer's maximum age";

pub(super) struct Handshake {
    nonce: String,
    trust: Trust,
    /// When the peer will expire. It counts from the making of the nonce, which is the earliest
    /// that the evidence can have been made.
    expiry: Deadline,
}

/// A key that has answered the handshake, and is not trusted yet.
pub(super) struct Candidate {
    key: ChannelPublicKey,
    challenge: Option<String>,
    max_sealed_payload_bytes: Option<u64>,
    expiry: Deadline,
}

impl Handshake {
    pub(super) fn new(
        trust: Trust,
        max_age: Duration,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, NotSent> {
        let expiry = Deadline::start(MAX_AGE_NAME, max_age, clock)?;
        Ok(Self {
            nonce: crypto::random_token()?,
            trust,
            expiry,
        })
    }

    pub(super) fn path(&self) -> String {
        format!("{}?nonce={}", message::HANDSHAKE_PATH, self.nonce)
    }

    /// Checks the reply, and applies the trust policy to its offer.
    pub(super) fn appraise_reply(
        self,
        status: u16,
        reply: &[u8],
    ) -> Result<(Candidate, Offer, Verdict), NotSent> {
        if status != 200 {
            let sentence = format!("the handshake got {}, not 200", unverified_status(status));
            return Err(NotSent::new(Reason::HandshakeFailed, sentence));
        }
        let document = Document::parse(reply)
            .map_err(|error| invalid_offer(&format!("has {}", error.reason())))?;
        let (received, challenge) =
            read(document.root()).ok_or_else(|| invalid_offer("lacks the fields of an offer"))?;
        let offer = received
            .check(Role::Callee, &self.nonce)
            .map_err(invalid_offer)?;
        let verdict = self.trust.appraise(&offer, self.expiry.started.unix)?;
        let candidate = Candidate {
            key: offer.binding.public_key,
            challenge,
            max_sealed_payload_bytes: (document.root().member(message::SEALED_OFFER))
                .and_then(|offer| offer.member(message::SEALED_OFFER_LIMIT)?.unsigned()),
            expiry: self.expiry,
        };
        Ok((candidate, offer, verdict))
    }
}

impl Candidate {
    pub(super) fn into_peer(self, assurance: Assurance, measurement: Option<String>) -> Peer {
        Peer {
            key: self.key,
            assurance,
            measurement,
            challenge: self.challenge,
            max_sealed_payload_bytes: self.max_sealed_payload_bytes,
            expiry: Some(self.expiry),
        }
    }
}

fn read(reply: Value<'_>) -> Option<(ReceivedOffer, Option<String>)> {
    let challenge = match reply.member("challenge") {
        Some(challenge) => Some(challenge.non_empty_string()?),
        None => None,
    };
    Some((ReceivedOffer::read(reply)?, challenge))
}

fn invalid_offer(flaw: &str) -> NotSent {
    NotSent::new(Reason::InvalidOffer, format!("the peer's offer {flaw}"))
}
