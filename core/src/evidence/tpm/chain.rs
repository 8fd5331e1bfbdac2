//! From an attestation key's certificate to a trusted root. `webpki` builds and checks the path.

use std::time::Duration;

use p256::ecdsa::signature::Verifier;
use rsa::pkcs1::DecodeRsaPublicKey;
use rustls_pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, SignatureVerificationAlgorithm,
    TrustAnchor, UnixTime, alg_id,
};
use sha2::{Sha256, Sha384, Sha512};
use webpki::EndEntityCert;

use super::key::{self, AttestationKey};
use super::purpose::Purposes;
use crate::evidence::input::der_objects;
use crate::evidence::{Check, InvalidEvidence};

const MAX_CARRIED_BYTES: usize = 32 * 1024;
const MAX_CARRIED_CERTIFICATES: usize = 8;

pub(super) fn read_roots(files: &[u8]) -> Result<Vec<TrustAnchor<'static>>, &'static str> {
    let anchor = |root| match webpki::anchor_from_trusted_cert(root) {
        Ok(anchor) => Ok(anchor.to_owned()),
        Err(_) => Err("one is not a well-formed X.509 certificate"),
    };
    der_objects::<CertificateDer<'_>>(files)?
        .iter()
        .map(anchor)
        .collect()
}

/// The key in the first of the `carried` certificates, if the others lead from it to a root.
pub(super) fn certified_key(
    carried: &[u8],
    roots: &[TrustAnchor<'_>],
    at: u64,
) -> Result<AttestationKey, InvalidEvidence> {
    let chain: Option<Vec<CertificateDer<'_>>> = Some(carried)
        .filter(|files| files.len() <= MAX_CARRIED_BYTES)
        .and_then(|files| der_objects(files).ok())
        .filter(|chain| chain.len() <= MAX_CARRIED_CERTIFICATES);
    let (leaf, issuers) = chain
        .as_deref()
        .and_then(<[_]>::split_first)
        .ok_or_else(|| {
            Check::Endorsements.failed("the quote must come with 1 to 8 certificates, in 32 KiB")
        })?;
    let purposes = Purposes::for_key_in(leaf)?;
    let leaf = EndEntityCert::try_from(leaf).map_err(|_| unreadable_certificate())?;
    let time = UnixTime::since_unix_epoch(Duration::from_secs(at));
    leaf.verify_for_usage(ALGORITHMS, roots, issuers, time, purposes, None, None)
        .map_err(explain)?;
    AttestationKey::from_der(&leaf.subject_public_key_info())
        .ok_or_else(|| super::unreadable_keys(key::UNSUPPORTED))
}

pub(super) fn unreadable_certificate() -> InvalidEvidence {
    Check::Endorsements.failed("the attestation key's certificate cannot be read")
}

fn explain(error: webpki::Error) -> InvalidEvidence {
    match error {
        webpki::Error::CertExpired { .. } | webpki::Error::CertNotValidYet { .. } => {
            Check::Validity.failed("a certificate has expired or is not yet valid")
        }
        webpki::Error::RequiredEkuNotFoundContext(_) => {
            Check::Chain.failed("a certificate is for another purpose than attestation")
        }
        _ => Check::Chain.failed("the attestation key's certificate leads to no trusted root"),
    }
}

const ALGORITHMS: &[&dyn SignatureVerificationAlgorithm] = &[
    &Algorithm::RsaSha256,
    &Algorithm::RsaSha384,
    &Algorithm::RsaSha512,
    &Algorithm::P256Sha256,
    &Algorithm::P384Sha384,
];

/// `webpki` has no cryptography of its own. RSA is PKCS#1 v1.5.
#[derive(Debug)]
enum Algorithm {
    RsaSha256,
    RsaSha384,
    RsaSha512,
    P256Sha256,
    P384Sha384,
}

impl Algorithm {
    fn verify(&self, key: &[u8], message: &[u8], signature: &[u8]) -> Option<()> {
        let rsa = || {
            rsa::PublicKey::from_pkcs1_der(key)
                .ok()
                .filter(key::is_sound)
        };
        match self {
            Self::RsaSha256 => rsa()?.pkcs1v15_verify::<Sha256>(message, signature).ok(),
            Self::RsaSha384 => rsa()?.pkcs1v15_verify::<Sha384>(message, signature).ok(),
            Self::RsaSha512 => rsa()?.pkcs1v15_verify::<Sha512>(message, signature).ok(),
            Self::P256Sha256 => {
                let signature = p256::ecdsa::Signature::from_der(signature).ok()?;
                let key = p256::ecdsa::VerifyingKey::from_sec1_bytes(key).ok()?;
                key.verify(message, &signature).ok()
            }
            Self::P384Sha384 => {
                let signature = p384::ecdsa::Signature::from_der(signature).ok()?;
                let key = p384::ecdsa::VerifyingKey::from_sec1_bytes(key).ok()?;
                key.verify(message, &signature).ok()
            }
        }
    }
}

impl SignatureVerificationAlgorithm for Algorithm {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        self.verify(key, message, signature).ok_or(InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        match self {
            Self::RsaSha256 | Self::RsaSha384 | Self::RsaSha512 => alg_id::RSA_ENCRYPTION,
            Self::P256Sha256 => alg_id::ECDSA_P256,
            Self::P384Sha384 => alg_id::ECDSA_P384,
        }
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        match self {
            Self::RsaSha256 => alg_id::RSA_PKCS1_SHA256,
            Self::RsaSha384 => alg_id::RSA_PKCS1_SHA384,
            Self::RsaSha512 => alg_id::RSA_PKCS1_SHA512,
            Self::P256Sha256 => alg_id::ECDSA_SHA256,
            Self::P384Sha384 => alg_id::ECDSA_SHA384,
        }
    }
}
