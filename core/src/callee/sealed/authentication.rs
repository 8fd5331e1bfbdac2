//! Checking a request's head, chain, challenge and proof.

use std::time::Duration;

use super::opening::{SignedHead, Unlocked};
use crate::callee::attestation::refuse_offer;
use crate::callee::authenticated::{Authenticated, Intent};
use crate::callee::challenge::Challenge;
use crate::callee::denial::{self, Denial};
use crate::callee::journal::Journal;
use crate::callee::{Settings, chain};
use crate::credential::{Chain, Credential, Flaw};
use crate::offer::{Offer, ReceivedOffer, Role};
use crate::revocation::{ChainFault, ChainRefused};
use crate::sealed::head::received::ReceivedHead;
use crate::sealed::head::{self, Audience, Commitments};

/// What a head says besides its [`Intent`]. It is judged at admission.
pub(super) struct Particulars {
    audience: Audience,
    challenge: String,
    caller_offer: Option<ReceivedOffer>,
    grant: Option<Result<Credential, Flaw>>,
    receipt: Option<Result<Commitments, Flaw>>,
}

/// `id` is the digest of the head, and `now` the time since the Unix epoch.
pub(super) fn authenticate(
    request: &Unlocked,
    signed: &SignedHead,
    id: [u8; 32],
    settings: &Settings,
    now: Duration,
    journal: &mut Journal,
) -> Result<(Authenticated, Particulars), Denial> {
    let (intent, particulars) = read_head(&signed.head)?;
    let subject = intent.chain.leaf().subject;
    let check_proof = || {
        if particulars.audience != request.audience {
            let why = "the head is for another key, signer or session than this request's";
            return Err(denial::HOLDER_PROOF_INVALID.because(why));
        }
        (subject.verifies(&head::proof_message(&id), &signed.proof))
            .then_some(())
            .ok_or_else(denial::not_the_holders_proof)
    };
    let signed_chain =
        chain::verify(&intent.chain, settings, now.as_secs()).inspect_err(|denial| {
            // An operator wants to know whose credential has lapsed.
            if chain::has_lapsed(&intent.chain, denial, settings) && check_proof().is_ok() {
                journal.record.subject = Some(subject);
            }
        })?;
    let (secret, keys) = (
        &settings.shared.challenge_secret,
        std::slice::from_ref(&request.key),
    );
    let (challenge, key) = Challenge::find_key(&particulars.challenge, secret, keys)
        .map_err(Denial::of_unknown_handshake)?;
    check_proof()?;
    let request = Authenticated {
        id,
        intent,
        signed_chain,
        challenge,
        key: key.clone(),
        arrived: now,
    };
    Ok((request, particulars))
}

impl Particulars {
    /// The caller's chain and then its grant, if it gives one that is the chain's next hop.
    pub(super) fn granted_chain(
        &mut self,
        chain: &Chain,
        settings: &Settings,
    ) -> Result<Option<Chain>, Denial> {
        let hop = chain.credentials().len();
        let refuse =
            |flaw| Denial::from(ChainRefused::at(hop, ChainFault::InvalidCredential, flaw));
        let Some(grant) = self.grant.take().transpose().map_err(refuse)? else {
            return Ok(None);
        };
        if !grant.is_grant_to(self.audience.signer) {
            return Err(refuse(
                "is no grant to this agent's signer, with a `not_after`",
            ));
        }
        let granted = chain.followed_by(grant);
        chain::verify_leaf(&granted, settings)?;
        Ok(Some(granted))
    }

    /// What the head commits to, if it asks for a receipt that this agent gives.
    pub(super) fn commitments(&self, settings: &Settings) -> Result<Option<Commitments>, Denial> {
        let why = match self.receipt {
            None => return Ok(None),
            Some(_) if !settings.options.sealed.receipts => "this agent gives no receipts".into(),
            Some(Err(flaw)) => format!("the head's `receipt` {flaw}"),
            Some(Ok(commitments)) => return Ok(Some(commitments)),
        };
        Err(denial::SEALED_CHANNEL_ERROR_400.because(why))
    }

    /// The caller's offer, if it made one, once it is known to be for this challenge and this
    /// session. Sealing the request has proved that the caller holds the session's key.
    pub(super) fn possessed_offer(&mut self) -> Result<Option<Offer>, Denial> {
        let Some(received) = self.caller_offer.take() else {
            return Ok(None);
        };
        let offer = (received.check(Role::Caller, &self.challenge)).map_err(refuse_offer)?;
        if offer.binding.public_key != self.audience.key_to_attest() {
            return Err(refuse_offer("is for another session than this request's"));
        }
        Ok(Some(offer))
    }
}

fn read_head(bytes: &[u8]) -> Result<(Intent, Particulars), Denial> {
    let head = ReceivedHead::read(bytes)
        .map_err(|flaw| denial::TRANSPORT_ERROR.because(flaw.to_string()))?;
    let intent = Intent {
        user: head.chain.user(),
        chain: head.chain,
        capability: head.capability,
        record_id: head.record_id,
        parent_record_hash: head.parent_record_hash,
        parent_request_sha256: head.parent_request_sha256,
    };
    let particulars = Particulars {
        audience: head.audience,
        challenge: head.challenge,
        caller_offer: head.caller_offer,
        grant: head.grant,
        receipt: head.receipt,
    };
    Ok((intent, particulars))
}
