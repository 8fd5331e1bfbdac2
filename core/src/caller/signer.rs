//! Appraising an agent's signer, so that the receipt of a call will pass the same policy later.

use std::sync::atomic::Ordering;

use super::Caller;
use super::agent::Agent;
use crate::clock::Lapse;
use crate::failure::{NotSent, Reason};
use crate::offer::Offer;
use crate::trust::Verdict;

impl Agent {
    /// Refuses an agent whose receipts would be no use. An offer is left for the host to appraise.
    pub(super) fn appraise_signer(&self, caller: &Caller) -> Result<Option<Offer>, NotSent> {
        let (trust, clock) = (&caller.0.trust, &caller.0.clock);
        // Without terms, the draft names the cause.
        let Some(timed) = &self.terms else {
            return Ok(None);
        };
        if !timed.terms.gives_receipts {
            let sentence = "the peer gives no receipts";
            return Err(NotSent::new(Reason::ProfileNotOffered, sentence));
        }
        let given = self.signer_offer.as_deref();
        if !trust.appraises_hardware()
            || given.is_some_and(|o| o.has_passed.load(Ordering::Relaxed))
        {
            return Ok(None);
        }
        let offer = given
            .and_then(|given| {
                Offer::read_for_signer(&given.json, timed.terms.signer, self.peer.key)
            })
            .ok_or_else(|| {
                let sentence = "the peer's terms have no hardware evidence for its signer";
                NotSent::new(Reason::UntrustedPeer, sentence)
            })?;
        match trust.appraise(&offer, clock.now().ok_or(Lapse::ClockFault)?.unix)? {
            Verdict::AskHost => Ok(Some(offer)),
            Verdict::Trusted { .. } => {
                self.approve_signer();
                Ok(None)
            }
        }
    }

    pub(super) fn approve_signer(&self) {
        if let Some(offer) = &self.signer_offer {
            offer.has_passed.store(true, Ordering::Relaxed);
        }
    }
}
