//! Reusing one appraisal for many calls.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::task::CheckedTask;
use crate::peer::Peer;
use crate::process::{Process, lock};

/// The appraisal that a caller may reuse, once it has been told to.
#[derive(Debug, Default)]
pub(super) struct Connections {
    reusing: AtomicBool,
    current: Mutex<Option<Arc<Connection>>>,
}

#[derive(Debug)]
struct Connection {
    peer: Peer,
    /// A forked child cannot see what its parent goes on to sign.
    process: Process,
    /// The proofs signed under this peer's challenge. A callee takes a repeat for a copy.
    signed: Mutex<BTreeSet<[u8; 32]>>,
    retired: AtomicBool,
}

/// One call's use of a connection. Unless it is [kept](Self::keep), the connection is retired,
/// so that no way of ending a call, not even dropping it, leaves a doubtful peer in use.
pub(super) struct Lease(Option<Arc<Connection>>);

impl Connections {
    pub(super) fn start_reusing(&self) {
        self.reusing.store(true, Ordering::Relaxed);
    }

    pub(super) fn lease(&self) -> Lease {
        Lease(lock(&self.current).clone())
    }

    /// Shares a newly appraised peer, for which `task` is about to be signed.
    pub(super) fn replace(&self, peer: &Peer, task: Option<&CheckedTask>) -> Lease {
        if !self.reusing.load(Ordering::Relaxed) {
            return Lease::none();
        }
        let mut signed = BTreeSet::new();
        signed.extend(task.and_then(CheckedTask::proof_fingerprint));
        let connection = Arc::new(Connection {
            peer: peer.clone(),
            process: Process::current(),
            signed: Mutex::new(signed),
            retired: AtomicBool::new(false),
        });
        *lock(&self.current) = Some(Arc::clone(&connection));
        Lease(Some(connection))
    }
}

impl Lease {
    pub(super) fn none() -> Self {
        Self(None)
    }

    /// The peer, if `task` may be signed for it without a new handshake.
    pub(super) fn peer_for(&self, task: &CheckedTask) -> Option<Peer> {
        let connection = self.0.as_ref()?;
        let usable = connection.process.is_current()
            && !connection.retired.load(Ordering::Relaxed)
            && connection.peer.is_worth_reusing()
            && task
                .proof_fingerprint()
                .is_none_or(|proof| lock(&connection.signed).insert(proof));
        usable.then(|| connection.peer.clone())
    }

    pub(super) fn keep(mut self) {
        self.0 = None;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(connection) = &self.0 {
            connection.retired.store(true, Ordering::Relaxed);
        }
    }
}
