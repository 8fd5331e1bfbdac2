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
    hops.iter().enumerate().try_for_each(|(index, hop)| {
        match first_flaw(hop, &hops[..index], options.max_depth, now) {
            Some((code, flaw)) => Err(code.because(format!("credential {index} {flaw}"))),
            None => Ok(()),
        }
    })
}

fn first_flaw(
    hop: &Credential,
    ancestors: &[Credential],
    max_depth: u64,
    now: u64,
) -> Option<(Code, &'static str)> {
    let parent = ancestors.last();
    let follows = hop.depth == ancestors.len() as u64
        && hop.parent_id.as_ref() == parent.map(|parent| &parent.credential_id)
        && parent.is_none_or(|parent| parent.subject == hop.issuer);

    Some(
        if !hop.issuer.verifies(hop.body().as_bytes(), &hop.signature) {
            (denial::INVALID_CREDENTIAL, "is not signed by its issuer")
        } else if hop.not_before.is_some_and(|first| now < first) {
            (denial::NOT_YET_VALID, "is not valid yet")
        } else if hop.not_after.is_some_and(|last| now > last) {
            (denial::EXPIRED, "has expired")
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
