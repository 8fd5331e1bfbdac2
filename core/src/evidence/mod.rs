//! Offline appraisal of AMD SEV-SNP reports and Intel TDX quotes.
//!
//! The `verify_*` functions answer "is this genuine, and what does it say?", which is what an
//! operator needs to write a policy. A policy adds "is it a workload that I trust?". Neither
//! shows that evidence is fresh or belongs to a channel key: [`Trust`](crate::Trust) checks that
//! when it applies a policy to an offer.

mod error;
mod input;
mod offer;
#[cfg(feature = "sev-snp")]
mod sev_snp;
#[cfg(feature = "tdx")]
mod tdx;

pub use error::{Check, InvalidEvidence};
pub(crate) use offer::HardwarePolicy;
#[cfg(feature = "sev-snp")]
pub use sev_snp::{PlatformFlag, Product, SevSnpClaims, SevSnpPolicy, SevSnpTcb, verify_sev_snp};
#[cfg(feature = "tdx")]
pub use tdx::{TcbStatus, TdxClaims, TdxPolicy, verify_tdx};
