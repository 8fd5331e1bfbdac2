//! Verifying a delegation chain under a callee's settings and its snapshot of revocations.

use super::Settings;
use super::denial::{self, Denial};
use super::known_chains::SignedChain;
use crate::credential::Chain;
use crate::process::lock;
use crate::revocation::{self, ChainFault, ChainRefused, Time};

/// `now` is in Unix seconds.
pub(super) fn verify(chain: &Chain, settings: &Settings, now: u64) -> Result<SignedChain, Denial> {
    let (roots, max_depth) = (
        &settings.options.trusted_issuers,
        settings.options.max_depth,
    );
    let signed = settings
        .shared
        .known_chains
        .verify(chain, roots, max_depth, now)?;
    check_revocation(chain, settings, now)?;
    Ok(signed)
}

/// Whether the chain's only fault is the expiry or revocation that `denial` names.
pub(super) fn has_lapsed(chain: &Chain, denial: &Denial, settings: &Settings) -> bool {
    let (options, known) = (&settings.options, &settings.shared.known_chains);
    // Verifying stops at an expired credential, so those after it may be forged.
    let held_at =
        |last| (known.verify(chain, &options.trusted_issuers, options.max_depth, last)).is_ok();
    denial.code() == ChainFault::Revoked.code()
        || (denial.code() == ChainFault::Expired.code() && chain.not_after().is_some_and(held_at))
}

/// Checks that no credential of a verified chain has expired or been revoked since, and that none
/// of its keys is refused now. Returns the Unix second of that check.
pub(super) fn verify_again(chain: &Chain, settings: &Settings) -> Result<u64, Denial> {
    settings.shared.check_not_refused(chain)?;
    let now = now(settings)?;
    chain.verify_validity(now)?;
    require_snapshot(settings)?;
    check_revocation(chain, settings, now)?;
    Ok(now)
}

/// Checks the last credential of a chain whose others have verified.
pub(super) fn verify_leaf(chain: &Chain, settings: &Settings) -> Result<(), Denial> {
    let now = now(settings)?;
    chain.verify_leaf(settings.options.max_depth, now)?;
    check_revocation(chain, settings, now)
}

/// As [`verify_again`], once the host has tried to get its snapshot of revocations.
pub(super) fn verify_after_refresh(
    chain: &Chain,
    has_news: bool,
    settings: &Settings,
) -> Result<(), Denial> {
    // First, because even an old snapshot proves that a credential was revoked.
    verify_again(chain, settings)?;
    has_news.then_some(()).ok_or_else(revocations_unavailable)
}

/// Refuses if every task would be denied for want of a good snapshot.
pub(super) fn check_snapshot(settings: &Settings) -> Result<(), Denial> {
    require_snapshot(settings)?;
    let snapshot = lock(&settings.shared.revocations).clone();
    let (now, limit) = (now(settings)?, settings.options.max_revocation_staleness);
    Ok(revocation::check_age(
        snapshot.as_ref(),
        Time::Now(now),
        limit,
    )?)
}

fn require_snapshot(settings: &Settings) -> Result<(), Denial> {
    match settings.options.ask_for_revocations && lock(&settings.shared.revocations).is_none() {
        true => Err(revocations_unavailable()),
        false => Ok(()),
    }
}

fn now(settings: &Settings) -> Result<u64, Denial> {
    let now = (settings.options.clock.now()).ok_or_else(denial::clock_failed)?;
    Ok(now.unix.as_secs())
}

pub(super) fn revocations_unavailable() -> Denial {
    ChainRefused::revocation_unknown("the agent could not get its snapshot of revocations".into())
        .into()
}

fn check_revocation(chain: &Chain, settings: &Settings, now: u64) -> Result<(), Denial> {
    let snapshot = lock(&settings.shared.revocations).clone();
    let max_staleness = settings.options.max_revocation_staleness;
    Ok(revocation::judge(
        chain,
        snapshot.as_ref(),
        Time::Now(now),
        max_staleness,
    )?)
}
