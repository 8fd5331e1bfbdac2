//! Telling a forked child from the process that made some state.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Process(u32);

impl Process {
    pub(crate) fn current() -> Self {
        // WebAssembly cannot fork, and asking for its process ID panics.
        Self(if cfg!(target_family = "wasm") {
            0
        } else {
            std::process::id()
        })
    }

    pub(crate) fn is_current(self) -> bool {
        self == Self::current()
    }
}

/// Locks a mutex whose contents stay valid even if a holder panicked.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// State that a forked child may go on using. If a thread held the lock at the fork, nobody will
/// ever release it there, so the child then works without the state.
pub(crate) struct Forkable<T> {
    /// The last process that got the lock, and so knows that waiting for it ends.
    holder: AtomicU32,
    state: Mutex<T>,
}

impl<T: Default> Forkable<T> {
    pub(crate) fn new() -> Self {
        Self {
            holder: Process::current().0.into(),
            state: Mutex::default(),
        }
    }

    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let Process(current) = Process::current();
        if self.holder.load(Ordering::Relaxed) != current {
            if self.state.try_lock().is_err() {
                return work(&mut T::default());
            }
            self.holder.store(current, Ordering::Relaxed);
        }
        work(&mut lock(&self.state))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_never_waits_for_a_lock_that_it_inherited() {
        let inherited = Forkable::<u8> {
            holder: (Process::current().0 + 1).into(),
            state: Mutex::new(7),
        };
        let held_at_the_fork = lock(&inherited.state);
        assert_eq!(inherited.with(|state| *state), 0);
        drop(held_at_the_fork);
        assert_eq!(inherited.with(|state| *state), 7);
    }
}
