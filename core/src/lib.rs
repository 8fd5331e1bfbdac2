//! Authenticated replies for cA2A calls.

#[cfg(any(feature = "sev-snp", feature = "tdx"))]
pub mod evidence;
