//! The checks on one receipt, in their order.

use std::fmt;
use std::time::Duration;

use super::{Check, Facts, InvalidReceipt, Link, Outcome};
use crate::credential::Credential;
use crate::failure::{InvalidInput, Reason};
use crate::keys::VerifyingKey;
use crate::offer::Offer;
use crate::peer::Assurance;
use crate::receipt::claims::Jws;
use crate::receipt::content::{Commitment, Committer};
use crate::receipt::{Content, Receipt};
use crate::revocation::{ChainCheck, DEFAULT_MAX_DEPTH, Snapshot, Time};
use crate::sealed::head::received::ReceivedHead;
use crate::sealed::head::{self, Audience, Commitments};
use crate::trust::{Trust, Verdict, host_measurement};

/// Whom an auditor trusts. No key is trusted because a receipt names it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReceiptCheck {
    trust: Trust,
    /// The keys that may be the root of a chain.
    pub trusted_issuers: Vec<VerifyingKey>,
    /// The Unix second at which hardware evidence is judged. It is never the receipt's own time,
    /// which only that evidence vouches for.
    pub now: u64,
    /// The greatest `depth` that a credential may have: [`DEFAULT_MAX_DEPTH`].
    pub max_depth: u64,
    /// What has been revoked. Without it, revocation is not checked.
    pub revocations: Option<Snapshot>,
}

impl ReceiptCheck {
    /// `trust` pins keys and signers, or appraises hardware.
    pub fn new(
        trust: Trust,
        trusted_issuers: Vec<VerifyingKey>,
        now: u64,
    ) -> Result<Self, InvalidInput> {
        if trust.is_unattested() {
            let sentence = "anyone can make a receipt for an unattested key, so the policy must pin \
                signers or appraise hardware";
            return Err(InvalidInput::new(Reason::InvalidPolicy, sentence));
        }
        Ok(Self {
            trust,
            trusted_issuers,
            now,
            max_depth: DEFAULT_MAX_DEPTH,
            revocations: None,
        })
    }

    /// Verifies a receipt's file, with no content and with no verifier of the host's.
    pub fn verify(&self, file: &[u8]) -> Result<Facts, InvalidReceipt> {
        self.start(file)?.finish()
    }

    /// Starts on a receipt's file, for a host that has content to check or a verifier of its own.
    pub fn start(&self, file: &[u8]) -> Result<Verification, InvalidReceipt> {
        let malformed = |flaw: &dyn fmt::Display| Check::Format.failed(flaw.to_string());
        let receipt = Receipt::from_json(file).map_err(|error| malformed(&error))?;
        let mut head = ReceivedHead::read(receipt.head.as_bytes()).map_err(|e| malformed(&e))?;
        let asked = (head.receipt.take())
            .ok_or_else(|| malformed(&"the head asks for no receipt"))?
            .map_err(|flaw| malformed(&format_args!("the head's `receipt` {flaw}")))?;
        let grant = (head.grant.take().transpose())
            .map_err(|flaw| malformed(&format_args!("the grant {flaw}")))?;
        let jws = Jws::read(&receipt.jws)
            .ok_or_else(|| malformed(&"the JWS lacks the header or the claims of a receipt"))?;
        Ok(Verification {
            signer: self.appraise(&head.audience, receipt.signer_offer.as_deref())?,
            check: self.clone(),
            receipt,
            head,
            asked,
            grant,
            jws,
            given: Default::default(),
        })
    }

    fn appraise(&self, agent: &Audience, offer: Option<&str>) -> Result<Signer, InvalidReceipt> {
        if !self.trust.appraises_hardware() {
            let cause = "the policy does not have both the agent's key in `keys` and its signer in \
                `signers`";
            Check::Signer.require(self.trust.pins(agent.callee, agent.signer), cause)?;
            return Ok(Signer::Trusted(Assurance::Pinned, None));
        }
        let offer = offer.and_then(|json| Offer::read_for_signer(json, agent.signer, agent.callee));
        let offer = offer.ok_or_else(|| {
            Check::Signer.failed("it has no evidence for this signer and this key")
        })?;
        match self.trust.appraise(&offer, Duration::from_secs(self.now)) {
            Ok(Verdict::Trusted {
                assurance,
                measurement,
            }) => Ok(Signer::Trusted(assurance, measurement)),
            Ok(Verdict::AskHost) => Ok(Signer::ForTheHost(offer)),
            Err(refusal) => Err(Check::Signer.failed(refusal.to_string())),
        }
    }
}

/// A receipt that is well formed. Nothing in it counts before [`finish`](Self::finish).
pub struct Verification {
    check: ReceiptCheck,
    receipt: Receipt,
    head: ReceivedHead,
    asked: Commitments,
    grant: Option<Credential>,
    jws: Jws,
    signer: Signer,
    given: [Given; Content::EVERY.len()],
}

enum Signer {
    Trusted(Assurance, Option<String>),
    ForTheHost(Offer),
}

#[derive(Default)]
enum Given {
    #[default]
    Nothing,
    WithoutSalt,
    SoFar(Committer),
}

