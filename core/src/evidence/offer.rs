//! From an offer to a verified measurement: a policy's checks, then the binding.

use super::{Check, InvalidEvidence};
use crate::failure::{NotSent, Reason};
use crate::offer::Offer;

#[derive(Debug)]
pub(crate) enum HardwarePolicy {
    #[cfg(feature = "sev-snp")]
    SevSnp(super::SevSnpPolicy),
    #[cfg(feature = "tdx")]
    Tdx(super::TdxPolicy),
}

impl HardwarePolicy {
    /// The measurement that the hardware signed. The offer's claim about it is never read, nor
    /// are the keys and certificates beside the evidence.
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
        }
    }

    fn check(&self, offer: &Offer, now: u64) -> Result<String, InvalidEvidence> {
        let evidence = offer.evidence.raw_evidence.as_deref();
        let evidence = evidence.ok_or_else(|| Check::Format.failed("the offer carries none"))?;
        let (measurement, report_data) = match self {
            #[cfg(feature = "sev-snp")]
            Self::SevSnp(policy) => {
                let claims = policy.verify(evidence, now)?;
                (claims.measurement, claims.report_data)
            }
            #[cfg(feature = "tdx")]
            Self::Tdx(policy) => {
                let claims = policy.verify(evidence, now)?;
                (claims.measurement, claims.report_data)
            }
        };
        let digest = offer.binding.digest(self.platform());
        Check::Binding.require(
            digest.is_some_and(|digest| report_data == *[digest, [0; 32]].as_flattened()),
            "it was made for another key, nonce or role",
        )?;
        Ok(measurement)
    }
}
