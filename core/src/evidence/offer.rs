//! From an offer to a verified measurement: a policy's checks, then the binding.

use super::{Check, InvalidEvidence};
use crate::failure::{InvalidInput, NotSent, Reason};
use crate::offer::{Binding, Evidence, Offer};

#[derive(Debug)]
pub(crate) enum HardwarePolicy {
    #[cfg(feature = "sev-snp")]
    SevSnp(super::SevSnpPolicy),
    #[cfg(feature = "tdx")]
    Tdx(super::TdxPolicy),
    #[cfg(feature = "azure")]
    Azure(super::AzurePolicy),
    #[cfg(feature = "tpm")]
    Tpm(super::TpmPolicy),
}

impl HardwarePolicy {
    /// Reads a policy file whose `trust` is `kind`, if this build has that kind.
    pub(crate) fn read(kind: &str, json: &[u8]) -> Option<Result<Self, InvalidInput>> {
        Some(match kind {
            #[cfg(feature = "sev-snp")]
            "sev_snp" => super::SevSnpPolicy::from_json(json).map(Self::SevSnp),
            #[cfg(feature = "tdx")]
            "tdx" => super::TdxPolicy::from_json(json).map(Self::Tdx),
            #[cfg(feature = "azure")]
            "azure" => super::AzurePolicy::from_json(json).map(Self::Azure),
            #[cfg(feature = "tpm")]
            "tpm" => super::TpmPolicy::from_json(json).map(Self::Tpm),
            _ => return None,
        })
    }

    /// The measurement that the hardware signed. The offer's claim about it is never read.
    pub(crate) fn appraise(&self, offer: &Offer, now: u64) -> Result<String, NotSent> {
        let platform = self.platform();
        if offer.evidence.platform != platform {
            let sentence =
                format!("the offer is from another platform, and the policy requires {platform}");
            return Err(NotSent::new(Reason::UntrustedPeer, sentence));
        }
        self.check(offer, now)
            .map_err(|error| NotSent::new(Reason::AppraisalFailed, error.to_string()))
    }

    fn platform(&self) -> &'static str {
        match self {
            #[cfg(feature = "sev-snp")]
            Self::SevSnp(_) => "sev-snp",
            #[cfg(feature = "tdx")]
            Self::Tdx(_) => "tdx",
            #[cfg(feature = "azure")]
            Self::Azure(_) => "azure",
            #[cfg(feature = "tpm")]
            Self::Tpm(_) => "tpm",
        }
    }

    fn check(&self, offer: &Offer, now: u64) -> Result<String, InvalidEvidence> {
        let (measurement, signed) = match self {
            #[cfg(feature = "sev-snp")]
            Self::SevSnp(policy) => {
                let claims = policy.verify_evidence(&offer.evidence, now)?;
                (claims.measurement, claims.report_data.to_vec())
            }
            #[cfg(feature = "tdx")]
            Self::Tdx(policy) => {
                let claims = policy.verify_evidence(&offer.evidence, now)?;
                (claims.measurement, claims.report_data.to_vec())
            }
            #[cfg(feature = "azure")]
            Self::Azure(policy) => {
                let claims = policy.verify_evidence(&offer.evidence, now)?;
                (claims.measurement, claims.extra_data)
            }
            #[cfg(feature = "tpm")]
            Self::Tpm(policy) => {
                let claims = policy.verify_evidence(&offer.evidence, now)?;
                (claims.measurement, claims.extra_data)
            }
        };
        check_binding(&offer.binding, self.platform(), &signed)?;
        Ok(measurement)
    }
}

/// `signed` is the field of verified evidence that the workload chose.
pub(super) fn check_binding(
    binding: &Binding,
    platform: &str,
    signed: &[u8],
) -> Result<(), InvalidEvidence> {
    let (signer, padding): (_, &[u8]) = match platform {
        "azure" | "tpm" => ("tpm", &[]),
        _ => (platform, &[0; 32]),
    };
    Check::Binding.require(
        binding
            .digest(signer)
            .is_some_and(|digest| signed == [&digest, padding].concat()),
        "it was made for another key, nonce or role",
    )
}

/// The report or quote in an offer.
pub(super) fn raw(evidence: &Evidence) -> Result<&[u8], InvalidEvidence> {
    let raw = evidence.raw_evidence.as_deref();
    raw.ok_or_else(|| Check::Format.failed("the offer carries none"))
}

/// What an offer carries to vouch for its host, or nothing. The peer chose every byte.
pub(super) fn carried(evidence: &Evidence) -> &[u8] {
    evidence
        .attestation_key_chain_pem
        .as_deref()
        .unwrap_or_default()
}
