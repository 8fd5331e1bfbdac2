//! All that happens before a task leaves, in every profile: identity, contact with the agent,
//! grant, attestation and signature. Nothing has been sent yet, so every failure here is [`NotSent`].

use std::time::Duration;

use super::agent::Agent;
use super::codec::{Codec, Draft, Parties};
use super::contact::{Approach, Contact, Reach, wrong_answer};
use super::{Answer, Caller, Identity, Step};
use crate::credential::UnsignedCredential;
use crate::failure::{NotSent, Reason};
use crate::fault::{Fault, SettingNames};
use crate::offer::{Binding, Offer};
use crate::peer::Peer;
use crate::trust::host_measurement;

/// A preparation that is waiting for the host's answer to a step.
pub(super) struct Preparation(Awaiting);

enum Awaiting {
    Identity(Caller, Box<dyn Codec>, Approach),
    /// Without a task, the peer is all that is wanted.
    Contact(Box<Contact>, Option<Errand>),
    SignerMeasurement(Errand, Agent),
    GrantSignature(UnsignedCredential, Box<dyn Codec>, Parties),
    Evidence(Box<dyn Draft>, Parties, Binding),
    Signature(Box<dyn Draft>, Parties),
}

/// A task, and who sends it.
struct Errand {
    caller: Caller,
    identity: Identity,
    task: Box<dyn Codec>,
}

/// Where a preparation stands after a transition.
#[expect(clippy::large_enum_variant, reason = "it is returned, and never kept")]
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
}

impl Preparation {
    /// Goes on with a contact whose peer is all that is wanted.
    pub(super) fn appraise(reach: Reach) -> Result<Progress, NotSent> {
        Self::pursue(reach, None)
    }

    /// Starts on a task, and first asks who sends it if that is not known.
    pub(super) fn send(
        caller: &Caller,
        identity: Option<Identity>,
        task: Box<dyn Codec>,
        approach: Approach,
    ) -> Result<Progress, NotSent> {
        let Some(identity) = identity else {
            let awaiting = Awaiting::Identity(caller.clone(), task, approach);
            return Ok(Self::ask(awaiting, Step::Identify));
        };
        Self::send_as(caller, identity, task, approach)
    }

    /// Starts on a task for an agent that has been appraised.
    pub(super) fn draft(
        identity: Identity,
        agent: Agent,
        task: Box<dyn Codec>,
    ) -> Result<Progress, NotSent> {
        agent.check_fresh()?;
        let parties = Parties::new(identity, agent)?;
        let Some(grant) = task.unsigned_grant(&parties)? else {
            return Self::write(task, parties);
        };
        let bytes = grant.signing_bytes();
        match parties.identity.key().map(|key| key.sign(&bytes)) {
            Some(signature) => Self::write_with_grant(grant, &signature, task, parties),
            None => Ok(Self::ask(
                Awaiting::GrantSignature(grant, task, parties),
                Step::Sign(bytes),
            )),
        }
    }

    fn write_with_grant(
        grant: UnsignedCredential,
        signature: &[u8],
        task: Box<dyn Codec>,
        mut parties: Parties,
    ) -> Result<Progress, NotSent> {
        parties.grant = Some(grant.finish(signature)?.leaf().clone());
        Self::write(task, parties)
    }

    fn write(task: Box<dyn Codec>, parties: Parties) -> Result<Progress, NotSent> {
        let draft = task.draft(&parties)?;
        let Some(key) = draft.key_to_attest() else {
            return Ok(Self::sign(draft, parties));
        };
        let binding = parties.caller_binding(key);
        let step = Step::Attest(binding.clone());
        Ok(Self::ask(Awaiting::Evidence(draft, parties, binding), step))
    }

    pub(super) fn awaits_reply(&self) -> bool {
        matches!(&self.0, Awaiting::Contact(contact, _) if contact.awaits_reply())
    }

    /// The time for the current step, if that has a limit of its own.
    pub(super) fn remaining(&mut self) -> Option<Duration> {
        match &mut self.0 {
            Awaiting::Contact(contact, _) => contact.remaining(),
            _ => None,
        }
    }

