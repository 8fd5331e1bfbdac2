//! Admitting a claimed request, in every profile: the caller's attestation, the agent's policy,
//! and the scope. No handler has run, so a refusal here has the stage `admission`.

use zeroize::Zeroizing;

use super::attestation::{self, Appraisal};
use super::authenticated::Authenticated;
use super::denial::{self, Denial};
use super::store::Grant;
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
#[expect(clippy::large_enum_variant, reason = "it is returned, and never kept")]
pub(super) enum Decision {
    /// The host must carry out this step.
    Ask(Admission, Step),
    Admitted(Admitted),
    Refused(Denial),
}

/// A request that may run, as soon as its profile has its payload.
pub(super) struct Admitted {
    pub(super) request: Request,
    effective_scope: Vec<String>,
}

impl Admission {
    /// `offer` is the caller's, after the profile has checked that the caller holds its key.
    pub(super) fn start(
        grant: Grant,
        request: &Authenticated,
        offer: Result<Option<Offer>, Denial>,
        settings: &Settings,
    ) -> Decision {
        settings
            .shared
            .known_chains
            .remember(&request.signed_chain, &grant);
        let options = &settings.options;
        let offer = check_user(request, settings).and(offer);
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
        answer: Answer,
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
            (Awaiting::Capabilities(request), answer) => match named_capabilities(answer) {
                Ok(allowed) => check_scope(*request, &allowed),
                Err(denial) => Decision::Refused(denial),
            },
        }
    }
}

fn check_user(request: &Authenticated, settings: &Settings) -> Result<(), Denial> {
    let (options, chain) = (&settings.options, &request.intent.chain);
    settings.shared.check_not_refused(chain)?;
    let Some(rate) = options.rate else {
        return Ok(());
    };
    let now = options.clock.now().ok_or_else(denial::clock_failed)?;
    settings.shared.rates.count(rate, chain, now.monotonic)
}

/// The capabilities in the answer of a function of the host's, or else its refusal.
fn named_capabilities(answer: Answer) -> Result<Vec<String>, Denial> {
    match answer {
        Answer::Capabilities(names) => Ok(names),
        answer => {
            let failed = denial::POLICY_FAILED.because("the agent's policy gave no decision");
            Err(match Denial::from_host(answer, Stage::Admission) {
                Some(denial) => denial.unwrap_or_else(|flaw| failed.of_unusable(flaw)),
                None => failed,
            })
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
    let admitted = Admitted {
        request,
        effective_scope,
    };
    match admitted.require(&admitted.request.capability, "the capability") {
        Ok(()) => Decision::Admitted(admitted),
        Err(denial) => Decision::Refused(denial),
    }
}

impl Admitted {
    /// The denial says `what` for the capability, since anyone on the path may read it.
    fn require(&self, capability: &str, what: &str) -> Result<(), Denial> {
        let why = if self.effective_scope.iter().any(|name| name == capability) {
            return Ok(());
        } else if self.request.chain.leaf().grants(capability) {
            format!("this agent's policy does not allow {what}")
        } else {
            format!("the chain does not grant {what}")
        };
        Err(denial::SCOPE_NOT_PERMITTED.because(why))
    }

    pub(super) fn require_further(&self, capability: &str) -> Result<(), Denial> {
        let what = "the further capability that this request needs, as it was sent or in another \
            spelling that a router takes for the same route";
        self.require(capability, what)
    }

    /// Takes the host's answer to a `Screen` step.
    pub(super) fn require_screened(&self, answer: Answer) -> Result<(), Denial> {
        (named_capabilities(answer)?.iter()).try_for_each(|name| self.require_further(name))
    }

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
            http: None,
            identity: None,
        }
    }

    pub(super) fn into_sealed_task(
        self,
        payload: Option<Zeroizing<Vec<u8>>>,
        http: Option<crate::sealed::InnerRequest>,
    ) -> Task {
        Task {
            sealed: true,
            http,
            ..self.into_task(payload, "{}".to_owned())
        }
    }
}
