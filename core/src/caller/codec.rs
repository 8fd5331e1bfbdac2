//! What a profile provides: the format of its request, and the reading of its reply.

use super::base::WholeReply;
use super::reuse::ProofFingerprint;
use super::sealed::Expectation;
use super::{HttpRequest, Identity};
use crate::clock::Deadline;
use crate::failure::{NotSent, Reason};
use crate::keys::ChannelPublicKey;
use crate::offer::{Binding, Offer, Role};
use crate::peer::Peer;

/// A task in one profile, which passed the checks that need no peer.
pub(super) trait Codec: Send + Sync {
    /// `None` if the task's proof will be new in any case, because it covers a fresh key.
    fn proof_fingerprint(&self) -> Option<ProofFingerprint>;

    fn draft(self: Box<Self>, parties: &Parties) -> Result<Box<dyn Draft>, NotSent>;
}

/// A request that lacks only the caller's evidence and signature.
pub(super) trait Draft: Send + Sync {
    /// The key that the caller's evidence must vouch for, if the task asks for attestation.
    fn key_to_attest(&self) -> Option<ChannelPublicKey>;

    fn attach_offer(&mut self, offer: &Offer);

    /// What the chain's leaf signs.
    fn signing_bytes(&self, parties: &Parties) -> Vec<u8>;

    fn finish(
        self: Box<Self>,
        parties: &Parties,
        signature: &[u8; 64],
        deadline: &Deadline,
    ) -> Result<Dispatch, NotSent>;
}

/// Where a signed task goes.
pub(super) enum Dispatch {
    /// Back to the host, which wraps and sends this message itself.
    Message(String),
    Post(HttpRequest, Awaited),
}

/// What reading a task's reply takes.
pub(super) enum Awaited {
    Whole(WholeReply),
    Sealed(Box<Expectation>),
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
