//! Appraising the caller's own workload.

use std::time::Duration;

use super::CalleeOptions;
use super::denial::{self, Denial};
use crate::offer::Offer;
use crate::trust::{Verdict, host_measurement};

shape! {
    /// What a caller must show about its workload. A broken offer fails at every level.
    pub names AttestationRequirement as RequirementName [input] {
        /// Nothing.
        None = "none",
        /// An offer, even a software-only one.
        Any = "any",
        /// Hardware evidence that passes the callee's policy for callers.
        Hardware = "hardware",
    }
}

/// What the callee established about the caller's workload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallerAttestation {
    /// The caller made no offer.
    NotOffered,
    /// The caller holds the key that it offered, and no hardware vouches for it.
    SoftwareOnly,
    /// Hardware evidence passed, with this verified measurement.
    Hardware(String),
}

shape! {
    /// A [`CallerAttestation`] without its measurement.
    pub names AttestationKind as AttestationName [output] {
        NotOffered = "not_offered",
        SoftwareOnly = "software-only",
        Hardware = "hardware",
    }
}

impl CallerAttestation {
    /// The name on the wire.
    pub fn as_str(&self) -> &'static str {
        self.kind().as_str()
    }

    pub(super) fn kind(&self) -> AttestationKind {
        match self {
            Self::NotOffered => AttestationKind::NotOffered,
            Self::SoftwareOnly => AttestationKind::SoftwareOnly,
            Self::Hardware(_) => AttestationKind::Hardware,
        }
    }

    /// The verified measurement, if there is one.
    pub fn measurement(&self) -> Option<&str> {
        match self {
            Self::Hardware(measurement) => Some(measurement),
            Self::NotOffered | Self::SoftwareOnly => None,
        }
    }

    /// `measurement` is what a verifier found in an offer, or `None` if it refused.
    pub(super) fn from_verifier(measurement: Option<String>) -> Result<Self, Denial> {
        let verified = measurement.and_then(|measurement| host_measurement(measurement).ok());
        verified
            .map(Self::Hardware)
            .ok_or_else(|| refuse_offer("did not pass the agent's verifier"))
    }
}

pub(super) enum Appraisal {
    Done(CallerAttestation),
    AskHost(Offer),
}

/// `now` is the time since the Unix epoch.
pub(super) fn appraise(
    offer: Option<Offer>,
    options: &CalleeOptions,
    now: Duration,
) -> Result<Appraisal, Denial> {
    let required = options.caller_requirement();
    let advice = match options.require_caller_attestation {
        None => {
            "; an agent with a policy for callers needs hardware evidence, unless its operator sets \
            the required caller attestation to `none`"
        }
        Some(_) => "",
    };
    let Some(offer) = offer else {
        return match required {
            AttestationRequirement::None => Ok(Appraisal::Done(CallerAttestation::NotOffered)),
            _ => Err(refuse_offer(&format!(
                "is missing, and this agent requires one{advice}"
            ))),
        };
    };
    if offer.evidence.is_software_only() {
        return match required {
            AttestationRequirement::Hardware => {
                Err(refuse_offer(&format!("has no hardware evidence{advice}")))
            }
            _ => Ok(Appraisal::Done(CallerAttestation::SoftwareOnly)),
        };
    }
    let trust = (options.caller_trust.as_ref())
        .ok_or_else(|| refuse_offer("has hardware evidence, which this agent cannot appraise"))?;
    match trust.appraise(&offer, now) {
        Ok(Verdict::Trusted { measurement, .. }) => {
            CallerAttestation::from_verifier(measurement).map(Appraisal::Done)
        }
        Ok(Verdict::AskHost) => Ok(Appraisal::AskHost(offer)),
        Err(refusal) => Err(denial::ATTESTATION_FAILED.because(refusal.to_string())),
    }
}

/// `flaw` ends a sentence about the caller's offer.
pub(super) fn refuse_offer(flaw: &str) -> Denial {
    denial::ATTESTATION_FAILED.because(format!("the caller's offer {flaw}"))
}
