//! What a caller knows of its agent: an appraised key, and the latest terms from it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::clock::{Deadline, Lapse};
use crate::failure::{NotSent, Reason};
use crate::json::Value;
use crate::keys::ChannelKey;
use crate::peer::Peer;
use crate::sealed::terms::{Terms, TermsKey};

#[derive(Clone)]
pub(super) struct Agent {
    /// Where there are terms, its challenge and its signer are theirs.
    pub(super) peer: Peer,
    /// Absent unless the handshake asked for terms, and got them.
    pub(super) terms: Option<Arc<TimedTerms>>,
    /// The handshake's. A renewal has none, and keeps this.
    pub(super) signer_offer: Option<Arc<SignerOffer>>,
}

/// Hardware evidence for the agent's signer. Only a call for a receipt needs it appraised.
pub(super) struct SignerOffer {
    pub(super) json: Arc<str>,
    pub(super) has_passed: AtomicBool,
}

pub(super) struct TimedTerms {
    pub(super) terms: Terms,
    expiry: Deadline,
}

impl Agent {
    pub(super) fn without_terms(peer: Peer) -> Self {
        Self {
            peer,
            terms: None,
            signer_offer: None,
        }
    }

    /// Verifies what `peer` offered in answer to the key `fresh`, which left when `asked` started.
    pub(super) fn with_terms(
        mut peer: Peer,
        offered: Value<'_>,
        fresh: &ChannelKey,
        asked: &Deadline,
    ) -> Result<Self, NotSent> {
        let key = TermsKey::of_caller(fresh, &peer.key)?;
        let terms = Terms::verify(offered, &key).map_err(|flaw| {
            NotSent::new(Reason::InvalidOffer, format!("the peer's terms {flaw}"))
        })?;
        (peer.challenge, peer.signer) = (Some(terms.challenge.clone()), Some(terms.signer));
        let signer_offer = terms.signer_offer.clone().map(|json| {
            let has_passed = AtomicBool::new(false);
            Arc::new(SignerOffer { json, has_passed })
        });
        let expiry = asked.with_lifetime(terms.valid_for);
        let terms = Some(Arc::new(TimedTerms { terms, expiry }));
        Ok(Self {
            peer,
            terms,
            signer_offer,
        })
    }

    /// The appraisal's age counts from its handshake, whatever has been renewed since.
    pub(super) fn is_younger_than(&self, max_age: Duration) -> bool {
        (self.peer.expiry.as_ref()).is_some_and(|from| from.with_lifetime(max_age).check().is_ok())
    }

    /// Whether the challenge is young enough for a task that has yet to be signed and sent.
    pub(super) fn has_time_to_spare(&self) -> bool {
        let (expiry, spare) = match (&self.terms, &self.peer.expiry) {
            (Some(timed), _) => (&timed.expiry, timed.expiry.lifetime / 2),
            (None, Some(expiry)) => (expiry, expiry.lifetime / 10),
            (None, None) => return true,
        };
        expiry.clone().check().is_ok_and(|left| left > spare)
    }

    /// Refuses to let a task leave under a challenge that may have expired. Only terms say when
    /// that is, so the appraisal's own end stands in where there are none.
    pub(super) fn check_fresh(&self) -> Result<(), NotSent> {
        let Some(timed) = &self.terms else {
            return self.peer.check_fresh();
        };
        match timed.expiry.clone().check() {
            Ok(_) => Ok(()),
            Err(Lapse::Expired) => Err(NotSent::new(
                Reason::PeerExpired,
                "the peer's terms expired before the task could leave",
            )),
            Err(fault @ Lapse::ClockFault) => Err(fault.into()),
        }
    }
}
