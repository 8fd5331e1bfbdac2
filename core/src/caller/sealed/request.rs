//! The sealed profile's request: a head, its proof and the payload, encrypted to the peer.

use std::sync::Arc;

use zeroize::Zeroizing;

use super::repeats::{Attempt, Repeats};
use super::task::{Secrets, Task};
use crate::caller::draft::{Draft, Parties};
use crate::caller::reuse::ProofFingerprint;
use crate::caller::task::checked_record_id;
use crate::crypto;
use crate::failure::{NotSent, Reason};
use crate::keys::ChannelPublicKey;
use crate::offer::Offer;
use crate::outcome::{Authentication, CallError};
use crate::peer::Assurance;
use crate::sealed::InnerRequest;
use crate::sealed::chunks::{ChunkWriter, sealed_size};
use crate::sealed::cipher::{ReplySecret, RequestSealer};
use crate::sealed::head::{self, Head};
use crate::sealed::records::Kind;

/// A task that passed the checks which need no peer.
pub(super) struct CheckedTask {
    capability: String,
    payload: Option<Zeroizing<Vec<u8>>>,
    payload_sha256: Option<[u8; 32]>,
    record_id: String,
    parent_record_hash: Option<String>,
    attest_caller: bool,
    http: Option<InnerRequest>,
    fixed_secrets: Option<Secrets>,
}

impl CheckedTask {
    pub(super) fn new(task: Task) -> Result<Self, NotSent> {
        let payload = task.payload.map(Zeroizing::new);
        let http = task.http.map(InnerRequest::for_sending).transpose();
        Ok(Self {
            payload_sha256: payload.as_ref().map(|payload| crypto::sha256(payload)),
            payload,
            record_id: checked_record_id(&task.capability, task.record_id)?,
            capability: task.capability,
            parent_record_hash: task.parent_record_hash,
            attest_caller: task.attest_caller,
            http: http.map_err(|flaw| {
                NotSent::new(Reason::InvalidInput, format!("the HTTP request {flaw}"))
            })?,
            fixed_secrets: task.fixed_secrets,
        })
    }

    pub(super) fn attempt(&mut self, repeats: &Arc<Repeats>) -> Result<Option<Attempt>, CallError> {
        match &mut self.http {
            Some(http) => Attempt::start(repeats, &self.capability, http, self.payload_sha256),
            None => Ok(None),
        }
    }
}

pub(super) struct SealedDraft {
    task: CheckedTask,
    sealer: RequestSealer,
    session: [u8; 32],
    /// As JSON, once the host has given its evidence.
    caller_offer: Option<String>,
}

/// A request that is ready to leave, and what reading its reply takes.
pub(super) struct SealedRequest {
    pub(super) body: Vec<u8>,
    pub(super) expectation: Expectation,
}

pub(super) struct Expectation {
    pub(super) secret: ReplySecret,
    pub(super) authentication: Authentication,
    pub(super) is_http: bool,
}

impl Draft for SealedDraft {
    type Task = CheckedTask;

    fn proof_fingerprint(_: &CheckedTask) -> Option<ProofFingerprint> {
        None
    }

    fn new(task: CheckedTask, parties: &Parties) -> Result<Self, NotSent> {
        let limit = parties.peer.max_sealed_payload_bytes.ok_or_else(|| {
            let sentence = "the peer's handshake does not offer sealed calls";
            NotSent::new(Reason::ProfileNotOffered, sentence)
        })?;
        if let Some(bytes) = task.payload.as_ref().map(|payload| payload.len() as u64)
            && bytes > limit
        {
            // Nothing vouches for the peer's figure, so it is not repeated.
            let sentence =
                format!("the payload has {bytes} bytes, more than the peer offers to take");
            return Err(NotSent::new(Reason::TooLarge, sentence));
        }
        let secrets = match task.fixed_secrets.clone() {
            Some(secrets) => secrets,
            None => Secrets {
                key_seed: crypto::random()?,
                session: *crypto::random()?,
            },
        };
        Ok(Self {
            sealer: RequestSealer::new(&parties.peer.key, &secrets.key_seed)?,
            session: secrets.session,
            caller_offer: None,
            task,
        })
    }

    fn key_to_attest(&self) -> Option<ChannelPublicKey> {
        self.task.attest_caller.then_some(self.sealer.preamble.enc)
    }

    fn attach_offer(&mut self, offer: &Offer) {
        self.caller_offer = Some(offer.to_json(&[]));
    }

    fn signing_bytes(&self, parties: &Parties) -> Vec<u8> {
        head::proof_message(&self.request_sha256(parties, &self.head(parties)))
    }
}

impl SealedDraft {
    pub(super) fn seal(
        mut self,
        parties: &Parties,
        proof: &[u8; 64],
    ) -> Result<SealedRequest, NotSent> {
        let head = self.head(parties);
        let mut authentication = parties
            .peer
            .authentication(self.request_sha256(parties, &head));
        if self.task.fixed_secrets.is_some() {
            // Whoever knows them can forge the reply.
            (authentication.assurance, authentication.measurement) = (Assurance::None, None);
        }
        let expectation = Expectation {
            secret: self.sealer.reply_secret(),
            authentication,
            is_http: self.task.http.is_some(),
        };

        let payload = self
            .task
            .payload
            .as_ref()
            .map(|bytes| (Kind::Data, &bytes[..]));
        let records = [(Kind::Head, head.as_bytes()), (Kind::Proof, &proof[..])];
        let mut parts = Vec::new();
        for (kind, content) in records.into_iter().chain(payload) {
            parts.push((
                kind.header(content).ok_or_else(|| too_large(kind))?,
                content,
            ));
        }
        let plaintext_bytes = parts
            .iter()
            .map(|(header, content)| header.len() + content.len());

        let mut body = self.sealer.preamble.to_bytes();
        body.reserve_exact(sealed_size(plaintext_bytes.sum()));
        let mut writer = ChunkWriter::new(self.sealer);
        for (header, content) in parts {
            writer.write(&header, &mut body);
            writer.write(content, &mut body);
        }
        writer.finish(&mut body);
        // `Zeroizing` wipes a vector's spare room in bulk, but its contents byte by byte.
        if let Some(payload) = &mut self.task.payload {
            payload.clear();
        }
        Ok(SealedRequest { body, expectation })
    }

    fn head(&self, parties: &Parties) -> String {
        let head = Head {
            challenge: &parties.challenge,
            session: &self.session,
            chain: parties.identity.chain_json(),
            capability: &self.task.capability,
            record_id: &self.task.record_id,
            parent_record_hash: self.task.parent_record_hash.as_deref(),
            payload_sha256: self.task.payload_sha256.as_ref(),
            caller_offer: self.caller_offer.as_deref(),
            http: self.task.http.as_ref(),
        };
        head.to_json()
    }

    fn request_sha256(&self, parties: &Parties, head: &str) -> [u8; 32] {
        head::request_sha256(&parties.peer.key, self.sealer.preamble, head.as_bytes())
    }
}

fn too_large(kind: Kind) -> NotSent {
    let sentence = match kind {
        Kind::Data => "the payload has 4 GiB or more",
        _ => "the chain, the evidence and the task's other fields take more than 256 KiB",
    };
    NotSent::new(Reason::TooLarge, sentence)
}
