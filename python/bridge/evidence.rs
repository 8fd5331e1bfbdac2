//! Bindings, and bare hardware evidence.

use ca2a_response::bridge::Cross as _;
use ca2a_response::bridge::shapes::{BindingFields, EvidenceFields};
use ca2a_response::{Evidence, evidence};
use pyo3::prelude::*;

use crate::argument;
use crate::encode::{self, Purpose};
use crate::error::Result;
use crate::input::read;
use crate::output::{Any, ToPython as _};

#[pyfunction]
pub fn software_only_evidence(py: Python<'_>) -> PyResult<Any<'_>> {
    EvidenceFields::to_python(Evidence::software_only().cross(), py)
}

#[pyfunction]
pub fn binding_digest(binding: &Any<'_>, platform: &str) -> Result<Option<[u8; 32]>> {
    let binding = read::<BindingFields>(binding)?.parse();
    Ok(binding.and_then(|binding| binding.digest(platform)))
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

/// Returns the claims as JSON.
#[pyfunction]
pub fn verify_azure(given: &Any<'_>, endorsements: &Any<'_>, at: &Any<'_>) -> Result<String> {
    let (py, at) = (at.py(), argument::unix_time("at", at)?);
    let given = encode::text_or_object(given, Purpose::Input("the evidence"))?;
    let endorsements = encode::text_or_object(endorsements, Purpose::Input("the endorsements"))?;
    let claims = py.detach(|| evidence::verify_azure(&given, &endorsements, at))?;
    Ok(claims.to_json())
}

/// Returns the claims as JSON.
#[pyfunction]
pub fn verify_tpm(quote: &Any<'_>, signature: &Any<'_>, key: &Any<'_>) -> Result<String> {
    let py = quote.py();
    let quote = argument::bytes("the quote", quote)?;
    let signature = argument::bytes("the signature", signature)?;
    let key = argument::file("the attestation key", key)?;
    Ok(py
        .detach(|| evidence::verify_tpm(&quote, &signature, &key))?
        .to_json())
}
