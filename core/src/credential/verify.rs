//! The rules of a delegation chain, for a callee and for the offline check alike.

use super::{Chain, Credential, Flaw};
use crate::keys::VerifyingKey;

/// The rule that a chain broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChainFault {
    /// The root's issuer is not a trusted one.
    UntrustedRoot,
    /// A credential is not signed by its issuer, or is a grant that was made for another chain.
    InvalidCredential,
    /// A credential does not hold yet.
    NotYetValid,
    /// A credential no longer holds.
    Expired,
    /// Two credentials have one ID.
    RepeatedId,
    /// The chain is too long.
    DepthExceeded,
    /// A credential does not follow from the one before it.
    BrokenLink,
    /// A credential grants more than its parent.
    ScopeEscalation,
    /// A credential was withdrawn by its issuer, or by an issuer above it.
    Revoked,
    /// A recent snapshot of revocations is required, and there is none.
    RevocationUnknown,
}

impl ChainFault {
    /// The reference's code, such as `CREDENTIAL_REVOKED`.
    pub fn code(self) -> &'static str {
        self.code_and_status().0
    }

    /// The HTTP status with which a callee denies such a chain.
    pub fn status(self) -> u16 {
        self.code_and_status().1
    }

    fn code_and_status(self) -> (&'static str, u16) {
        match self {
            Self::UntrustedRoot => ("UNTRUSTED_DELEGATION_ROOT", 403),
            Self::InvalidCredential => ("INVALID_CREDENTIAL", 400),
            Self::NotYetValid => ("CREDENTIAL_NOT_YET_VALID", 403),
            Self::Expired => ("CREDENTIAL_EXPIRED", 403),
            Self::RepeatedId => ("CREDENTIAL_REPLAY", 409),
            Self::DepthExceeded => ("DELEGATION_DEPTH_EXCEEDED", 403),
            Self::BrokenLink => ("BROKEN_DELEGATION_LINK", 409),
            Self::ScopeEscalation => ("SCOPE_ESCALATION", 403),
            Self::Revoked => ("CREDENTIAL_REVOKED", 403),
            Self::RevocationUnknown => ("REVOCATION_STATUS_UNKNOWN", 503),
        }
    }
}

/// The first rule that a chain broke, and where. Its sentence quotes nothing of the chain.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{sentence}")]
pub struct ChainRefused {
    fault: ChainFault,
    hop: Option<usize>,
    sentence: String,
}

impl ChainRefused {
    pub(crate) fn at(hop: usize, fault: ChainFault, flaw: Flaw) -> Self {
        Self {
            fault,
            hop: Some(hop),
            sentence: format!("credential {hop} {flaw}"),
        }
    }

    pub(crate) fn revocation_unknown(sentence: String) -> Self {
        Self {
            fault: ChainFault::RevocationUnknown,
            hop: None,
            sentence,
        }
    }

    fn untrusted_root() -> Self {
        Self {
            fault: ChainFault::UntrustedRoot,
            hop: Some(0),
            sentence: "the chain's root is not a trusted issuer".into(),
        }
    }

    /// The rule that was broken.
    pub fn fault(&self) -> ChainFault {
        self.fault
    }

    /// The credential that broke it, the root being 0. A missing or stale snapshot has none.
    pub fn hop(&self) -> Option<usize> {
        self.hop
    }
}

/// What is known of a chain's signatures.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Signatures {
    Unverified,
    /// All of them have verified, in a chain with these very bytes.
    #[cfg(feature = "callee")]
    VerifiedBefore,
}

impl Chain {
    /// Applies every rule but revocation. `now` is in Unix seconds. The depth limit bounds the
    /// signatures that one chain can cost.
    pub(crate) fn verify(
        &self,
        trusted_issuers: &[VerifyingKey],
        max_depth: u64,
        now: u64,
        signatures: Signatures,
    ) -> Result<(), ChainRefused> {
        if !trusted_issuers.contains(&self.credentials[0].issuer) {
            return Err(ChainRefused::untrusted_root());
        }
        self.check_each(|hop, ancestors| {
            let forged = (signatures == Signatures::Unverified).then(|| unsigned(hop));
            (forged.flatten()).or_else(|| first_flaw(hop, ancestors, max_depth, now))
        })
    }

    /// Applies those rules to the leaf alone, below credentials that have passed them.
    pub(crate) fn verify_leaf(&self, max_depth: u64, now: u64) -> Result<(), ChainRefused> {
        self.check_each(
            |hop, ancestors| match ancestors.len() + 1 == self.credentials.len() {
                true => unsigned(hop).or_else(|| first_flaw(hop, ancestors, max_depth, now)),
                false => None,
            },
        )
    }

    /// Checks again that every credential of a verified chain holds at `now`.
    #[cfg(feature = "callee")]
    pub(crate) fn verify_validity(&self, now: u64) -> Result<(), ChainRefused> {
        self.check_each(|hop, _| outside_validity(hop, now))
    }

    /// Shows `find_flaw` each credential with its ancestors, root first.
    pub(crate) fn check_each(
        &self,
        find_flaw: impl Fn(&Credential, &[Credential]) -> Option<(ChainFault, Flaw)>,
    ) -> Result<(), ChainRefused> {
        for (index, hop) in self.credentials.iter().enumerate() {
            if let Some((fault, flaw)) = find_flaw(hop, &self.credentials[..index]) {
                return Err(ChainRefused::at(index, fault, flaw));
            }
        }
        Ok(())
    }
}

impl Credential {
    pub(crate) fn is_signed(&self) -> bool {
        (self.issuer).verifies(self.body().as_bytes(), &self.signature)
    }
}

fn unsigned(hop: &Credential) -> Option<(ChainFault, Flaw)> {
    (!hop.is_signed()).then_some((ChainFault::InvalidCredential, "is not signed by its issuer"))
}

fn outside_validity(hop: &Credential, now: u64) -> Option<(ChainFault, Flaw)> {
    if hop.not_before.is_some_and(|first| now < first) {
        Some((ChainFault::NotYetValid, "is not valid yet"))
    } else if hop.not_after.is_some_and(|last| now > last) {
        Some((ChainFault::Expired, "has expired"))
    } else {
        None
    }
}

/// The first rule that a signed credential breaks.
fn first_flaw(
    hop: &Credential,
    ancestors: &[Credential],
    max_depth: u64,
    now: u64,
) -> Option<(ChainFault, Flaw)> {
    use ChainFault::*;

    let parent = ancestors.last();
    let repeats = |earlier: &Credential| earlier.credential_id == hop.credential_id;
    let follows = hop.depth == ancestors.len() as u64
        && hop.parent_id.as_ref() == parent.map(|parent| &parent.credential_id)
        && parent.is_none_or(|parent| parent.subject == hop.issuer);

    Some(if let Some(flaw) = outside_validity(hop, now) {
        flaw
    } else if ancestors.iter().any(repeats) {
        (RepeatedId, "repeats an earlier credential's ID")
    } else if hop.depth > max_depth {
        (DepthExceeded, "is deeper than is allowed")
    } else if !follows {
        (BrokenLink, "does not follow from the one before it")
    } else if parent.is_some_and(|parent| !hop.scope.iter().all(|name| parent.grants(name))) {
        (ScopeEscalation, "grants more than its parent")
    } else if hop.is_grant() && !hop.is_grant_below(ancestors) {
        (
            InvalidCredential,
            "has a grant's ID that is not for this chain",
        )
    } else {
        return None;
    })
}
