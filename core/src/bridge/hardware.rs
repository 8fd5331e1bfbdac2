//! What attesters and `ca2a-response inspect` need to know about evidence.

pub use crate::evidence::inspection::{Findings, Inspector};
pub use crate::evidence::supply::{Carried, Pause, azure, sev_snp, tdx, tpm};
