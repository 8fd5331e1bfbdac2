//! Building a task's message for one appraised peer.

use super::identity::Identity;
use super::task::CheckedTask;
use crate::failure::{NotSent, Reason};
use crate::holder::{POSSESSION_VERSION, Transcript};
use crate::json::{self, Field};
use crate::keys::ChannelKey;
use crate::offer::{Binding, Evidence, Offer, Role};
use crate::peer::Peer;
use crate::{crypto, encoding, message, seal};

/// A message that lacks only what the host may have to supply: evidence and a signature.
pub(super) struct Draft {
    pub(super) identity: Identity,
    pub(super) peer: Peer,
    challenge: String,
    task: CheckedTask,
    sealed: Option<SealedPayload>,
    attested: Option<AttestedKey>,
}

struct SealedPayload {
    base64url: String,
    sha256: [u8; 32],
}

struct AttestedKey {
    key: ChannelKey,
    public_hex: String,
    /// The offer as JSON, once the host has given its evidence.
    offer: Option<String>,
}

impl Draft {
    pub(super) fn new(
        identity: Identity,
        peer: Peer,
        mut task: CheckedTask,
    ) -> Result<Self, NotSent> {
        let challenge = peer.challenge.clone().ok_or_else(|| {
            let sentence = "the peer gave no challenge, and a task needs one from a handshake";
            NotSent::new(Reason::InvalidOffer, sentence)
        })?;
        let sealed = task
            .payload
            .take()
            .map(|payload| seal::seal(&payload, &peer.key));
        let sealed = sealed.transpose()?.map(|sealed| SealedPayload {
            base64url: encoding::to_base64url(&sealed),
            sha256: crypto::sha256(&sealed),
        });
        let attested = task.attest_caller.then(ChannelKey::generate).transpose()?;
        let attested = attested.map(|key| AttestedKey {
            public_hex: key.public_key().to_string(),
            key,
            offer: None,
        });
        Ok(Self {
            identity,
            peer,
            challenge,
            task,
            sealed,
            attested,
        })
    }

    /// What the host still has to give evidence for, if anything.
    pub(super) fn unattested_binding(&self) -> Option<Binding> {
        let attested = self
            .attested
            .as_ref()
            .filter(|attested| attested.offer.is_none())?;
        Some(Binding {
            role: Role::Caller,
            public_key: attested.key.public_key(),
            nonce: self.challenge.clone(),
        })
    }

    pub(super) fn attest(&mut self, evidence: Evidence) {
        if let (Some(binding), Some(attested)) = (self.unattested_binding(), &mut self.attested) {
            attested.offer = Some(Offer { binding, evidence }.to_json(None));
        }
    }

    pub(super) fn signing_bytes(&self) -> Vec<u8> {
        self.transcript().holder_proof_body().into_bytes()
    }

    /// The whole message, in canonical form.
    pub(super) fn finish(&self, signature: &[u8; 64]) -> Result<String, NotSent> {
        let signature = hex::encode(signature);
        let holder_proof = json::object(&[
            ("challenge", Field::Text(&self.challenge)),
            ("signature", Field::Text(&signature)),
        ]);
        let attested = self.attested.as_ref();
        let possession = attested
            .map(|a| self.possession(&a.key, &signature))
            .transpose()?;
        let task = &self.task;

        let text = task.message(&[
            (
                message::CHAIN,
                Some(Field::Json(&self.identity.chain().to_json())),
            ),
            (message::CAPABILITY, Some(Field::Text(&task.capability))),
            (message::RECORD_ID, Some(Field::Text(&task.record_id))),
            (
                message::PARENT_RECORD_HASH,
                Some(Field::text_or_null(task.parent_record_hash.as_deref())),
            ),
            (message::HOLDER_PROOF, Some(Field::Json(&holder_proof))),
            (
                message::SEALED_PAYLOAD,
                self.sealed.as_ref().map(|s| Field::Text(&s.base64url)),
            ),
            (
                message::CALLER_OFFER,
                attested.and_then(|a| a.offer.as_deref()).map(Field::Json),
            ),
            (
                message::CALLER_POSSESSION,
                possession.as_deref().map(Field::Json),
            ),
        ]);
        NotSent::check_request_size(text.len())?;
        Ok(text)
    }

    fn possession(&self, key: &ChannelKey, signature: &str) -> Result<String, NotSent> {
        let shared = key.agree(&self.peer.key)?;
        let mac = self
            .transcript()
            .possession_mac(&key.public_key(), &shared, signature);
        Ok(json::object(&[
            ("version", Field::Text(POSSESSION_VERSION)),
            ("mac", Field::Hex(&mac.tag())),
        ]))
    }

    fn transcript(&self) -> Transcript<'_> {
        Transcript {
            callee_key: self.peer.key,
            caller_key: self
                .attested
                .as_ref()
                .map(|attested| attested.public_hex.as_str()),
            challenge: &self.challenge,
            leaf: self.identity.chain().leaf(),
            capability: &self.task.capability,
            record_id: &self.task.record_id,
            payload_sha256: self.sealed.as_ref().map(|sealed| &sealed.sha256),
            parent_record_hash: self.task.parent_record_hash.as_deref(),
        }
    }
}
