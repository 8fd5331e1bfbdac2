//! An appraised peer, and how sure the caller is of it.

use std::fmt;
use std::sync::Arc;

use crate::clock::{Deadline, Lapse};
use crate::failure::{NotSent, Reason};
use crate::keys::{ChannelPublicKey, VerifyingKey};

shape! {
    /// What the caller's own appraisal established about the key behind a reply.
    #[non_exhaustive]
    pub names Assurance as AssuranceName [output] {
        /// Nothing: an active attacker could have substituted the key.
        None = "none",
        /// The key is one that the caller listed.
        Pinned = "pinned",
        /// Hardware evidence for the key passed the caller's policy.
        Hardware = "hardware",
    }
}

/// A channel key that passed the caller's trust policy. Holding one is proof that the check ran.
#[derive(Clone)]
pub struct Peer {
    pub(crate) key: ChannelPublicKey,
    pub(crate) assurance: Assurance,
    pub(crate) measurement: Option<String>,
    pub(crate) challenge: Option<String>,
    pub(crate) signer: Option<VerifyingKey>,
    pub(crate) expiry: Option<Deadline>,
}

impl Peer {
    /// A key from anywhere, with assurance `none`. There is no appraisal to expire, and no
    /// challenge, so it serves for a [`PendingResponse`](crate::PendingResponse) alone.
    pub fn unattested(key: ChannelPublicKey) -> Self {
        Self {
            key,
            assurance: Assurance::None,
            measurement: None,
            challenge: None,
            signer: None,
            expiry: None,
        }
    }

    /// The key that replies must come from.
    pub fn public_key(&self) -> ChannelPublicKey {
        self.key
    }

    /// The key that signs its receipts, if the handshake gave terms for sealed calls.
    pub fn signer(&self) -> Option<VerifyingKey> {
        self.signer
    }

    /// What the appraisal established.
    pub fn assurance(&self) -> Assurance {
        self.assurance
    }

    /// The verified measurement, with `hardware` assurance.
    pub fn measurement(&self) -> Option<&str> {
        self.measurement.as_deref()
    }

    pub(crate) fn check_fresh(&self) -> Result<(), NotSent> {
        match self.expiry.clone().map(|mut expiry| expiry.check()) {
            None | Some(Ok(_)) => Ok(()),
            Some(Err(Lapse::Expired)) => Err(NotSent::new(
                Reason::PeerExpired,
                "the peer's appraisal has expired; make a new handshake",
            )),
            Some(Err(fault @ Lapse::ClockFault)) => Err(fault.into()),
        }
    }
}

impl fmt::Debug for Peer {
    // The challenge is left out: it is unverified text from the peer.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Peer")
            .field("key", &self.key)
            .field("assurance", &self.assurance)
            .field("measurement", &self.measurement)
            .finish_non_exhaustive()
    }
}

/// An appraised peer, which the host can only hand back.
#[derive(Debug)]
pub struct PeerHandle(pub Peer);

shape! { [output] struct PeerFields {
    handle: Arc<PeerHandle>,
    public_key: String,
    signer: Option<String>,
    assurance: AssuranceName,
    measurement: Option<String>,
}}

crossings! {
    Peer => PeerFields: |peer| PeerFields {
        public_key: peer.key.cross(),
        signer: peer.signer.cross(),
        assurance: peer.assurance.cross(),
        measurement: peer.measurement.clone(),
        handle: Arc::new(PeerHandle(peer)),
    };
}
