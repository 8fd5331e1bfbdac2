//! The memory that the payloads of all tasks in progress share.

use std::sync::{Arc, Mutex};

use super::SealedOptions;
use crate::callee::shares::{self, Usage};
use crate::credential::Chain;
use crate::process::lock;

#[derive(Default)]
pub(in crate::callee) struct PayloadBudget(Arc<Mutex<Usage>>);

/// Room for one payload. Dropping it gives the room back.
pub(super) struct Reservation {
    usage: Arc<Mutex<Usage>>,
    owners: String,
    bytes: u64,
}

impl PayloadBudget {
    /// `None` if there is no room in the whole, or in the share of any subject of `chain`.
    pub(super) fn reserve(
        &self,
        chain: &Chain,
        bytes: u64,
        options: &SealedOptions,
    ) -> Option<Reservation> {
        let owners = shares::owners(chain);
        let limits = shares::halving(options.payload_budget);
        let limits = limits.map(|share| share.max(options.max_payload_bytes));
        lock(&self.0).reserve(&owners, bytes, limits)?;
        Some(Reservation {
            usage: Arc::clone(&self.0),
            owners,
            bytes,
        })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        lock(&self.usage).release(&self.owners, self.bytes);
    }
}
