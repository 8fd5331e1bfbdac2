//! What a host's verifier and attester see.

use ca2a_response::{Binding, Evidence, bridge};

#[derive(Debug, uniffi::Record)]
pub struct FfiBinding {
    /// `callee` or `caller`.
    role: String,
    public_key: String,
    nonce: String,
}

impl From<Binding> for FfiBinding {
    fn from(binding: Binding) -> Self {
        Self {
            role: binding.role.as_str().into(),
            public_key: binding.public_key.to_string(),
            nonce: binding.nonce,
        }
    }
}

/// Nothing for a platform that has no digest.
#[uniffi::export]
fn ffi_binding_digest(binding: FfiBinding, platform: String) -> Option<Vec<u8>> {
    bridge::binding_digest(&platform, &binding.role, &binding.public_key, binding.nonce)
        .map(Vec::from)
}

#[derive(Debug, uniffi::Record)]
pub struct FfiEvidence {
    platform: String,
    claimed_measurement: String,
    raw_evidence: Option<Vec<u8>>,
    quote_signature: Option<Vec<u8>>,
    attestation_key_pem: Option<Vec<u8>>,
    attestation_key_chain_pem: Option<Vec<u8>>,
}

#[uniffi::export]
fn ffi_software_only_evidence() -> FfiEvidence {
    Evidence::software_only().into()
}

impl From<Evidence> for FfiEvidence {
    fn from(evidence: Evidence) -> Self {
        Self {
            platform: evidence.platform,
            claimed_measurement: evidence.claimed_measurement,
            raw_evidence: evidence.raw_evidence,
            quote_signature: evidence.quote_signature,
            attestation_key_pem: evidence.attestation_key_pem,
            attestation_key_chain_pem: evidence.attestation_key_chain_pem,
        }
    }
}

impl From<FfiEvidence> for Evidence {
    fn from(given: FfiEvidence) -> Self {
        let mut evidence = Self::new(given.platform, given.claimed_measurement);
        evidence.raw_evidence = given.raw_evidence;
        evidence.quote_signature = given.quote_signature;
        evidence.attestation_key_pem = given.attestation_key_pem;
        evidence.attestation_key_chain_pem = given.attestation_key_chain_pem;
        evidence
    }
}
