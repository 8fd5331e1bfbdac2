//! The grants of the tasks that `serve` has passed on, each under a secret that its upstream gets.
//!
//! A grant holds until its own time is over, since an agent may work on after its response. Those of
//! tasks that have ended share a budget, and the user who has the most of it loses the oldest. Keys
//! that a user has delegated to count as that user, since it can make any number of them.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use ca2a_response::{Identity, VerifyingKey};
use ca2a_response_tokio::lock;
use jiff::Timestamp;

pub(crate) const HEADER: &str = "ca2a-onward";
/// The header's value for a task that has no grant.
pub(crate) const NO_GRANT: &str = "none";

/// In bytes of the chains as JSON. That is about 8,000 chains of two credentials.
const BUDGET: usize = 8 << 20;
const SWEEP_INTERVAL: Duration = Duration::from_secs(10);

type Token = [u8; 32];

#[derive(Default)]
pub(crate) struct Grants(Mutex<Table>);

#[derive(Default)]
struct Table {
    identities: HashMap<Token, Identity>,
    of_ended_tasks: HashMap<VerifyingKey, Share>,
    bytes: usize,
}

/// One user's tokens and what each takes, the oldest first.
#[derive(Default)]
struct Share {
    tokens: VecDeque<(Token, usize)>,
    bytes: usize,
}

/// Lasts as long as its task, whose grant is never dropped for room.
pub(crate) struct Lease {
    grants: Arc<Grants>,
    token: Token,
    user: VerifyingKey,
    bytes: usize,
}

impl Grants {
    pub fn lend(self: &Arc<Self>, identity: &Identity) -> Result<Lease, getrandom::Error> {
        let mut token = Token::default();
        getrandom::fill(&mut token)?;
        lock(&self.0).identities.insert(token, identity.clone());
        Ok(Lease {
            grants: Arc::clone(self),
            token,
            user: identity.chain().credentials()[0].subject,
            bytes: identity.chain().to_json().len(),
        })
    }

    pub fn find(&self, header: &[u8]) -> Option<Identity> {
        let mut token = Token::default();
        hex::decode_to_slice(header, &mut token).ok()?;
        (lock(&self.0).identities.get(&token).cloned()).filter(|identity| !has_ended(identity))
    }

    /// Each identity holds the agent's signing key, so none is kept past its time.
    pub async fn sweep_regularly(grants: Weak<Self>) {
        while let Some(grants) = grants.upgrade() {
            lock(&grants.0).sweep();
            drop(grants);
            tokio::time::sleep(SWEEP_INTERVAL).await;
        }
    }
}

impl Lease {
    pub fn header(&self) -> String {
        hex::encode(self.token)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut table = lock(&self.grants.0);
        let share = table.of_ended_tasks.entry(self.user).or_default();
        share.tokens.push_back((self.token, self.bytes));
        share.bytes += self.bytes;
        table.bytes += self.bytes;
        while table.bytes > BUDGET && table.evict().is_some() {}
    }
}

impl Table {
    fn evict(&mut self) -> Option<()> {
        let largest = self
            .of_ended_tasks
            .values_mut()
            .max_by_key(|share| share.bytes)?;
        let (token, bytes) = largest.tokens.pop_front()?;
        largest.bytes -= bytes;
        self.bytes -= bytes;
        self.identities.remove(&token);
        Some(())
    }

    fn sweep(&mut self) {
        self.identities.retain(|_, identity| !has_ended(identity));
        self.of_ended_tasks.retain(|_, share| {
            share
                .tokens
                .retain(|(token, _)| self.identities.contains_key(token));
            share.bytes = share.tokens.iter().map(|(_, bytes)| bytes).sum();
            share.bytes > 0
        });
        self.bytes = self.of_ended_tasks.values().map(|share| share.bytes).sum();
    }
}

pub(crate) fn has_ended(identity: &Identity) -> bool {
    let now = u64::try_from(Timestamp::now().as_second()).unwrap_or(u64::MAX);
    identity.chain().not_after().is_some_and(|last| last < now)
}

#[cfg(test)]
mod tests {
    use ca2a_response::{Chain, Delegation, SigningKey};

    use super::*;

    /// Sixteen of them fill the budget.
    fn large_identity(not_after: u64) -> Identity {
        let (root, key) = (
            SigningKey::generate().unwrap(),
            SigningKey::generate().unwrap(),
        );
        let user = key.public_key();
        let mut delegation = Delegation::new(user, ["a".repeat(BUDGET / 16)]);
        delegation.not_after = Some(not_after);
        Identity::new(Chain::issue(&root, delegation).unwrap(), key).unwrap()
    }

    #[test]
    fn a_busy_user_displaces_only_its_own_ended_tasks() {
        let (grants, far_ahead) = (Arc::<Grants>::default(), 1 << 32);
        let lend = |identity| grants.lend(identity).unwrap();
        let is_found = |header: &String| grants.find(header.as_bytes()).is_some();
        let (quiet, busy) = (large_identity(far_ahead), large_identity(far_ahead));
        let (of_quiet, running) = (lend(&quiet).header(), lend(&busy));
        let of_busy = Vec::from_iter((0..20).map(|_| lend(&busy).header()));

        assert!(is_found(&of_quiet) && is_found(&running.header()));
        assert!(!is_found(&of_busy[0]) && is_found(&of_busy[19]));
    }

    #[test]
    fn a_grant_that_has_ended_is_refused_and_then_forgotten() {
        let (grants, identity) = (Arc::<Grants>::default(), large_identity(1));
        let header = grants.lend(&identity).unwrap().header();
        assert!(grants.find(header.as_bytes()).is_none());
        let mut table = lock(&grants.0);
        table.sweep();
        assert_eq!(
            (
                table.identities.len(),
                table.of_ended_tasks.len(),
                table.bytes
            ),
            (0, 0, 0)
        );
    }
}
