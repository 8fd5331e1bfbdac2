//! All that happens before a task leaves, in every profile: identity, handshake, appraisal,
//! attestation and signature. Nothing has been sent yet, so every failure here is [`NotSent`].

use std::sync::Arc;
use std::time::Duration;

use super::codec::{Codec, Draft, Parties};
use super::handshake::{Candidate, Handshake};
use super::http::RequestBuilder;
use super::reuse::ReuseGuard;
use super::{Answer, Caller, Identity, Step};
use crate::clock::Clock;
use crate::failure::{NotSent, Reason};
use crate::fault::{Fault, SettingNames};
use crate::offer::{Binding, Offer};
use crate::peer::{Assurance, Peer};
use crate::trust::{Trust, Verdict, host_measurement};

/// What a handshake is for.
enum Goal {
    /// A peer, for a host that does the rest itself.
    Peer,
    /// A peer that this caller's later calls may reuse.
    Connect(Caller),
    /// This caller's task, signed for the peer.
    Send(Caller, Identity, Box<dyn Codec>),
}

/// A preparation that is waiting for the host's answer to a step.
pub(super) struct Preparation {
    awaiting: Awaiting,
    reuse: ReuseGuard,
}

enum Awaiting {
    Identity(Caller, Box<dyn Codec>),
    Offer(Handshake, Goal),
    Measurement(Candidate, Goal),
    Evidence(Box<dyn Draft>, Parties, Binding),
    Signature(Box<dyn Draft>, Parties),
}

/// Where a preparation stands after a transition.
pub(super) enum Progress {
    Ask(Box<Preparation>, Step),
    /// The goal was a peer, and here it is.
    Appraised(Peer),
    /// The task is ready for its profile's envelope.
    Signed(Signed),
}

pub(super) struct Signed {
    pub(super) draft: Box<dyn Draft>,
    pub(super) parties: Parties,
    pub(super) signature: [u8; 64],
    pub(super) reuse: ReuseGuard,
}

impl Preparation {
    /// Starts a handshake whose request has a path and no base URL.
    pub(super) fn handshake(
        trust: Trust,
        max_age: Duration,
        clock: Arc<dyn Clock>,
    ) -> Result<Progress, NotSent> {
        let handshake = Handshake::new(trust, max_age, clock)?;
        let step = Step::Http(RequestBuilder::default().get(&handshake.path()));
        let awaiting = Awaiting::Offer(handshake, Goal::Peer);
        Ok(Self::ask(awaiting, ReuseGuard::default(), step))
    }

    /// Starts a handshake whose peer `caller` will cache.
    pub(super) fn connect(caller: &Caller, reuse: ReuseGuard) -> Result<Progress, NotSent> {
        Self::ask_for_offer(caller, Goal::Connect(caller.clone()), reuse)
    }

    /// Starts on a task, and first asks who sends it if the caller does not know.
    pub(super) fn send(
        caller: &Caller,
        task: Box<dyn Codec>,
        reuse: ReuseGuard,
    ) -> Result<Progress, NotSent> {
        let Some(identity) = &caller.0.identity else {
            let awaiting = Awaiting::Identity(caller.clone(), task);
            return Ok(Self::ask(awaiting, reuse, Step::Identify));
        };
        Self::send_as(caller, identity.clone(), task, reuse)
    }

    /// Starts on a task for a peer that has been appraised.
    pub(super) fn draft(
        identity: Identity,
        peer: Peer,
        task: Box<dyn Codec>,
        reuse: ReuseGuard,
    ) -> Result<Progress, NotSent> {
        let parties = Parties::new(identity, peer)?;
        let draft = task.draft(&parties)?;
        let Some(key) = draft.key_to_attest() else {
            return Ok(Self::sign(draft, parties, reuse));
        };
        let binding = parties.caller_binding(key);
        let step = Step::Attest(binding.clone());
        let awaiting = Awaiting::Evidence(draft, parties, binding);
        Ok(Self::ask(awaiting, reuse, step))
    }

    pub(super) fn awaits_offer(&self) -> bool {
        matches!(self.awaiting, Awaiting::Offer(..))
    }

