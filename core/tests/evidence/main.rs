//! Hardware appraisal, on captured and on synthetic evidence.
#![cfg(all(feature = "sev-snp", feature = "tdx"))]
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod support;
mod vectors;
