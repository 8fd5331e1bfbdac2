//! Verifying a delegation chain.

use super::CalleeOptions;
use super::denial::{self, Code, Denial};
use crate::credential::{Chain, Credential};

/// `now` is in Unix seconds. The depth limit bounds the signatures that one request can cost.
pub(super) fn verify(chain: &Chain, options: &CalleeOptions, now: u64) -> Result<(), Denial> {
    let hops = chain.credentials();
    if !hops
        .first()
        .is_some_and(|root| options.trusted_issuers.contains(&root.issuer))
    {
        return Err(denial::UNTRUSTED_ROOT.because("the chain's root is not a trusted issuer"));
    }
    check_each(chain, |hop, ancestors| {
        first_flaw(hop, ancestors, options.max_depth, now)
    })
}

/// Checks again that every credential of a verified chain holds at `now`.
#[cfg(feature = "sealed")]
pub(super) fn verify_validity(chain: &Chain, now: u64) -> Result<(), Denial> {
    check_each(chain, |hop, _| outside_validity(hop, now))
}

/// A code, and the end of a sentence that starts with the credential.
type Flaw = (Code, &'static str);

fn check_each(
    chain: &Chain,
    find_flaw: impl Fn(&Credential, &[Credential]) -> Option<Flaw>,
) -> Result<(), Denial> {
    let hops = chain.credentials();
    (hops.iter().enumerate()).try_for_each(|(index, hop)| match find_flaw(hop, &hops[..index]) {
        Some((code, flaw)) => Err(code.because(format!("credential {index} {flaw}"))),
        None => Ok(()),
    })
}

fn outside_validity(hop: &Credential, now: u64) -> Option<Flaw> {
    if hop.not_before.is_some_and(|first| now < first) {
        Some((denial::NOT_YET_VALID, "is not valid yet"))
    } else if hop.not_after.is_some_and(|last| now > last) {
        Some((denial::EXPIRED, "has expired"))
    } else {
        None
    }
}

fn first_flaw(
    hop: &Credential,
    ancestors: &[Credential],
    max_depth: u64,
    now: u64,
) -> Option<Flaw> {
    let parent = ancestors.last();
    let follows = hop.depth == ancestors.len() as u64
        && hop.parent_id.as_ref() == parent.map(|parent| &parent.credential_id)
        && parent.is_none_or(|parent| parent.subject == hop.issuer);

    Some(
        if !hop.issuer.verifies(hop.body().as_bytes(), &hop.signature) {
            (denial::INVALID_CREDENTIAL, "is not signed by its issuer")
        } else if let Some(flaw) = outside_validity(hop, now) {
            flaw
        } else if ancestors
            .iter()
            .any(|earlier| earlier.credential_id == hop.credential_id)
        {
            (
                denial::CREDENTIAL_REPLAY,
                "repeats an earlier credential's ID",
            )
        } else if hop.depth > max_depth {
            (denial::DEPTH_EXCEEDED, "is deeper than this agent allows")
        } else if !follows {
            (
                denial::BROKEN_LINK,
                "does not follow from the one before it",
            )
        } else if parent.is_some_and(|parent| !hop.scope.iter().all(|name| parent.grants(name))) {
            (denial::SCOPE_ESCALATION, "grants more than its parent")
        } else {
            return None;
        },
    )
}
