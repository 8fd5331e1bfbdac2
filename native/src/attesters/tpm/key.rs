//! A TPM's signing key, from its `TPM2B_PUBLIC`.

use ca2a_response::bridge::hardware::tpm;
use pkcs8::der::asn1::{AnyRef, BitStringRef, UintRef};
use pkcs8::der::{Encode, EncodePem};
use pkcs8::{AlgorithmIdentifierRef, LineEnding, ObjectIdentifier, SubjectPublicKeyInfoRef};

use super::wire::Fields;
use crate::attesters::error::{AttesterError, Result};

const NULL: u16 = 0x0010;
const RSASSA: u16 = 0x0014;
const RSAPSS: u16 = 0x0016;
const ECDSA: u16 = 0x0018;

const RSA_KEY: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
const EC_KEY: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");
const P256: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.3.1.7");
const P384: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.132.0.34");

pub(super) struct Key {
    /// The algorithm to quote with.
    pub scheme: u16,
    pub pem: String,
}

impl Key {
    pub fn read(public: &[u8]) -> Result<Self> {
        let (scheme, to_pem): (_, fn(Fields<'_>) -> _) = match tpm::scheme(public)? {
            "ecdsa" => (ECDSA, ecc_pem),
            "rsapss" => (RSAPSS, rsa_pem),
            _ => (RSASSA, rsa_pem),
        };
        let pem = (after_scheme(Fields(public)).and_then(to_pem))
            .ok_or_else(|| AttesterError::new("the TPM's key must be RSA, or on P-256 or P-384"))?;
        Ok(Self { scheme, pem })
    }
}

/// The fields in which the kinds of signing key differ.
fn after_scheme(mut public: Fields<'_>) -> Option<Fields<'_>> {
    let mut fields = Fields(public.sized()?);
    let (_kind, _name_hash, _attributes) = (fields.u16()?, fields.u16()?, fields.u32()?);
    let (_policy, _cipher) = (fields.sized()?, fields.u16()?);
    skip_scheme(&mut fields)?;
    Some(fields)
}

fn skip_scheme(fields: &mut Fields<'_>) -> Option<()> {
    if fields.u16()? != NULL {
        let _hash = fields.u16()?;
    }
    Some(())
}

fn rsa_pem(mut fields: Fields<'_>) -> Option<String> {
    let _bits = fields.u16()?;
    let exponent = match fields.u32()? {
        0 => 65537,
        other => other,
    };
    let (exponent, modulus) = (exponent.to_be_bytes(), fields.sized()?);
    let numbers = [UintRef::new(modulus).ok()?, UintRef::new(&exponent).ok()?];
    pem(RSA_KEY, AnyRef::NULL, &numbers.to_der().ok()?)
}

fn ecc_pem(mut fields: Fields<'_>) -> Option<String> {
    const UNCOMPRESSED: u8 = 4;
    let (curve, coordinate_bytes) = match fields.u16()? {
        0x0003 => (P256, 32_usize),
        0x0004 => (P384, 48),
        _ => return None,
    };
    skip_scheme(&mut fields)?;
    let mut point = vec![UNCOMPRESSED];
    for coordinate in [fields.sized()?, fields.sized()?] {
        // A TPM may leave out leading zeros.
        point.extend(vec![0; coordinate_bytes.checked_sub(coordinate.len())?]);
        point.extend(coordinate);
    }
    pem(EC_KEY, (&curve).into(), &point)
}

fn pem(oid: ObjectIdentifier, parameters: AnyRef<'_>, key: &[u8]) -> Option<String> {
    let parameters = Some(parameters);
    let info = SubjectPublicKeyInfoRef {
        algorithm: AlgorithmIdentifierRef { oid, parameters },
        subject_public_key: BitStringRef::from_bytes(key).ok()?,
    };
    info.to_pem(LineEnding::LF).ok()
}
