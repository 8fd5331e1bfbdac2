//! From a fresh nonce to an appraised agent.

use std::sync::Arc;
use std::time::Duration;

use super::agent::Agent;
use crate::clock::{Clock, Deadline};
use crate::failure::{NotSent, Reason, unverified_status};
use crate::json::{Document, Value};
use crate::keys::{ChannelKey, ChannelPublicKey};
use crate::offer::{Offer, ReceivedOffer, Role};
use crate::peer::{Assurance, Peer};
use crate::sealed::terms;
use crate::trust::{Trust, Verdict};
use crate::{crypto, message};

/// How an error names the lifetime of an appraisal.
pub(super) const MAX_AGE_NAME: &str = "the peer's maximum age";

pub(super) struct Handshake {
    nonce: String,
    /// The key in the nonce, if that asks for terms.
    fresh: Option<ChannelKey>,
    trust: Trust,
    /// When the peer will expire. It counts from the making of the nonce, which is the earliest
    /// that the evidence can have been made.
    expiry: Deadline,
}

/// A key that has answered the handshake, and is not trusted yet.
pub(super) struct Candidate {
    key: ChannelPublicKey,
    challenge: Option<String>,
    /// The terms as unread canonical JSON, and the key that asked for them.
    offered: Option<(String, ChannelKey)>,
    trust: Trust,
    expiry: Deadline,
}

impl Handshake {
    /// With a `fresh` key, it asks for terms too.
    pub(super) fn new(
        fresh: Option<ChannelKey>,
        trust: Trust,
        max_age: Duration,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, NotSent> {
        let expiry = Deadline::start(MAX_AGE_NAME, max_age, clock)?;
        let nonce = match &fresh {
            Some(fresh) => terms::nonce(&fresh.public),
            None => crypto::random_token()?,
        };
        Ok(Self {
            nonce,
            fresh,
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
        let offered = document.root().member(terms::MEMBER);
        let candidate = Candidate {
            key: offer.binding.public_key,
            challenge,
            offered: offered.map(|terms| terms.text().into()).zip(self.fresh),
            trust: self.trust,
            expiry: self.expiry,
        };
        Ok((candidate, offer, verdict))
    }
}

impl Candidate {
    /// The key has passed the trust policy, so now its terms are looked at.
    pub(super) fn into_agent(
        self,
        assurance: Assurance,
        measurement: Option<String>,
    ) -> Result<Agent, NotSent> {
        let peer = Peer {
            key: self.key,
            assurance,
            measurement,
            challenge: self.challenge,
            signer: None,
            expiry: Some(self.expiry.clone()),
        };
        peer.check_fresh()?;
        let Some((terms, fresh)) = &self.offered else {
            return Ok(Agent::without_terms(peer));
        };
        let agent = Agent::with_terms(peer, Value::of_canonical(terms), fresh, &self.expiry)?;
        if (agent.peer.signer).is_some_and(|signer| !self.trust.allows_signer(signer)) {
            let sentence = "the peer's signer is not a pinned one";
            return Err(NotSent::new(Reason::UntrustedPeer, sentence));
        }
        Ok(agent)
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
