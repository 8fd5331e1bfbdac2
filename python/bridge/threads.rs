//! Letting other Python threads run during long work.

use pyo3::marker::Ungil;
use pyo3::prelude::*;

/// Below this, getting the GIL back from a busy thread would take longer than the work.
const LARGE_INPUT_BYTES: usize = 16 * 1024;

/// Runs `work`, and lets other threads run meanwhile if its input is large.
pub fn detach_if_large<T: Ungil>(
    py: Python<'_>,
    input_bytes: usize,
    work: impl Ungil + FnOnce() -> T,
) -> T {
    if input_bytes < LARGE_INPUT_BYTES {
        work()
    } else {
        py.detach(work)
    }
}
