//! What a host's verifier and attester need.

use ca2a_response::Evidence;
use ca2a_response::bridge::Cross as _;
use ca2a_response::bridge::shapes::{BindingFields, EvidenceFields};

/// `None` for a platform that has no digest.
#[uniffi::export]
fn ffi_binding_digest(binding: BindingFields, platform: String) -> Option<Vec<u8>> {
    binding.parse()?.digest(&platform).map(Vec::from)
}

#[uniffi::export]
fn ffi_software_only_evidence() -> EvidenceFields {
    Evidence::software_only().cross()
}
