//! Authenticated replies for cA2A calls.
