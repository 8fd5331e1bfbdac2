//! An appraised peer, and how sure the caller is of it.

use crate::clock::{Deadline, Lapse};
use crate::failure::{NotSent, Reason};
use crate::keys::ChannelPublicKey;

/// What the caller's own appraisal established about the key behind a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Assurance {
    /// Nothing: an active attacker could have substituted the key.
    None,
    /// The key is one that the caller listed.
    Pinned,
    /// Hardware evidence for the key passed the caller's policy.
    Hardware,
}

impl Assurance {
    /// The stable name, the same in every language.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Pinned => "pinned",
            Self::Hardware => "hardware",
        }
    }
}

/// A channel key that passed the caller's trust policy. Holding one is proof that the check ran.
#[derive(Clone, Debug)]
pub struct Peer {
    pub(crate) key: ChannelPublicKey,
    pub(crate) assurance: Assurance,
    pub(crate) measurement: Option<String>,
    pub(crate) challenge: Option<String>,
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
            expiry: None,
        }
    }

    /// The key that replies must come from.
    pub fn public_key(&self) -> ChannelPublicKey {
        self.key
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
