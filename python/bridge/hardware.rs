//! What the attesters and `inspect` ask of the core. Only the package calls these.

use ca2a_response::bridge::Cross as _;
use ca2a_response::bridge::hardware::{self, Carried, Findings, Inspector, azure, sev_snp, tdx};
use ca2a_response::bridge::shapes::{BindingFields, EvidenceFields};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::Result;
use crate::input::read;
use crate::output::Any;

/// PEM text, and when it lapses.
type Endorsements = (String, u64);

/// The claims as JSON; either a policy as JSON or the check that refuses them and a sentence; and
/// the warnings about that policy.
type Inspected = (
    String,
    Option<String>,
    Option<(&'static str, String)>,
    Vec<&'static str>,
);

fn endorsements(carried: Carried) -> Endorsements {
    (carried.pem, carried.lapses_at)
}

fn inspected(
    Findings {
        claims,
        policy,
        warnings,
    }: Findings,
) -> Inspected {
    match policy {
        Ok(policy) => (
            claims.to_string(),
            Some(format!("{policy:#}")),
            None,
            warnings,
        ),
        Err(error) => (
            claims.to_string(),
            None,
            Some((error.check().as_str(), error.to_string())),
            warnings,
        ),
    }
}

#[pyfunction]
pub fn inspect_file(
    file: &[u8],
    endorsements: Vec<Vec<u8>>,
    roots: Option<Vec<u8>>,
    at: u64,
    any_tenant: bool,
) -> Result<Inspected> {
    Ok(inspected(
        Inspector {
            endorsements,
            roots,
            at,
            any_tenant,
        }
        .file(file)?,
    ))
}

#[pyfunction]
pub fn inspect_offer(
    binding: &Any<'_>,
    evidence: &Any<'_>,
    endorsements: Vec<Vec<u8>>,
    roots: Option<Vec<u8>>,
    at: u64,
    any_tenant: bool,
) -> Result<Inspected> {
    let binding = read::<BindingFields>(binding)?.parse();
    let binding = binding.ok_or_else(|| PyValueError::new_err("this is not a binding"))?;
    let evidence = read::<EvidenceFields>(evidence)?.cross();
    Ok(inspected(
        Inspector {
            endorsements,
            roots,
            at,
            any_tenant,
        }
        .offer(&binding, &evidence)?,
    ))
}

#[pyfunction]
pub fn sev_snp_describe(report: &[u8]) -> Result<(String, String)> {
    Ok(sev_snp::describe(report)?)
}

#[pyfunction]
pub fn sev_snp_paths(report: &[u8], product: Option<&str>) -> Result<Vec<String>> {
    Ok(sev_snp::paths(report, product)?)
}

#[pyfunction]
pub fn sev_snp_carry(report: &[u8], files: Vec<Vec<u8>>, now: u64) -> Result<Endorsements> {
    Ok(endorsements(sev_snp::carry(report, &files, now)?))
}

#[pyfunction]
pub fn tdx_describe(quote: &[u8]) -> Result<(String, [String; 3])> {
    Ok(tdx::describe(quote)?)
}

#[pyfunction]
pub fn tdx_carry(
    quote: &[u8],
    replies: [(Vec<u8>, String); 3],
    root_crl: &[u8],
    now: u64,
) -> Result<Endorsements> {
    let replies = replies.map(|(body, issuer_chain)| tdx::Fetched { body, issuer_chain });
    Ok(endorsements(tdx::carry(quote, &replies, root_crl, now)?))
}

#[pyfunction]
pub fn tpm_measurement(quote: &[u8]) -> Result<String> {
    Ok(hardware::tpm_measurement(quote)?)
}

#[pyfunction]
pub fn azure_hardware_report(hcl_report: &[u8]) -> Result<(&'static str, Vec<u8>)> {
    Ok(azure::hardware_report(hcl_report)?)
}

#[pyfunction]
pub fn azure_evidence(
    hcl_report: &[u8],
    td_quote: Option<&[u8]>,
    quote: &[u8],
    signature: &[u8],
    pcrs: &[u8],
) -> String {
    azure::evidence(hcl_report, td_quote, quote, signature, pcrs)
}
