//! Hardware appraisal, on captured and on synthetic evidence.
#![cfg(feature = "azure")]
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod captured_clouds;
mod captured_sev_snp;
mod captured_tdx;
mod fleets;
mod mutual;
mod offers;
mod policy_files;
mod stored;
mod support;
mod synthetic_azure;
mod synthetic_sev_snp;
mod synthetic_tdx;
mod synthetic_tpm;
mod vectors;
