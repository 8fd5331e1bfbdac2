//! What an attester needs to know of a TPM's key and quote.

use crate::evidence::tpm::quote::{self, ECDSA, Fields, RSAPSS, RSASSA, SHA256};
use crate::evidence::{Check, InvalidEvidence};

const RSA: u16 = 0x0001;
const ECC: u16 = 0x0023;
const NULL: u16 = 0x0010;
/// The name's algorithm, and the key's attributes.
const ALGORITHM_AND_ATTRIBUTES_BYTES: usize = 2 + 4;

/// The measurement in a quote, for an offer to claim.
pub fn measurement(quote: &[u8]) -> Result<String, InvalidEvidence> {
    Ok(quote::parse(quote)?.measurement)
}

/// The scheme to quote with, `rsassa`, `rsapss` or `ecdsa`, for the key in a `TPM2B_PUBLIC`. A
/// restricted key has one scheme, and the TPM refuses any other.
pub fn scheme(public: &[u8]) -> Result<&'static str, InvalidEvidence> {
    read_scheme(Fields(public)).ok_or_else(|| {
        Check::Format.failed("the TPM's key must sign with RSASSA, RSAPSS or ECDSA, and SHA-256")
    })
}

fn read_scheme(mut public: Fields<'_>) -> Option<&'static str> {
    let mut fields = Fields(public.sized()?);
    let kind = fields.u16()?;
    fields.take(ALGORITHM_AND_ATTRIBUTES_BYTES)?;
    let _policy = fields.sized()?;
    // Only a key that decrypts has a cipher.
    let (cipher, scheme) = (fields.u16()?, fields.u16()?);
    if cipher != NULL || (scheme != NULL && fields.u16()? != SHA256) {
        return None;
    }
    match (kind, scheme) {
        (RSA, RSASSA | NULL) => Some("rsassa"),
        (RSA, RSAPSS) => Some("rsapss"),
        (ECC, ECDSA | NULL) => Some("ecdsa"),
        _ => None,
    }
}
