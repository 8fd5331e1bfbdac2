//! Judging a chain against roots, a time and a snapshot.

use std::time::Duration;

use super::{ChainFault, ChainRefused, Snapshot};
use crate::credential::Chain;
use crate::credential::verify::Signatures;
use crate::keys::VerifyingKey;

/// The greatest `depth` that a credential may have unless told otherwise.
pub const DEFAULT_MAX_DEPTH: u64 = 8;

/// The time at which a chain is judged, in Unix seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Time {
    /// The present. Every statement counts, whatever its revoker's clock said.
    Now(u64),
    /// Another time, such as that of a decision under audit. Later statements do not count.
    At(u64),
}

impl Time {
    fn seconds(self) -> u64 {
        let (Self::Now(seconds) | Self::At(seconds)) = self;
        seconds
    }

    fn counts(self, issued_at: u64) -> bool {
        match self {
            Self::Now(_) => true,
            Self::At(seconds) => issued_at <= seconds,
        }
    }
}

/// An offline check of chains, by the rules that a callee applies. It does not show that anybody
/// holds the leaf's key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ChainCheck {
    /// The keys that may be the root of a chain.
    pub trusted_issuers: Vec<VerifyingKey>,
    /// When the chain must hold.
    pub time: Time,
    /// The greatest `depth` that a credential may have: [`DEFAULT_MAX_DEPTH`].
    pub max_depth: u64,
    /// What has been revoked. Without it, revocation is not checked.
    pub revocations: Option<Snapshot>,
    /// If set, a snapshot is required, and may be no older than this.
    pub max_revocation_staleness: Option<Duration>,
}

impl ChainCheck {
    /// A check with the default depth and no snapshot.
    pub fn new(trusted_issuers: Vec<VerifyingKey>, time: Time) -> Self {
        Self {
            trusted_issuers,
            time,
            max_depth: DEFAULT_MAX_DEPTH,
            revocations: None,
            max_revocation_staleness: None,
        }
    }

    /// Checks the root, then each credential in turn, then revocation.
    pub fn verify(&self, chain: &Chain) -> Result<VerifiedChain, ChainRefused> {
        let snapshot = self.revocations.as_ref();
        let (roots, now) = (&self.trusted_issuers, self.time.seconds());
        chain.verify(roots, self.max_depth, now, Signatures::Unverified)?;
        judge(chain, snapshot, self.time, self.max_revocation_staleness)?;
        Ok(VerifiedChain {
            revocations_as_of: snapshot.map(Snapshot::as_of),
        })
    }
}

/// What a [`ChainCheck`] established about a chain that passed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifiedChain {
    revocations_as_of: Option<u64>,
}

impl VerifiedChain {
    /// Whether there was a snapshot. If not, the chain may have been revoked.
    pub fn revocation_checked(&self) -> bool {
        self.revocations_as_of.is_some()
    }

    /// The time of the snapshot in which no credential of the chain was revoked.
    pub fn revocations_as_of(&self) -> Option<u64> {
        self.revocations_as_of
    }
}

/// Judges revocation alone. The chain must have been verified, because its issuers are taken as
/// the authorities.
pub(crate) fn judge(
    chain: &Chain,
    snapshot: Option<&Snapshot>,
    time: Time,
    max_staleness: Option<Duration>,
) -> Result<(), ChainRefused> {
    // First, because even a stale snapshot proves that a credential was revoked.
    if let Some(snapshot) = snapshot {
        chain.check_each(|hop, ancestors| {
            let revoked_at = snapshot.revoked_at(hop, ancestors)?;
            (time.counts(revoked_at)).then_some((ChainFault::Revoked, "has been revoked"))
        })?;
    }
    check_age(snapshot, time, max_staleness)
}

/// Refuses a snapshot that is missing, too old or wrongly dated.
pub(crate) fn check_age(
    snapshot: Option<&Snapshot>,
    time: Time,
    max_staleness: Option<Duration>,
) -> Result<(), ChainRefused> {
    if let Some(snapshot) = snapshot {
        // An audit rightly uses a snapshot from after the time that it asks about.
        let now = matches!(time, Time::Now(_)).then_some(time.seconds());
        (snapshot.check_date(now)).map_err(ChainRefused::revocation_unknown)?;
    }
    let Some(limit) = max_staleness.map(|limit| limit.as_secs()) else {
        return Ok(());
    };
    let age = snapshot.map(|snapshot| time.seconds().saturating_sub(snapshot.as_of()));
    Err(ChainRefused::revocation_unknown(match age {
        Some(age) if age <= limit => return Ok(()),
        Some(age) => {
            format!("the snapshot of revocations is {age} s old, and {limit} s is allowed")
        }
        None => "a snapshot of revocations is required, and there is none".into(),
    }))
}
