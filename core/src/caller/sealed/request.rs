//! The sealed profile's request: a head, its proof and the content, encrypted to the peer's prekey.

use zeroize::Zeroizing;

use super::task::{Limits, SealedTask};
use super::witness::Witness;
use crate::caller::HttpRequest;
use crate::caller::codec::{Awaited, Codec, Dispatch, Draft, Parties};
use crate::clock::Deadline;
use crate::credential::{Credential, UnsignedCredential};
use crate::crypto;
use crate::failure::{NotSent, Reason};
use crate::keys::ChannelPublicKey;
use crate::message::SEALED_PATH;
use crate::offer::Offer;
use crate::outcome::Authentication;
use crate::peer::Assurance;
use crate::receipt::claims::Transcript;
use crate::receipt::content::Salts;
use crate::receipt::{Content, Receipt};
use crate::sealed::chunks::ChunkWriter;
use crate::sealed::cipher::{ReplySecret, RequestSealer};
use crate::sealed::head::{self, Audience, Commitments, Head};
use crate::sealed::records::Kind;
use crate::sealed::terms::Terms;
use crate::sealed::{CONTENT_TYPE, InnerRequest};

struct SealedDraft {
    task: SealedTask,
    sealer: RequestSealer,
    audience: Audience,
    /// The content of the `http` record.
    http: Option<String>,
    /// Present if the task asks for a receipt.
    for_receipt: Option<(Commitments, Salts)>,
    /// As JSON, once the host has given its evidence.
    caller_offer: Option<String>,
}

/// What reading the reply takes.
pub(in crate::caller) struct Expectation {
    pub(super) secret: ReplySecret,
    pub(super) authentication: Authentication,
    pub(super) is_http: bool,
    pub(super) is_for_head: bool,
    pub(super) limits: Limits,
    /// Present if the task asked for a receipt.
    pub(super) witness: Option<Witness>,
}

impl Codec for SealedTask {
    fn wants_receipt(&self) -> bool {
        self.wants_receipt
    }

    fn unsigned_grant(&self, parties: &Parties) -> Result<Option<UnsignedCredential>, NotSent> {
        let Some(grant) = &self.grant else {
            return Ok(None);
        };
        let (chain, signer) = (parties.identity.chain(), terms_of(parties)?.signer);
        let grant = UnsignedCredential::grant(chain, signer, grant.scope.clone(), grant.not_after);
        Ok(Some(grant?))
    }

    fn draft(self: Box<Self>, parties: &Parties) -> Result<Box<dyn Draft>, NotSent> {
        let task = *self;
        let terms = terms_of(parties)?;
        let bytes = task.payload.as_ref().map_or(0, |payload| payload.len());
        if bytes as u64 > terms.max_payload_bytes {
            let limit = terms.max_payload_bytes;
            let sentence =
                format!("the payload has {bytes} bytes, more than the {limit} that the peer takes");
            return Err(NotSent::new(Reason::TooLarge, sentence));
        }
        let sealer = match &task.fixed_secrets {
            Some(fixed) => RequestSealer::new(&terms.prekey, &fixed.key_seed),
            None => RequestSealer::new(&terms.prekey, &crypto::random()?),
        };
        let http = task.http.as_ref().map(InnerRequest::to_json);
        let commit = || {
            let (payload, salts) = (task.payload.as_deref().map(Vec::as_slice), sealer.salts());
            let asked = Commitments::to(payload, http.as_deref().map(str::as_bytes), &salts);
            (asked, salts)
        };
        Ok(Box::new(SealedDraft {
            for_receipt: task.wants_receipt.then(commit),
            http,
            audience: Audience {
                callee: parties.agent.peer.key,
                signer: terms.signer,
                session: sealer.preamble.session(&terms.prekey),
            },
            sealer,
            caller_offer: None,
            task,
        }))
    }
}

impl Draft for SealedDraft {
    fn key_to_attest(&self) -> Option<ChannelPublicKey> {
        (self.task.attest_caller).then(|| self.audience.key_to_attest())
    }

    fn attach_offer(&mut self, offer: &Offer) {
        self.caller_offer = Some(offer.to_json(&[]));
    }

