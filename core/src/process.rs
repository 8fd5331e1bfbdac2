//! Telling a forked child from the process that made some state.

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
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
