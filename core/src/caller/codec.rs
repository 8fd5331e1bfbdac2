//! What a profile provides: the format of its request, and the reading of its reply.

use super::agent::Agent;
use super::base::WholeReply;
use super::sealed::Expectation;
use super::{HttpRequest, Identity};
use crate::clock::Deadline;
use crate::credential::{Credential, UnsignedCredential};
use crate::failure::{NotSent, Reason};
use crate::keys::ChannelPublicKey;
use crate::offer::{Binding, Offer, Role};

/// A task in one profile, which passed the checks that need no peer.
pub(super) trait Codec: Send + Sync {
    /// Whether the agent's signer must pass the trust policy too.
    fn wants_receipt(&self) -> bool {
        false
    }

    /// The grant that the caller must sign first, if the task gives one.
    fn unsigned_grant(&self, _: &Parties) -> Result<Option<UnsignedCredential>, NotSent> {
        Ok(None)
    }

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
    pub(super) agent: Agent,
    pub(super) challenge: String,
    /// What the caller lets the agent do for it.
    pub(super) grant: Option<Credential>,
}

impl Parties {
    pub(super) fn new(identity: Identity, agent: Agent) -> Result<Self, NotSent> {
        let challenge = agent.peer.challenge.clone().ok_or_else(|| {
            let sentence = "the peer gave no challenge, and a task needs one from a handshake";
            NotSent::new(Reason::InvalidOffer, sentence)
        })?;
        Ok(Self {
            identity,
            agent,
            challenge,
            grant: None,
        })
    }

    /// The task's own parent, or else that of the identity.
    pub(super) fn parent_record_hash<'a>(&'a self, own: Option<&'a str>) -> Option<&'a str> {
        own.or(self.identity.origin().map(|origin| &*origin.record_hash))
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
