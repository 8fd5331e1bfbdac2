//! Locks that stay usable after a fork.

use std::process;
use std::sync::OnceLock;

/// A value of which a forked child gets its own. The threads that held the parent's locks do not
/// exist in the child, so nothing there would ever release them.
#[derive(Debug)]
pub(super) struct PerProcess<T> {
    process: u32,
    value: T,
    child: OnceLock<Box<Self>>,
}

impl<T> PerProcess<T> {
    pub fn new(value: T) -> Self {
        Self {
            process: process::id(),
            value,
            child: OnceLock::new(),
        }
    }

    /// In a child, `inherit` first makes the value from the parent's. It must wait for no lock.
    pub fn get(&self, inherit: fn(&T) -> T) -> &T {
        if self.process == process::id() {
            return &self.value;
        }
        let child = || Box::new(Self::new(inherit(&self.value)));
        self.child.get_or_init(child).get(inherit)
    }
}
