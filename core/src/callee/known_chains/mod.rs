//! The chains whose signatures have verified, so that a returning caller does not cost them again.
//!
//! That a chain is signed is a fact about its bytes alone. Nothing else is remembered: its root,
//! time, depth, scope and revocation are judged on every call.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Mutex;

use super::store::Grant;
use crate::credential::Chain;
use crate::credential::verify::{ChainRefused, Signatures};
use crate::crypto;
use crate::keys::VerifyingKey;
use crate::process::lock;

/// A chain takes the same room whatever its length, so a full cache is about 1 MB at most.
const CAPACITY: usize = 4096;

/// Of a chain's canonical JSON, which holds every field and signature of every credential.
type Digest = [u8; 32];

/// Proof that every signature of a chain has verified.
pub(super) struct SignedChain {
    digest: Digest,
    /// The root credential's subject, which answers for all the chains that it can make.
    owner: [u8; 32],
}

#[derive(Default)]
pub(super) struct KnownChains(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    digests: BTreeSet<Digest>,
    /// The same digests, oldest first. No queue is empty.
    by_owner: BTreeMap<[u8; 32], VecDeque<Digest>>,
}

impl KnownChains {
    /// As [`Chain::verify`], with the same result. It leaves the cache as it is.
    pub(super) fn verify(
        &self,
        chain: &Chain,
        trusted_issuers: &[VerifyingKey],
        max_depth: u64,
        now: u64,
    ) -> Result<SignedChain, ChainRefused> {
        let signed = SignedChain::assume(chain);
        let signatures = if lock(&self.0).digests.contains(&signed.digest) {
            Signatures::VerifiedBefore
        } else {
            Signatures::Unverified
        };
        chain.verify(trusted_issuers, max_depth, now, signatures)?;
        Ok(signed)
    }

    /// Anyone on the path can show a valid chain, or repeat a request. Only the chain's holder can
    /// earn a [`Grant`], so strangers neither add a chain nor push one out.
    pub(super) fn remember(&self, chain: &SignedChain, _: &Grant) {
        lock(&self.0).insert(chain);
    }
}

impl SignedChain {
    fn assume(chain: &Chain) -> Self {
        Self {
            digest: crypto::sha256(chain.to_json().as_bytes()),
            owner: chain.credentials()[0].subject.0,
        }
    }
}

impl Entries {
    fn insert(&mut self, chain: &SignedChain) {
        if self.digests.contains(&chain.digest) {
            return;
        }
        if self.digests.len() == CAPACITY {
            self.evict();
        }
        self.digests.insert(chain.digest);
        (self.by_owner.entry(chain.owner).or_default()).push_back(chain.digest);
    }

    /// The owner with the most chains loses its oldest, so a flood pushes out only its own.
    fn evict(&mut self) {
        let largest = (self.by_owner.iter_mut()).max_by_key(|(_, queue)| queue.len());
        let Some((&owner, queue)) = largest else {
            return;
        };
        if let Some(oldest) = queue.pop_front() {
            self.digests.remove(&oldest);
        }
        // An owner that once had many chains must not keep the room for them.
        queue.shrink_to(queue.len() * 2);
        if queue.is_empty() {
            self.by_owner.remove(&owner);
        }
    }
}
