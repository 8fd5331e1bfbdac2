//! TPM 2.0: a quote of the boot's measurements, signed by an attestation key.

mod chain;
mod key;
mod policy;
mod purpose;
pub(super) mod quote;

pub(super) use key::AttestationKey;
#[cfg(feature = "azure")]
pub(super) use policy::Signers;
pub use policy::TpmPolicy;

use serde::Serialize;

use super::error::invalid_term;
use super::{Check, InvalidEvidence};
use crate::failure::InvalidInput;

/// Only a reboot resets the PCRs below this one.
const FIRST_RESETTABLE_PCR: u8 = 16;

/// The contents of a verified TPM quote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "platform", rename = "tpm")]
#[non_exhaustive]
pub struct TpmClaims {
    /// The digest of the selected PCRs, as `sha256:<hex>`.
    pub measurement: String,
    /// Which PCRs of the SHA-256 bank it covers, in ascending order.
    pub pcr_selection: Vec<u8>,
    /// What the workload asked the TPM to sign.
    #[serde(with = "hex")]
    pub extra_data: Vec<u8>,
}

impl TpmClaims {
    /// A JSON object of these fields and `"platform": "tpm"`, with bytes in hex.
    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

/// Verifies a quote (a `TPMS_ATTEST`) under an attestation key, and returns what it says.
///
/// `signature` is a `TPMT_SIGNATURE`, or a bare RSA PKCS#1 v1.5 signature. `attestation_key` is a
/// public key in PEM, which you must know to be a restricted key inside a TPM. Any measurement
/// passes: use a [`TpmPolicy`] to decide whom to trust.
pub fn verify_tpm(
    quote: &[u8],
    signature: &[u8],
    attestation_key: &[u8],
) -> Result<TpmClaims, InvalidEvidence> {
    let keys = AttestationKey::read_all(attestation_key).map_err(unreadable_keys)?;
    verify(quote, signature, &keys)
}

/// Checks the PCRs that a policy names, given in ascending order.
pub(super) fn check_pcr_numbers(term: &str, pcrs: &[u8]) -> Result<(), InvalidInput> {
    if !pcrs.is_sorted_by(|a, b| a < b) || pcrs.iter().any(|pcr| *pcr >= quote::PCR_COUNT) {
        return Err(invalid_term(
            term,
            "each PCR is a number from 0 to 23, named once",
        ));
    }
    if pcrs.iter().all(|pcr| *pcr >= FIRST_RESETTABLE_PCR) {
        return Err(invalid_term(
            term,
            "it must name one of PCRs 0 to 15, which measure the boot",
        ));
    }
    Ok(())
}

pub(super) fn unreadable_keys(cause: &str) -> InvalidEvidence {
    Check::Endorsements.failed(format!("the attestation key: {cause}"))
}

pub(super) fn verify(
    quote: &[u8],
    signature: &[u8],
    keys: &[AttestationKey],
) -> Result<TpmClaims, InvalidEvidence> {
    let claims = quote::parse(quote)?;
    let signature = quote::parse_signature(signature)?;
    Check::Signature.require(
        keys.iter().any(|key| key.has_signed(quote, &signature)),
        "the attestation key did not sign this TPM quote",
    )?;
    Ok(claims)
}