    pub(super) fn advance(self, answer: Answer) -> Result<Progress, NotSent> {
        let Self { awaiting, reuse } = self;
        match (awaiting, answer) {
            (Awaiting::Identity(caller, task), Answer::Identity(identity)) => {
                Self::send_as(&caller, identity, task, reuse)
            }
            (Awaiting::Offer(handshake, goal), Answer::Reply { status, body }) => {
                let (candidate, offer, verdict) = handshake.appraise_reply(status, &body)?;
                match verdict {
                    Verdict::Trusted {
                        assurance,
                        measurement,
                    } => Self::pursue(goal, candidate.into_peer(assurance, measurement)),
                    Verdict::AskHost => {
                        let awaiting = Awaiting::Measurement(candidate, goal);
                        Ok(Self::ask(awaiting, reuse, Step::Appraise(offer)))
                    }
                }
            }
            (Awaiting::Measurement(candidate, goal), Answer::Measurement(measurement)) => {
                let measurement = Some(host_measurement(measurement)?);
                Self::pursue(goal, candidate.into_peer(Assurance::Hardware, measurement))
            }
            (Awaiting::Evidence(mut draft, parties, binding), Answer::Evidence(evidence)) => {
                parties.peer.check_fresh()?;
                draft.attach_offer(&Offer { binding, evidence });
                Ok(Self::sign(draft, parties, reuse))
            }
            (Awaiting::Signature(draft, parties), Answer::Signature(signature)) => {
                parties.peer.check_fresh()?;
                let holder = parties.identity.chain().leaf().subject;
                let signed_bytes = draft.signing_bytes(&parties);
                Ok(Progress::Signed(Signed {
                    signature: holder.check_host_signature(&signed_bytes, &signature)?,
                    draft,
                    parties,
                    reuse,
                }))
            }
            _ => Err(wrong_answer()),
        }
    }

    /// The outcome when the current step gave no answer.
    pub(super) fn abandon(self, fault: Fault, names: &SettingNames) -> NotSent {
        match (self.awaiting, fault) {
            (Awaiting::Offer(..), _) | (_, Fault::Timeout | Fault::Cancelled) => {
                fault.not_sent(names)
            }
            (Awaiting::Identity(..), _) => NotSent::new(
                Reason::IdentityFailed,
                "the identity function gave no identity",
            ),
            (Awaiting::Measurement(..), _) => NotSent::new(
                Reason::AppraisalFailed,
                "the verifier refused the peer's evidence",
            ),
            (Awaiting::Evidence(..), _) => {
                NotSent::new(Reason::AttesterFailed, "the attester gave no evidence")
            }
            (Awaiting::Signature(..), _) => {
                NotSent::new(Reason::SignerFailed, "the signer gave no signature")
            }
        }
    }

    /// Goes on with a handshake, unless the cached appraisal serves.
    fn send_as(
        caller: &Caller,
        identity: Identity,
        task: Box<dyn Codec>,
        reuse: ReuseGuard,
    ) -> Result<Progress, NotSent> {
        identity.check_current(&*caller.0.clock)?;
        match reuse.reuse_for(task.proof_fingerprint()) {
            Some(peer) => Self::draft(identity, peer, task, reuse),
            None => Self::ask_for_offer(caller, Goal::Send(caller.clone(), identity, task), reuse),
        }
    }

    fn ask_for_offer(caller: &Caller, goal: Goal, reuse: ReuseGuard) -> Result<Progress, NotSent> {
        let settings = &caller.0;
        let clock = Arc::clone(&settings.clock);
        let handshake = Handshake::new(settings.trust.clone(), settings.peer_max_age, clock)?;
        let step = Step::Http(settings.requests.get(&handshake.path()));
        Ok(Self::ask(Awaiting::Offer(handshake, goal), reuse, step))
    }

    /// Goes on to the goal, now that the peer has passed the trust policy.
    fn pursue(goal: Goal, peer: Peer) -> Result<Progress, NotSent> {
        peer.check_fresh()?;
        match goal {
            Goal::Peer => Ok(Progress::Appraised(peer)),
            Goal::Connect(caller) => {
                caller.0.appraisals.insert(&peer, None).disarm();
                Ok(Progress::Appraised(peer))
            }
            Goal::Send(caller, identity, task) => {
                let proof = task.proof_fingerprint();
                let reuse = caller.0.appraisals.insert(&peer, proof);
                Self::draft(identity, peer, task, reuse)
            }
        }
    }

    /// Signs with the identity's own key, or asks the host to.
    fn sign(draft: Box<dyn Draft>, parties: Parties, reuse: ReuseGuard) -> Progress {
        let bytes = draft.signing_bytes(&parties);
        match parties.identity.key() {
            Some(key) => Progress::Signed(Signed {
                signature: key.sign(&bytes),
                draft,
                parties,
                reuse,
            }),
            None => {
                let awaiting = Awaiting::Signature(draft, parties);
                Self::ask(awaiting, reuse, Step::Sign(bytes))
            }
        }
    }

    fn ask(awaiting: Awaiting, reuse: ReuseGuard, step: Step) -> Progress {
        Progress::Ask(Box::new(Self { awaiting, reuse }), step)
    }
}

fn wrong_answer() -> NotSent {
    let sentence = "the answer is for another kind of step";
    NotSent::new(Reason::InvalidInput, sentence)
}
