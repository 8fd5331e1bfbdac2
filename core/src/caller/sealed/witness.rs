//! Checking the receipt in a live reply against what the caller itself has seen.

use crate::credential::Chain;
use crate::failure::{Reason, UnauthenticatedReply};
use crate::json::Value;
use crate::outcome::Stage;
use crate::receipt::claims::{Jws, Transcript};
use crate::receipt::{Content, Receipt};
use crate::response::{ACCEPTED_STATUS, Judgement};
use crate::sealed::head::Commitments;

/// The caller's half of a receipt, and its notes on the reply.
pub(super) struct Witness {
    /// It has no JWS and no salts yet.
    pub(super) receipt: Receipt,
    pub(super) asked: Commitments,
    pub(super) chain: Chain,
    pub(super) transcript: Transcript,
}

/// The receipt of a verdict whose `receipt` is `given`, as JSON. Only a task that asked for one,
/// and whose handler started, has one.
pub(super) fn receipt_of(
    judgement: &Judgement,
    given: Option<&str>,
    witness: Option<Witness>,
) -> Result<Option<Receipt>, UnauthenticatedReply> {
    let refuse = |cause| UnauthenticatedReply::new(Reason::BadReceipt, cause);
    let (status, body, has_started) = match judgement {
        Ok(accepted) => (ACCEPTED_STATUS, accepted.body(), true),
        Err(denied) => (
            denied.status,
            &*denied.body,
            denied.stage == Some(Stage::Handler),
        ),
    };
    match (witness.filter(|_| has_started), given) {
        (None, None) => Ok(None),
        (None, Some(_)) => Err(refuse("the reply has a receipt where none belongs")),
        (Some(_), None) => Err(refuse("the reply lacks the receipt that was asked for")),
        (Some(witness), Some(given)) => (witness.complete(given, status, body).map(Some))
            .ok_or_else(|| refuse("the reply's receipt is not the signer's, for this very reply")),
    }
}

impl Witness {
    pub(super) fn add_response(&mut self, status: u16, record: &[u8]) {
        self.transcript.add_response(status, record);
        (self.receipt.records).push((Content::Response, record.into()));
    }

    fn complete(mut self, given: &str, status: u16, body: &str) -> Option<Receipt> {
        self.receipt.jws = Value::of_canonical(given).owned_string()?;
        let jws = Jws::read(&self.receipt.jws)?;
        let started = jws.claims.issued_at;
        let seen = self.transcript.claims(started, status, body);
        let has_held = self.chain.not_before().is_none_or(|first| first <= started)
            && self.chain.not_after().is_none_or(|last| started <= last);
        if jws.claims != seen || !has_held || !jws.is_by(seen.signer, &seen.request_sha256) {
            return None;
        }
        let is_there = |content| match content {
            Content::Payload => self.asked.payload.is_some(),
            Content::Request => self.asked.request.is_some(),
            Content::Response => seen.response.is_some(),
            Content::Output | Content::Body => true,
        };
        let salt = |content| is_there(content).then(|| self.transcript.salts.of(content).clone());
        self.receipt.salts = Content::EVERY.map(salt).into();
        // An agent could pad its evidence, so that no auditor can read the file.
        Receipt::from_json(self.receipt.to_json().as_bytes()).ok()?;
        Some(self.receipt)
    }
}