    pub(super) fn advance(self, answer: Answer) -> Result<Progress, NotSent> {
        match (self.0, answer) {
            (Awaiting::Identity(caller, task, approach), Answer::Identity(identity)) => {
                Self::send_as(&caller, identity, task, approach)
            }
            (Awaiting::Contact(contact, task), answer) => {
                Self::pursue(contact.advance(answer)?, task)
            }
            (Awaiting::SignerMeasurement(errand, agent), Answer::Measurement(measurement)) => {
                host_measurement(measurement)?;
                agent.approve_signer();
                Self::draft(errand.identity, agent, errand.task)
            }
            (Awaiting::GrantSignature(grant, task, parties), Answer::Signature(signature)) => {
                Self::write_with_grant(grant, &signature, task, parties)
            }
            (Awaiting::Evidence(mut draft, parties, binding), Answer::Evidence(evidence)) => {
                parties.agent.check_fresh()?;
                draft.attach_offer(&Offer { binding, evidence });
                Ok(Self::sign(draft, parties))
            }
            (Awaiting::Signature(draft, parties), Answer::Signature(signature)) => {
                let holder = parties.identity.chain().leaf().subject;
                let signed_bytes = draft.signing_bytes(&parties);
                Ok(Progress::Signed(Signed {
                    signature: holder.check_host_signature(&signed_bytes, &signature)?,
                    draft,
                    parties,
                }))
            }
            _ => Err(wrong_answer()),
        }
    }

    /// The current step gave no answer.
    pub(super) fn interrupt(self, fault: Fault, names: &SettingNames) -> Result<Progress, NotSent> {
        Err(match (self.0, fault) {
            (Awaiting::Contact(contact, task), _) => {
                return Self::pursue(contact.interrupt(fault, names)?, task);
            }
            (_, Fault::Timeout | Fault::Cancelled) => fault.not_sent(names),
            (Awaiting::Identity(..), _) => NotSent::new(
                Reason::IdentityFailed,
                "the call has no identity: the client has none, or its function gave none",
            ),
            (Awaiting::SignerMeasurement(..), _) => NotSent::new(
                Reason::AppraisalFailed,
                "the verifier refused the evidence for the peer's signer",
            ),
            (Awaiting::Evidence(..), _) => {
                NotSent::new(Reason::AttesterFailed, "the attester gave no evidence")
            }
            (Awaiting::GrantSignature(..) | Awaiting::Signature(..), _) => {
                NotSent::new(Reason::SignerFailed, "the signer gave no signature")
            }
        })
    }

    fn send_as(
        caller: &Caller,
        identity: Identity,
        task: Box<dyn Codec>,
        approach: Approach,
    ) -> Result<Progress, NotSent> {
        identity.check_current(&*caller.0.clock)?;
        let errand = Errand {
            caller: caller.clone(),
            identity,
            task,
        };
        Self::pursue(Contact::start(caller, approach)?, Some(errand))
    }

    fn pursue(reach: Reach, task: Option<Errand>) -> Result<Progress, NotSent> {
        match (reach, task) {
            (Reach::Ask(contact, step), task) => {
                Ok(Self::ask(Awaiting::Contact(contact, task), step))
            }
            (Reach::Reached(agent), None) => Ok(Progress::Appraised(agent.peer)),
            (Reach::Reached(agent), Some(errand)) => {
                if errand.task.wants_receipt()
                    && let Some(offer) = agent.appraise_signer(&errand.caller)?
                {
                    let awaiting = Awaiting::SignerMeasurement(errand, agent);
                    return Ok(Self::ask(awaiting, Step::Appraise(offer)));
                }
                Self::draft(errand.identity, agent, errand.task)
            }
        }
    }

    /// Signs with the identity's own key, or asks the host to.
    fn sign(draft: Box<dyn Draft>, parties: Parties) -> Progress {
        let bytes = draft.signing_bytes(&parties);
        match parties.identity.key() {
            Some(key) => Progress::Signed(Signed {
                signature: key.sign(&bytes),
                draft,
                parties,
            }),
            None => Self::ask(Awaiting::Signature(draft, parties), Step::Sign(bytes)),
        }
    }

    fn ask(awaiting: Awaiting, step: Step) -> Progress {
        Progress::Ask(Box::new(Self(awaiting)), step)
    }
}
