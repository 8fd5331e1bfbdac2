//! Admitting a claimed request, in every profile: the caller's attestation, the agent's policy,
//! and the scope. No handler has run, so a refusal here has the stage `admission`.

use zeroize::Zeroizing;

use super::attestation::{self, Appraisal};
use super::authenticated::Authenticated;
use super::claim::Grant;
use super::denial::{self, Denial};
use super::{Answer, CallerAttestation, Policy, Request, Settings, Step, Task};
use crate::offer::Offer;
use crate::outcome::Stage;

/// An admission that is waiting for the host's answer to a step.
pub(super) struct Admission(Awaiting);

enum Awaiting {
    Measurement,
    Capabilities(Box<Request>),
}

/// Where an admission stands after a transition.
pub(super) enum Decision {
    /// The host must carry out this step.
    Ask(Admission, Step),
    Admitted(Admitted),
    Refused(Denial),
}

/// A request that may run, as soon as its profile has its payload.
pub(super) struct Admitted {
    request: Request,
    effective_scope: Vec<String>,
}

impl Admission {
    /// `offer` is the caller's, after the profile has checked that the caller holds its key.
    pub(super) fn start(
        _: Grant,
        request: &Authenticated,
        offer: Result<Option<Offer>, Denial>,
        settings: &Settings,
    ) -> Decision {
        let options = &settings.options;
        match offer.and_then(|offer| attestation::appraise(offer, options, request.arrived)) {
            Ok(Appraisal::Done(attestation)) => apply_policy(request, attestation, settings),
            Ok(Appraisal::AskHost(offer)) => {
                Decision::Ask(Self(Awaiting::Measurement), Step::Appraise(offer))
            }
            Err(denial) => Decision::Refused(denial),
        }
    }

    pub(super) fn advance(
        self,
        answer: Answer<'_>,
        request: &Authenticated,
        settings: &Settings,
    ) -> Decision {
        match (self.0, answer) {
            (Awaiting::Measurement, answer) => {
                let measurement = match answer {
                    Answer::Measurement(measurement) => Some(measurement),
                    _ => None,
                };
                match CallerAttestation::from_verifier(measurement) {
                    Ok(attestation) => apply_policy(request, attestation, settings),
                    Err(denial) => Decision::Refused(denial),
                }
            }
            (Awaiting::Capabilities(request), Answer::Capabilities(allowed)) => {
                check_scope(*request, &allowed)
            }
            (Awaiting::Capabilities(_), answer) => {
                Decision::Refused(Denial::from_host(answer, Stage::Admission).unwrap_or_else(
                    || denial::POLICY_FAILED.because("the agent's policy gave no decision"),
                ))
            }
        }
    }
}

fn apply_policy(
    request: &Authenticated,
    attestation: CallerAttestation,
    settings: &Settings,
) -> Decision {
    let request = Request::new(&request.intent, attestation);
    match &settings.options.policy {
        Policy::Capabilities(allowed) => check_scope(request, allowed),
        Policy::Host => Decision::Ask(
            Admission(Awaiting::Capabilities(Box::new(request.clone()))),
            Step::Authorize(request),
        ),
    }
}

fn check_scope(request: Request, allowed: &[String]) -> Decision {
    let leaf = request.chain.leaf();
    let granted = allowed.iter().filter(|name| leaf.grants(name));
    let mut effective_scope: Vec<_> = granted.cloned().collect();
    effective_scope.sort_unstable();
    effective_scope.dedup();
    if !effective_scope.contains(&request.capability) {
        let why = "the capability is not in both the leaf's scope and this agent's policy";
        return Decision::Refused(denial::SCOPE_NOT_PERMITTED.because(why));
    }
    Decision::Admitted(Admitted {
        request,
        effective_scope,
    })
}

impl Admitted {
    pub(super) fn into_task(
        self,
        payload: Option<Zeroizing<Vec<u8>>>,
        unverified_message: String,
    ) -> Task {
        Task {
            record_hash: self.request.record_hash(),
            request: self.request,
            effective_scope: self.effective_scope,
            payload,
            unverified_message,
            sealed: false,
            #[cfg(feature = "sealed")]
            http: None,
        }
    }

    #[cfg(feature = "sealed")]
    pub(super) fn into_sealed_task(
        self,
        payload: Option<Zeroizing<Vec<u8>>>,
        http: Option<crate::sealed::InnerRequest>,
    ) -> Task {
        Task {
            sealed: true,
            http: http.map(Box::new),
            ..self.into_task(payload, "{}".to_owned())
        }
    }
}
