//! The sealed profile's request: a head, its proof and the payload, encrypted to the peer.

use super::task::{Limits, SealedTask, Secrets};
use crate::caller::HttpRequest;
use crate::caller::codec::{Awaited, Codec, Dispatch, Draft, Parties};
use crate::caller::reuse::ProofFingerprint;
use crate::clock::Deadline;
use crate::failure::{NotSent, Reason};
use crate::keys::ChannelPublicKey;
use crate::message::SEALED_PATH;
use crate::offer::Offer;
use crate::outcome::Authentication;
use crate::peer::Assurance;
use crate::sealed::CONTENT_TYPE;
use crate::sealed::chunks::{ChunkWriter, sealed_size};
use crate::sealed::cipher::{ReplySecret, RequestSealer};
use crate::sealed::head::{self, Head};
use crate::sealed::records::Kind;

struct SealedDraft {
    task: SealedTask,
    sealer: RequestSealer,
    session: [u8; 32],
    /// As JSON, once the host has given its evidence.
    caller_offer: Option<String>,
}

/// What reading the reply takes.
pub(in crate::caller) struct Expectation {
    pub(super) secret: ReplySecret,
    pub(super) authentication: Authentication,
    pub(super) is_http: bool,
    pub(super) limits: Limits,
}

impl Codec for SealedTask {
    fn proof_fingerprint(&self) -> Option<ProofFingerprint> {
        None
    }

    fn draft(self: Box<Self>, parties: &Parties) -> Result<Box<dyn Draft>, NotSent> {
        let task = *self;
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
        let fresh = Secrets::fresh()?;
        let secrets = task.fixed_secrets.as_ref().unwrap_or(&fresh);
        Ok(Box::new(SealedDraft {
            sealer: RequestSealer::new(&parties.peer.key, &secrets.key_seed)?,
            session: secrets.session,
            caller_offer: None,
            task,
        }))
    }
}

impl Draft for SealedDraft {
    fn key_to_attest(&self) -> Option<ChannelPublicKey> {
        self.task.attest_caller.then_some(self.sealer.preamble.enc)
    }

    fn attach_offer(&mut self, offer: &Offer) {
        self.caller_offer = Some(offer.to_json(&[]));
    }

    fn signing_bytes(&self, parties: &Parties) -> Vec<u8> {
        head::proof_message(&self.request_sha256(parties, &self.head(parties)))
    }

    fn finish(
        mut self: Box<Self>,
        parties: &Parties,
        proof: &[u8; 64],
        _: &Deadline,
    ) -> Result<Dispatch, NotSent> {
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
            limits: self.task.limits,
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
        let request = HttpRequest {
            is_streamed: true,
            read_limit: self.task.limits.whole_reply_bytes(),
            ..self.task.agent.post(SEALED_PATH, CONTENT_TYPE, body)
        };
        Ok(Dispatch::Post(request, Awaited::Sealed(expectation.into())))
    }
}

impl SealedDraft {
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
