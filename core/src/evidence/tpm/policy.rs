//! Which boots, measured by which TPMs, the relying party trusts.

use std::collections::BTreeSet;

use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{SubjectPublicKeyInfoDer, TrustAnchor};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{AttestationKey, TpmClaims, chain};
use crate::evidence::error::invalid_term;
use crate::evidence::input::policy_terms;
use crate::evidence::terms::Allowed;
use crate::evidence::{Check, InvalidEvidence, offer};
use crate::failure::InvalidInput;
use crate::offer::Evidence;

/// What the reference quotes: the firmware, its settings, the boot loader and Secure Boot.
const DEFAULT_SELECTION: [u8; 8] = [0, 1, 2, 3, 4, 5, 6, 7];

/// Trusts a measured boot. A TPM encrypts no memory, so whoever runs the host can read the
/// workload's.
///
/// Under `roots`, the offer carries the key's certificate and then its issuers'. If that
/// certificate has a key usage, it must allow signatures. If it lists purposes, it must list the
/// TCG's for attestation keys, 2.23.133.8.3. The one for endorsement keys, 2.23.133.8.1, which
/// Google Cloud uses, also serves if the key usage allows signatures and no encryption.
///
/// `attestation_keys` takes public keys, as `openssl x509 -pubkey -noout` prints them.
#[derive(Clone, Debug)]
pub struct TpmPolicy {
    signers: Signers,
    measurements: Allowed,
    pcr_selection: Vec<u8>,
    at: Option<u64>,
}

impl TpmPolicy {
    /// Reads a policy file whose `trust` is `"tpm"`.
    pub fn from_json(json: &[u8]) -> Result<Self, InvalidInput> {
        let terms: Terms = policy_terms(json, "tpm")?;
        let signers = match (terms.roots, terms.attestation_keys) {
            (Some(roots), None) => {
                Signers::under_roots(roots.as_bytes()).map_err(|why| invalid_term("roots", why))
            }
            (None, Some(keys)) => (AttestationKey::read_all(keys.as_bytes()).map(Signers::Keys))
                .map_err(|why| invalid_term("attestation_keys", why)),
            _ => Err(invalid_term(
                "roots",
                "give either this or `attestation_keys`",
            )),
        }?;
        let measurements = Allowed::measurements::<32>("measurements", terms.measurements)?;
        let pcrs = BTreeSet::from_iter(terms.pcr_selection.unwrap_or(DEFAULT_SELECTION.into()));
        let pcr_selection = Vec::from_iter(pcrs);
        super::check_pcr_numbers("pcr_selection", &pcr_selection)?;
        Ok(Self {
            signers,
            measurements,
            pcr_selection,
            at: terms.at,
        })
    }

    /// Applies the policy to an offer's evidence at the Unix time `now`, unless the policy fixes
    /// the time. What the quote is bound to is the caller's to check.
    pub fn verify_evidence(
        &self,
        evidence: &Evidence,
        now: u64,
    ) -> Result<TpmClaims, InvalidEvidence> {
        let claims = self.signers.verify(evidence, self.at.unwrap_or(now))?;
        // The digest omits the PCRs' numbers, so other PCRs could be filled to give the same one.
        Check::Pcr.require(
            claims.pcr_selection == self.pcr_selection,
            "the quote covers other PCRs than the policy's `pcr_selection`",
        )?;
        self.measurements
            .require(Check::Measurement, "measurement", &claims.measurement)?;
        Ok(claims)
    }
}

/// The attestation keys that the relying party trusts.
#[derive(Clone, Debug)]
pub(in crate::evidence) enum Signers {
    Keys(Vec<AttestationKey>),
    Certified(Vec<TrustAnchor<'static>>),
}

impl Signers {
    pub(in crate::evidence) fn under_roots(pem: &[u8]) -> Result<Self, &'static str> {
        chain::read_roots(pem).map(Self::Certified)
    }

    pub(in crate::evidence) fn verify(
        &self,
        evidence: &Evidence,
        at: u64,
    ) -> Result<TpmClaims, InvalidEvidence> {
        let quote = offer::raw(evidence)?;
        let signature = evidence.quote_signature.as_deref().unwrap_or_default();
        super::verify(quote, signature, &[self.key(evidence, at)?])
    }

    /// The trusted key of this offer, for `attestation_keys`. Such a policy needs offers to name it.
    #[cfg(feature = "azure")]
    pub(in crate::evidence) fn key_to_list(
        &self,
        evidence: &Evidence,
        at: u64,
    ) -> Result<SubjectPublicKeyInfoDer<'static>, InvalidEvidence> {
        let key = self.key(evidence, at)?;
        named_key_info(evidence)
            .filter(|named| AttestationKey::from_der(named) == Some(key))
            .ok_or_else(|| {
                Check::Endorsements
                    .failed("the offer does not name its certified key, so no policy can pin it")
            })
    }

    fn key(&self, evidence: &Evidence, at: u64) -> Result<AttestationKey, InvalidEvidence> {
        match self {
            Self::Certified(roots) => chain::certified_key(offer::carried(evidence), roots, at),
            Self::Keys(keys) => named_key(evidence, keys),
        }
    }
}

fn named_key_info(evidence: &Evidence) -> Option<SubjectPublicKeyInfoDer<'static>> {
    SubjectPublicKeyInfoDer::from_pem_slice(evidence.attestation_key_pem.as_deref()?).ok()
}

/// The offer says which key signed, so that a long list costs one verification.
fn named_key(
    evidence: &Evidence,
    keys: &[AttestationKey],
) -> Result<AttestationKey, InvalidEvidence> {
    named_key_info(evidence)
        .and_then(|key| AttestationKey::from_der(&key))
        .filter(|key| keys.contains(key))
        .ok_or_else(|| Check::Endorsements.failed("the offer names no trusted attestation key"))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Terms {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(rename = "trust")]
    _trust: IgnoredAny,
    measurements: Vec<String>,
    pcr_selection: Option<Vec<u8>>,
    roots: Option<String>,
    attestation_keys: Option<String>,
    at: Option<u64>,
}