    fn signing_bytes(&self, parties: &Parties) -> Vec<u8> {
        head::proof_message(&crypto::sha256(self.head(parties).as_bytes()))
    }

    fn finish(
        mut self: Box<Self>,
        parties: &Parties,
        proof: &[u8; 64],
        _: &Deadline,
    ) -> Result<Dispatch, NotSent> {
        let head = self.head(parties);
        let mut authentication =
            (parties.agent.peer).authentication(crypto::sha256(head.as_bytes()));
        if self.task.fixed_secrets.is_some() {
            // Whoever knows them can forge the reply.
            (authentication.assurance, authentication.measurement) = (Assurance::None, None);
        }
        let expectation = Expectation {
            secret: self.sealer.reply_secret(),
            authentication,
            is_http: self.task.http.is_some(),
            is_for_head: self.task.http.as_ref().is_some_and(InnerRequest::is_head),
            limits: self.task.limits,
            witness: self.witness(parties, &head, proof),
        };

        let records = [
            (Kind::Head, Some(head.as_bytes())),
            (Kind::Proof, Some(&proof[..])),
            (Kind::Http, self.http.as_ref().map(String::as_bytes)),
        ];
        let mut start = Zeroizing::new(Vec::new());
        for (kind, content) in records {
            let Some(content) = content else { continue };
            start.extend(kind.header(content).ok_or_else(|| too_large(kind))?);
            start.extend(content);
        }
        if let Some(payload) = &self.task.payload {
            start.extend(
                Kind::Data
                    .header(payload)
                    .ok_or_else(|| too_large(Kind::Data))?,
            );
        }
        let (preamble, payload) = (self.sealer.preamble.to_bytes(), self.task.payload);
        let body = ChunkWriter::new(self.sealer).seal_message(
            preamble,
            &start,
            payload.unwrap_or_default(),
        );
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
        let grant = parties.grant.as_ref().map(Credential::to_json);
        let head = Head {
            audience: &self.audience,
            challenge: &parties.challenge,
            chain: parties.identity.chain_json(),
            capability: &self.task.capability,
            record_id: &self.task.record_id,
            parent_record_hash: parties.parent_record_hash(self.task.parent_record_hash.as_deref()),
            caller_offer: self.caller_offer.as_deref(),
            grant: grant.as_deref(),
            parent_request_sha256: (parties.identity.origin()).map(|origin| &origin.request_sha256),
            receipt: self.for_receipt.as_ref().map(|(asked, _)| *asked),
        };
        head.to_json()
    }

    fn witness(&mut self, parties: &Parties, head: &str, proof: &[u8; 64]) -> Option<Witness> {
        let (asked, salts) = self.for_receipt.take()?;
        let signer_offer = parties.agent.signer_offer.as_ref();
        let receipt = Receipt {
            head: head.into(),
            proof: *proof,
            jws: String::new(),
            signer_offer: signer_offer.map(|offer| offer.json.to_string()),
            salts: Default::default(),
            records: Vec::from_iter(
                self.http
                    .clone()
                    .map(|json| (Content::Request, json.into())),
            ),
        };
        let (signer, digest) = (self.audience.signer, receipt.request_sha256());
        Some(Witness {
            transcript: Transcript::new(salts, signer, digest),
            chain: parties.identity.chain().clone(),
            receipt,
            asked,
        })
    }
}

fn terms_of(parties: &Parties) -> Result<&Terms, NotSent> {
    let terms = parties.agent.terms.as_ref().map(|timed| &timed.terms);
    let sentence = "the peer's handshake does not offer version 2 of sealed calls";
    terms.ok_or_else(|| NotSent::new(Reason::ProfileNotOffered, sentence))
}

fn too_large(kind: Kind) -> NotSent {
    let sentence = match kind {
        Kind::Data => "the payload has 4 GiB or more",
        Kind::Http => "the HTTP request's target and headers take more than 256 KiB",
        _ => "the chain, the evidence and the task's other fields take more than 256 KiB",
    };
    NotSent::new(Reason::TooLarge, sentence)
}
