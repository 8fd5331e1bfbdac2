//! Hardware appraisal, on captured and on synthetic evidence.
#![cfg(all(feature = "sev-snp", feature = "tdx"))]
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod captured_sev_snp;
mod captured_tdx;
mod mutual;
mod offers;
mod policy_files;
mod support;
mod synthetic_sev_snp;
mod synthetic_tdx;
mod vectors;
