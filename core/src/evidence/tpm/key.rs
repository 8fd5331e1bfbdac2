//! The keys that sign TPM quotes.

use p256::ecdsa::signature::Verifier;
use rsa::pkcs8::DecodePublicKey;
use rsa::traits::PublicKeyParts;
use rustls_pki_types::{CertificateDer, SubjectPublicKeyInfoDer};
use sha2::Sha256;
use x509_cert::der::Decode;

use super::quote::Signature;
use crate::evidence::input::der_objects;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::evidence) enum AttestationKey {
    Rsa(rsa::PublicKey),
    P256(p256::ecdsa::VerifyingKey),
}

pub(super) const UNSUPPORTED: &str = "a key must be RSA of 2,048 to 4,096 bits, or ECDSA on P-256";
const CERTIFICATE_FOR_KEY: &str =
    "this is a certificate, and its public key is needed: `openssl x509 -pubkey -noout` prints it";

impl AttestationKey {
    pub(in crate::evidence) fn read_all(files: &[u8]) -> Result<Vec<Self>, &'static str> {
        let read = |key: &SubjectPublicKeyInfoDer<'_>| Self::from_der(key).ok_or(UNSUPPORTED);
        der_objects(files)
            .and_then(|keys| keys.iter().map(read).collect())
            .map_err(|cause| {
                if has_certificate(files) {
                    CERTIFICATE_FOR_KEY
                } else {
                    cause
                }
            })
    }

    pub(super) fn from_der(key_info: &[u8]) -> Option<Self> {
        match rsa::PublicKey::from_public_key_der(key_info) {
            Ok(key) => Self::rsa(key),
            Err(_) => DecodePublicKey::from_public_key_der(key_info)
                .ok()
                .map(Self::P256),
        }
    }

    pub(in crate::evidence) fn rsa(key: rsa::PublicKey) -> Option<Self> {
        is_sound(&key).then_some(Self::Rsa(key))
    }

    pub(super) fn has_signed(&self, message: &[u8], signature: &Signature<'_>) -> bool {
        match (self, signature) {
            (Self::Rsa(key), Signature::RsaPkcs1(signature)) => {
                key.pkcs1v15_verify::<Sha256>(message, signature).is_ok()
            }
            (Self::Rsa(key), Signature::RsaPss(signature)) => {
                // The salt is as long as the digest in some TPMs, and fills the key in others.
                let key = rsa::pss::VerifyingKey::<Sha256>::new_with_auto_salt_len(key.clone());
                rsa::pss::Signature::try_from(*signature)
                    .is_ok_and(|signature| key.verify(message, &signature).is_ok())
            }
            (Self::P256(key), Signature::Ecdsa { r, s }) => scalar(r)
                .zip(scalar(s))
                .and_then(|(r, s)| p256::ecdsa::Signature::from_scalars(r, s).ok())
                .is_some_and(|signature| key.verify(message, &signature).is_ok()),
            _ => false,
        }
    }
}

fn has_certificate(files: &[u8]) -> bool {
    let found: Vec<CertificateDer<'_>> = der_objects(files).unwrap_or_default();
    found
        .iter()
        .any(|der| x509_cert::Certificate::from_der(der).is_ok())
}

/// Large enough to trust, and small enough to bound what a peer can make us compute.
pub(super) fn is_sound(key: &rsa::PublicKey) -> bool {
    (2048..=4096).contains(&key.n().bit_width())
}

/// A TPM may leave out leading zeros.
fn scalar(bytes: &[u8]) -> Option<[u8; 32]> {
    let mut padded = [0; 32];
    padded
        .get_mut(32_usize.checked_sub(bytes.len())?..)?
        .copy_from_slice(bytes);
    Some(padded)
}
