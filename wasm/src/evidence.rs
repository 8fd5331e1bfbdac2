//! Bare hardware evidence. Claims go out as JSON, and `at` is a safe, non-negative integer.

use ca2a_response::evidence::{self, InvalidEvidence};
use wasm_bindgen::prelude::*;

use crate::failure::{Failure, Fallible};

#[wasm_bindgen(js_name = verifySevSnp)]
pub fn verify_sev_snp(report: &[u8], certificates: &[u8], at: f64) -> Fallible<String> {
    Ok(evidence::verify_sev_snp(report, certificates, at as u64)?.to_json())
}

#[wasm_bindgen(js_name = verifyTdx)]
pub fn verify_tdx(quote: &[u8], collateral: &[u8], at: f64) -> Fallible<String> {
    Ok(evidence::verify_tdx(quote, collateral, at as u64)?.to_json())
}

impl From<InvalidEvidence> for Failure {
    fn from(error: InvalidEvidence) -> Self {
        Self::new(
            "invalid_evidence",
            error.check().as_str(),
            error.to_string(),
        )
    }
}
