//! Dividing a capacity between callers, so that none can take it all.
//!
//! A subject can delegate to any number of keys of its own. So what a request uses counts against
//! every subject in its chain, and each hop's share is half of the one before.

use std::collections::BTreeMap;

use crate::credential::Chain;
use crate::keys::VerifyingKey;

/// Deeper hops use the last one's share, so that none shrinks to nothing.
const HOPS_WITH_A_SHARE: usize = 9;

/// The subjects that answer for a request under `chain`, root first. They end at its user, or one
/// user could use up an orchestrator's room for all.
pub(super) fn subjects(chain: &Chain) -> Vec<VerifyingKey> {
    let mut subjects = Vec::new();
    let up_to_the_user = chain.credentials().iter().take_while(|hop| !hop.is_grant());
    for hop in up_to_the_user.take(HOPS_WITH_A_SHARE) {
        if !subjects.contains(&hop.subject) {
            subjects.push(hop.subject);
        }
    }
    subjects
}

/// The same in hex, with commas between.
pub(super) fn owners(chain: &Chain) -> String {
    Vec::from_iter(subjects(chain).iter().map(ToString::to_string)).join(",")
}

/// The limit on the total, then on the first owner, the second and so on.
pub(super) fn halving(capacity: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(capacity), |share| Some(share / 2))
}

/// The bytes in use, in all and by subject.
#[derive(Default)]
pub(super) struct Usage {
    total: u64,
    by_subject: BTreeMap<String, u64>,
}

impl Usage {
    /// `None` if `bytes` would take the total or any owner past its limit.
    pub(super) fn reserve(
        &mut self,
        owners: &str,
        bytes: u64,
        limits: impl Iterator<Item = u64>,
    ) -> Option<()> {
        let by_owner = (owners.split(',')).map(|owner| self.by_subject.get(owner).unwrap_or(&0));
        let used = [&self.total].into_iter().chain(by_owner);
        if used.zip(limits).any(|(used, limit)| used + bytes > limit) {
            return None;
        }
        self.total += bytes;
        for owner in owners.split(',') {
            *self.by_subject.entry(owner.to_owned()).or_default() += bytes;
        }
        Some(())
    }

    pub(super) fn release(&mut self, owners: &str, bytes: u64) {
        self.total -= bytes;
        for owner in owners.split(',') {
            match self.by_subject.get_mut(owner) {
                Some(used) if *used > bytes => *used -= bytes,
                _ => drop(self.by_subject.remove(owner)),
            }
        }
    }
}
