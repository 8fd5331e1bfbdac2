//! Appraising the caller's own workload.

use std::str::FromStr;
use std::time::Duration;

use super::challenge::Challenge;
use super::denial::{self, Denial};
use super::request::Authenticated;
use super::{InvalidConfiguration, Settings};
use crate::encoding;
use crate::holder::POSSESSION_VERSION;
use crate::offer::{Offer, Role};
use crate::trust::{Verdict, host_measurement};

/// What a caller must show about its workload. A broken offer fails at every level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttestationRequirement {
    /// Nothing.
    None,
    /// An offer, even a software-only one.
    Any,
    /// Hardware evidence that passes the callee's policy for callers.
    Hardware,
}

impl FromStr for AttestationRequirement {
    type Err = InvalidConfiguration;

    fn from_str(name: &str) -> Result<Self, InvalidConfiguration> {
        match name {
            "none" => Ok(Self::None),
            "any" => Ok(Self::Any),
            "hardware" => Ok(Self::Hardware),
            _ => Err(InvalidConfiguration(
                "caller attestation is none, any or hardware".into(),
            )),
        }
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

impl CallerAttestation {
    /// The name on the wire.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::NotOffered => "not_offered",
            Self::SoftwareOnly => "software-only",
            Self::Hardware(_) => "hardware",
        }
    }

    /// The verified measurement, if there is one.
    pub fn measurement(&self) -> Option<&str> {
        match self {
            Self::Hardware(measurement) => Some(measurement),
            Self::NotOffered | Self::SoftwareOnly => None,
        }
    }

    /// What the host's verifier made of an offer; `None` if it refused.
    pub(super) fn from_host(measurement: Option<String>) -> Result<Self, Denial> {
        let verified = measurement.and_then(|measurement| host_measurement(measurement).ok());
        verified
            .map(Self::Hardware)
            .ok_or_else(|| refuse("did not pass the agent's verifier"))
    }
}

pub(super) enum Appraisal {
    Done(CallerAttestation),
    AskHost(Offer),
}

/// `now` is the time since the Unix epoch.
pub(super) fn appraise(
    request: &Authenticated,
    settings: &Settings,
    now: Duration,
) -> Result<Appraisal, Denial> {
    let options = &settings.options;
    let required = options.require_caller_attestation;
    let Some(offer) = possessed_offer(request, settings, now)? else {
        return match required {
            AttestationRequirement::None => Ok(Appraisal::Done(CallerAttestation::NotOffered)),
            _ => Err(refuse("is missing, and this agent requires one")),
        };
    };
    if offer.evidence.is_software_only() {
        return match required {
            AttestationRequirement::Hardware => Err(refuse("has no hardware evidence")),
            _ => Ok(Appraisal::Done(CallerAttestation::SoftwareOnly)),
        };
    }
    let trust = (options.caller_trust.as_ref())
        .ok_or_else(|| refuse("has hardware evidence, which this agent cannot appraise"))?;
    match trust.appraise(&offer, now) {
        Ok(Verdict::Trusted { measurement, .. }) => {
            CallerAttestation::from_host(measurement).map(Appraisal::Done)
        }
        Ok(Verdict::AskHost) => Ok(Appraisal::AskHost(offer)),
        Err(refusal) => Err(denial::ATTESTATION_FAILED.because(refusal.to_string())),
    }
}

/// The caller's offer, once it is known to be fresh and made by the holder of its key.
fn possessed_offer(
    request: &Authenticated,
    settings: &Settings,
    now: Duration,
) -> Result<Option<Offer>, Denial> {
    let Authenticated {
        claims, proof, key, ..
    } = request;
    let (received, possession) = match (&claims.caller_offer, &claims.possession) {
        (None, None) => return Ok(None),
        (Some(received), Some(possession)) => (received, possession),
        _ => return Err(refuse("and its proof of possession must come together")),
    };
    // The store has just vouched for the holder proof's challenge. Another of ours may serve too.
    let nonce = &received.nonce;
    let is_fresh = *nonce == proof.challenge
        || Challenge::verify(nonce, &settings.challenge_secret, &key.public_key())
            .is_some_and(|challenge| now.as_secs() < challenge.expires);
    if !is_fresh {
        return Err(refuse("does not answer a fresh challenge of this agent"));
    }
    let offer = received
        .clone()
        .check(Role::Caller, nonce)
        .map_err(refuse)?;

    let caller_key = offer.binding.public_key;
    let proven = key
        .agree(&caller_key)
        .ok()
        .zip(encoding::from_lowercase_hex(&possession.mac));
    let is_possessed = possession.version == POSSESSION_VERSION
        && proven.is_some_and(|(shared, mac)| {
            let transcript = claims.transcript(key.public_key(), nonce);
            transcript
                .possession_mac(&caller_key, &shared, &proof.signature)
                .matches(&mac)
        });
    if !is_possessed {
        return Err(refuse("has no valid proof of possession"));
    }
    Ok(Some(offer))
}

fn refuse(flaw: &str) -> Denial {
    denial::ATTESTATION_FAILED.because(format!("the caller's offer {flaw}"))
}
