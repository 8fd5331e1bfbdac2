//! The attester's side: which endorsements a host needs, and how an offer carries them. The peer
//! verifies them, so the checks here only keep a bad reply from replacing a good one.

pub mod azure;
mod pause;
pub mod sev_snp;
pub mod tdx;
pub mod tpm;

pub use pause::Pause;

/// Endorsements as an offer carries them, in `attestation_key_chain_pem`.
#[derive(Debug)]
pub struct Carried {
    /// PEM text.
    pub pem: String,
    /// The Unix time at which the first of them lapses.
    pub lapses_at: u64,
}
