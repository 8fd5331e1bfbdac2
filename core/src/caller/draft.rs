//! What a profile must provide so that its requests can be attested and signed.

use super::Identity;
use super::reuse::ProofFingerprint;
use crate::failure::{NotSent, Reason};
use crate::keys::ChannelPublicKey;
use crate::offer::{Binding, Offer, Role};
use crate::peer::Peer;

/// A request in one profile's format, which lacks only the caller's evidence and signature.
pub(super) trait Draft: Sized {
    /// What the application asked for, before there is a peer to draft it for.
    type Task;

    /// `None` if the task's proof will be new in any case, because it covers a fresh key.
    fn proof_fingerprint(task: &Self::Task) -> Option<ProofFingerprint>;

    fn new(task: Self::Task, parties: &Parties) -> Result<Self, NotSent>;

    /// The key that the caller's evidence must vouch for, if the task asks for attestation.
    fn key_to_attest(&self) -> Option<ChannelPublicKey>;

    fn attach_offer(&mut self, offer: &Offer);

    /// What the chain's leaf signs.
    fn signing_bytes(&self, parties: &Parties) -> Vec<u8>;
}

/// Who sends a request to whom, and under which challenge.
pub(super) struct Parties {
    pub(super) identity: Identity,
    pub(super) peer: Peer,
    pub(super) challenge: String,
}

impl Parties {
    pub(super) fn new(identity: Identity, peer: Peer) -> Result<Self, NotSent> {
        let challenge = peer.challenge.clone().ok_or_else(|| {
            let sentence = "the peer gave no challenge, and a task needs one from a handshake";
            NotSent::new(Reason::InvalidOffer, sentence)
        })?;
        Ok(Self {
            identity,
            peer,
            challenge,
        })
    }

    /// What the caller's evidence for `public_key` must vouch for.
    pub(super) fn caller_binding(&self, public_key: ChannelPublicKey) -> Binding {
        Binding {
            role: Role::Caller,
            public_key,
            nonce: self.challenge.clone(),
        }
    }
}