impl Verification {
    /// Under [`Trust::verifier`], the offer whose evidence the host must verify. The receipt fails
    /// unless the host then calls [`approve_signer`](Self::approve_signer).
    pub fn offer_to_appraise(&self) -> Option<&Offer> {
        match &self.signer {
            Signer::ForTheHost(offer) => Some(offer),
            Signer::Trusted(..) => None,
        }
    }

    /// Takes the measurement that the host's verifier took from that evidence itself.
    pub fn approve_signer(&mut self, measurement: String) {
        if let (Signer::ForTheHost(_), Ok(measurement)) =
            (&self.signer, host_measurement(measurement))
        {
            self.signer = Signer::Trusted(Assurance::Hardware, Some(measurement));
        }
    }

    /// Takes the next piece of a content to check. For an empty content, give one empty piece.
    pub fn add_content(&mut self, content: Content, piece: &[u8]) {
        let given = &mut self.given[content as usize];
        if matches!(given, Given::Nothing) {
            let committer = self.receipt.salt(content).map(Committer::new);
            *given = committer.map_or(Given::WithoutSalt, Given::SoFar);
        }
        if let Given::SoFar(committer) = given {
            committer.add(piece);
        }
    }

    /// Makes the remaining checks.
    pub fn finish(self) -> Result<Facts, InvalidReceipt> {
        let Signer::Trusted(assurance, measurement) = &self.signer else {
            return Err(Check::Signer.failed("the verifier did not approve the signer's evidence"));
        };
        let (head, digest) = (&self.head, self.receipt.request_sha256());
        let cause = "the JWS is not this signer's, about this head";
        Check::Signature.require(self.jws.is_by(head.audience.signer, &digest), cause)?;
        self.check_chain()?;
        self.check_grant()?;
        let subject = head.chain.leaf().subject;
        let is_signed = subject.verifies(&head::proof_message(&digest), &self.receipt.proof);
        Check::Proof.require(is_signed, "the chain's last subject did not sign the head")?;
        let checked = self.check_contents()?;

        let claims = self.jws.claims;
        Ok(Facts {
            user: head.chain.user(),
            subject,
            capability: head.capability.clone(),
            record_id: head.record_id.clone(),
            parent_record_hash: head.parent_record_hash.clone(),
            granted_scope: self.grant.as_ref().map(|grant| grant.scope.clone()),
            signer: claims.signer,
            assurance: *assurance,
            measurement: measurement.clone(),
            issued_at: claims.issued_at,
            outcome: match claims.status {
                200 => Outcome::Accepted,
                _ => Outcome::Denied,
            },
            status: claims.status,
            code: claims.code,
            http_status: claims.http_status,
            checked,
            revocations_as_of: self.check.revocations.as_ref().map(Snapshot::as_of),
            link: Link::new(digest, head.parent_request_sha256, &head.chain, self.grant),
        })
    }

    fn check_chain(&self) -> Result<(), InvalidReceipt> {
        let (given, chain) = (&self.check, &self.head.chain);
        let started = Time::At(self.jws.claims.issued_at);
        let mut check = ChainCheck::new(given.trusted_issuers.clone(), started);
        (check.max_depth, check.revocations) = (given.max_depth, given.revocations.clone());
        (check.verify(chain)).map_err(|refusal| Check::Chain.failed(refusal.to_string()))?;
        let cause = "the chain does not grant the capability";
        Check::Chain.require(chain.leaf().grants(&self.head.capability), cause)
    }

    fn check_grant(&self) -> Result<(), InvalidReceipt> {
        let Some(grant) = &self.grant else {
            return Ok(());
        };
        let cause = "the grant is not one to this agent, with an end";
        Check::Chain.require(grant.is_grant_to(self.head.audience.signer), cause)?;
        // It may have ended while the task waited for its turn.
        let time = (self.jws.claims.issued_at).min(grant.not_after.unwrap_or_default());
        (self.head.chain.followed_by(grant.clone()))
            .verify_leaf(self.check.max_depth, time)
            .map_err(|refusal| Check::Chain.failed(refusal.to_string()))
    }

    fn check_contents(&self) -> Result<Vec<Content>, InvalidReceipt> {
        let mut checked = Vec::new();
        for (content, given) in Content::EVERY.into_iter().zip(&self.given) {
            let flaw = match (given, self.commitment_to(content)) {
                (Given::Nothing, _) => continue,
                (_, None) => "was given, and the call had none",
                (Given::WithoutSalt, _) => "cannot be checked, since its salt was left out",
                (Given::SoFar(bytes), Some(commitment)) if bytes.clone().finish() != commitment => {
                    "is not the one that was signed for"
                }
                (Given::SoFar(_), Some(_)) => {
                    checked.push(content);
                    continue;
                }
            };
            return Err(Check::Content.failed(format!("the {} {flaw}", content.as_str())));
        }
        Ok(checked)
    }

    fn commitment_to(&self, content: Content) -> Option<Commitment> {
        match content {
            Content::Payload => self.asked.payload,
            Content::Request => self.asked.request,
            Content::Output => Some(self.jws.claims.output),
            Content::Response => self.jws.claims.response,
            Content::Body => Some(self.jws.claims.body),
        }
    }
}

impl fmt::Debug for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verification").finish_non_exhaustive()
    }
}
