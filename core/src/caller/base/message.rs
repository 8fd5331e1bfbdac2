//! The base profile's request: an A2A message with the task in its `metadata`.

use super::{BaseTask, Destination, WholeReply};
use crate::caller::codec::{Awaited, Codec, Dispatch, Draft, Parties};
use crate::clock::Deadline;
use crate::failure::NotSent;
use crate::holder::{POSSESSION_VERSION, Transcript};
use crate::json::{self, Field};
use crate::keys::{ChannelKey, ChannelPublicKey};
use crate::offer::Offer;
use crate::response::{Occurrence, PendingResponse};
use crate::{crypto, encoding, message, payload};

const JSON: &str = "application/json";

struct MessageDraft {
    /// Its payload has moved to `encrypted`.
    task: BaseTask,
    encrypted: Option<EncryptedPayload>,
    attested: Option<AttestedKey>,
}

struct EncryptedPayload {
    base64url: String,
    sha256: [u8; 32],
}

struct AttestedKey {
    key: ChannelKey,
    public_hex: String,
    /// The offer as JSON, once the host has given its evidence.
    offer: Option<String>,
}

impl Codec for BaseTask {
    fn draft(self: Box<Self>, parties: &Parties) -> Result<Box<dyn Draft>, NotSent> {
        let mut task = *self;
        let subject = parties.identity.chain().leaf().subject;
        let encrypted = (task.payload.take())
            .map(|bytes| payload::encrypt(&bytes, &parties.agent.peer.key, subject));
        let encrypted = encrypted.transpose()?.map(|encrypted| EncryptedPayload {
            base64url: encoding::to_base64url(&encrypted),
            sha256: crypto::sha256(&encrypted),
        });
        let attested = task.attest_caller.then(ChannelKey::generate).transpose()?;
        let attested = attested.map(|key| AttestedKey {
            public_hex: key.public_key().to_string(),
            key,
            offer: None,
        });
        Ok(Box::new(MessageDraft {
            task,
            encrypted,
            attested,
        }))
    }
}

impl Draft for MessageDraft {
    fn key_to_attest(&self) -> Option<ChannelPublicKey> {
        Some(self.attested.as_ref()?.key.public_key())
    }

    fn attach_offer(&mut self, offer: &Offer) {
        if let Some(attested) = &mut self.attested {
            attested.offer = Some(offer.to_json(&[]));
        }
    }

    fn signing_bytes(&self, parties: &Parties) -> Vec<u8> {
        self.transcript(parties).holder_proof_body().into_bytes()
    }

    fn finish(
        self: Box<Self>,
        parties: &Parties,
        signature: &[u8; 64],
        deadline: &Deadline,
    ) -> Result<Dispatch, NotSent> {
        let text = self.to_json(parties, signature)?;
        let (request, reply) = match self.task.destination {
            Destination::Host => return Ok(Dispatch::Message(text)),
            Destination::Legacy(agent) => (
                agent.post(message::LEGACY_TASK_PATH, JSON, text.into()),
                WholeReply::Legacy,
            ),
            Destination::Authenticated(agent) => {
                let (peer, deadline) = (&parties.agent.peer, deadline.clone());
                let (envelope, pending) =
                    PendingResponse::wrap(peer, &text, &Occurrence::fresh()?, deadline)?;
                (
                    agent.post(message::TASK_PATH, JSON, envelope),
                    WholeReply::Authenticated(Box::new(pending)),
                )
            }
        };
        Ok(Dispatch::Post(request, Awaited::Whole(reply)))
    }
}

impl MessageDraft {
    /// The whole message, in canonical form.
    fn to_json(&self, parties: &Parties, signature: &[u8; 64]) -> Result<String, NotSent> {
        let signature = hex::encode(signature);
        let holder_proof = json::object(&[
            ("challenge", Field::Text(&parties.challenge)),
            ("signature", Field::Text(&signature)),
        ]);
        let attested = self.attested.as_ref();
        let possession = attested
            .map(|attested| self.prove_possession(&attested.key, parties, &signature))
            .transpose()?;
        let task = &self.task;
        let parent = parties.parent_record_hash(task.parent_record_hash.as_deref());

        let text = task.message_with_metadata(&[
            (
                message::CHAIN,
                Some(Field::Json(parties.identity.chain_json())),
            ),
            (message::CAPABILITY, Some(Field::Text(&task.capability))),
            (message::RECORD_ID, Some(Field::Text(&task.record_id))),
            (
                message::PARENT_RECORD_HASH,
                Some(Field::text_or_null(parent)),
            ),
            (message::HOLDER_PROOF, Some(Field::Json(&holder_proof))),
            (
                message::SEALED_PAYLOAD,
                self.encrypted.as_ref().map(|s| Field::Text(&s.base64url)),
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

    fn prove_possession(
        &self,
        key: &ChannelKey,
        parties: &Parties,
        signature: &str,
    ) -> Result<String, NotSent> {
        let shared = key.agree(&parties.agent.peer.key)?;
        let transcript = self.transcript(parties);
        let mac = transcript.possession_mac(&key.public_key(), &shared, signature);
        Ok(json::object(&[
            ("version", Field::Text(POSSESSION_VERSION)),
            ("mac", Field::Hex(&mac.tag())),
        ]))
    }

    fn transcript<'a>(&'a self, parties: &'a Parties) -> Transcript<'a> {
        Transcript {
            callee_key: parties.agent.peer.key,
            caller_key: (self.attested.as_ref()).map(|attested| attested.public_hex.as_str()),
            challenge: &parties.challenge,
            leaf: parties.identity.chain().leaf(),
            capability: &self.task.capability,
            record_id: &self.task.record_id,
            payload_sha256: self.encrypted.as_ref().map(|encrypted| &encrypted.sha256),
            parent_record_hash: parties.parent_record_hash(self.task.parent_record_hash.as_deref()),
        }
    }
}
