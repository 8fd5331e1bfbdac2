//! A host with a TPM 2.0.

mod commands;
mod key;
mod tcti;
mod wire;

use ca2a_response::{Binding, Evidence, InvalidInput};

pub(super) use self::commands::{Pcrs, Tpm};
pub use self::tcti::Tcti;
use super::error::{Result, bad_setting};
use super::{Attester, digest};
use crate::BoxError;

/// Where Azure, among others, keeps an attestation key.
pub(super) const USUAL_KEY_HANDLE: u32 = 0x8100_0003;

/// The settings of a [`TpmAttester`].
#[derive(Clone, Debug)]
pub struct TpmOptions {
    /// How to reach the TPM.
    pub tcti: Tcti,
    /// The persistent handle of a restricted signing key: by default `0x81000003`.
    pub key_handle: u32,
    /// That key's certificate and then its issuers', in PEM, for offers to carry.
    pub certificates: Option<Vec<u8>>,
    /// The PCRs to quote, from the SHA-256 bank: by default 0 to 7.
    pub pcr_selection: Vec<u32>,
}

impl Default for TpmOptions {
    fn default() -> Self {
        Self {
            tcti: Tcti::default(),
            key_handle: USUAL_KEY_HANDLE,
            certificates: None,
            pcr_selection: (0..8).collect(),
        }
    }
}

/// Attests a measured boot. It shows no memory encryption.
///
/// The key's scheme must be RSASSA, RSA-PSS or ECDSA, with SHA-256.
#[derive(Debug)]
pub struct TpmAttester {
    tpm: Tpm,
    key_handle: u32,
    certificates: Option<Vec<u8>>,
    pcrs: Pcrs,
}

impl TpmAttester {
    /// Checks the options, without using the TPM.
    pub fn new(options: TpmOptions) -> Result<Self, InvalidInput> {
        let is_pem = |file| String::from_utf8_lossy(file).contains("-----BEGIN CERTIFICATE-----");
        if options.key_handle >> 24 != 0x81 {
            let sentence = "a persistent handle is from 0x81000000 to 0x81ffffff";
            return Err(bad_setting(sentence));
        }
        if !options.certificates.as_deref().is_none_or(is_pem) {
            let sentence = "the key's certificates must be PEM, in ASCII or UTF-8";
            return Err(bad_setting(sentence));
        }
        let pcrs = Pcrs::of(&options.pcr_selection)
            .ok_or_else(|| bad_setting("the PCR selection is one or more numbers from 0 to 23"))?;
        Ok(Self {
            tpm: Tpm::new(options.tcti),
            key_handle: options.key_handle,
            certificates: options.certificates,
            pcrs,
        })
    }
}

impl Attester for TpmAttester {
    fn attest(&self, binding: &Binding) -> Result<Evidence, BoxError> {
        let quote = (self.tpm).quote(self.key_handle, self.pcrs, &digest(binding, "tpm")?)?;
        let mut evidence = Evidence::new("tpm", quote.measurement);
        evidence.raw_evidence = Some(quote.message);
        evidence.quote_signature = Some(quote.signature);
        evidence.attestation_key_pem = Some(quote.key_pem.into());
        evidence.attestation_key_chain_pem = self.certificates.clone();
        Ok(evidence)
    }
}
