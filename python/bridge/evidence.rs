//! Offers as the classes of `ca2a_response._offer`, and bare hardware evidence.

use ca2a_response::{Binding, Evidence, Offer, bridge, evidence};
use pyo3::prelude::*;

use crate::argument::{self, Any};
use crate::encode::{self, Purpose};
use crate::error::Result;

fn class<'py>(py: Python<'py>, name: &str) -> PyResult<Any<'py>> {
    py.import("ca2a_response._offer")?.getattr(name)
}

pub fn binding_to_python(py: Python<'_>, binding: Binding) -> PyResult<Any<'_>> {
    let key = binding.public_key.to_string();
    class(py, "Binding")?.call1((binding.role.as_str(), key, binding.nonce))
}

pub fn offer_to_python(py: Python<'_>, offer: Offer) -> PyResult<Any<'_>> {
    class(py, "Offer")?.call1((
        binding_to_python(py, offer.binding)?,
        evidence_to_python(py, offer.evidence)?,
    ))
}

fn evidence_to_python(py: Python<'_>, evidence: Evidence) -> PyResult<Any<'_>> {
    class(py, "Evidence")?.call1((
        evidence.platform,
        evidence.claimed_measurement,
        evidence.raw_evidence,
        evidence.quote_signature,
        evidence.attestation_key_pem,
        evidence.attestation_key_chain_pem,
    ))
}

pub fn evidence_from_python(value: &Any<'_>) -> Result<Evidence> {
    let text = |name| Ok::<_, PyErr>(argument::text(name, &value.getattr(name)?)?.to_owned());
    let blob = |name| -> Result<_> {
        let blob = value.getattr(name)?;
        (!blob.is_none())
            .then(|| Ok(argument::bytes(name, &blob)?.into_owned()))
            .transpose()
    };
    let mut evidence = Evidence::new(text("platform")?, text("claimed_measurement")?);
    evidence.raw_evidence = blob("raw_evidence")?;
    evidence.quote_signature = blob("quote_signature")?;
    evidence.attestation_key_pem = blob("attestation_key_pem")?;
    evidence.attestation_key_chain_pem = blob("attestation_key_chain_pem")?;
    Ok(evidence)
}

#[pyfunction]
pub fn software_only_evidence(py: Python<'_>) -> PyResult<Any<'_>> {
    evidence_to_python(py, Evidence::software_only())
}

#[pyfunction]
pub fn binding_digest(platform: &str, role: &str, key: &str, nonce: String) -> Option<[u8; 32]> {
    bridge::binding_digest(platform, role, key, nonce)
}

/// Returns the claims as JSON.
#[pyfunction]
pub fn verify_sev_snp(report: &Any<'_>, certificates: &Any<'_>, at: &Any<'_>) -> Result<String> {
    let (py, at) = (at.py(), argument::unix_time("at", at)?);
    let report = argument::bytes("the report", report)?;
    let certificates = argument::file("the certificates", certificates)?;
    let claims = py.detach(|| evidence::verify_sev_snp(&report, &certificates, at))?;
    Ok(claims.to_json())
}

/// Returns the claims as JSON.
#[pyfunction]
pub fn verify_tdx(quote: &Any<'_>, collateral: &Any<'_>, at: &Any<'_>) -> Result<String> {
    let (py, at) = (at.py(), argument::unix_time("at", at)?);
    let quote = argument::bytes("the quote", quote)?;
    let collateral = encode::text_or_object(collateral, Purpose::Input("the collateral"))?;
    let claims = py.detach(|| evidence::verify_tdx(&quote, &collateral, at))?;
    Ok(claims.to_json())
}
