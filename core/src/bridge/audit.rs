//! Verifying receipts, in terms of shapes.

#![expect(clippy::result_large_err, reason = "UniFFI cannot lower a boxed error")]

use std::sync::Mutex;

use super::outcome::BridgeError;
use crate::audit::{self, FactsFields, LinkFields, ParentFields, ReceiptCheck, Verification};
use crate::clock::{Clock, check_unix_seconds};
use crate::failure::{InvalidInput, Reason};
use crate::offer::OfferFields;
use crate::process::lock;
use crate::receipt::content::ContentName;
use crate::revocation::Snapshot;
use crate::shape::Cross;
use crate::trust::Trust;

// An absent option keeps the core's default.
shape! { [input] struct ReceiptCheckFields {
    trusted_issuers: Vec<String>,
    // The Unix second at which hardware evidence is judged.
    at: Option<u64>,
    max_depth: Option<u64>,
}}

/// A host asks for the offer, perhaps approves it, adds any content, and then finishes.
pub struct HostVerification(Mutex<Option<Verification>>);

impl HostVerification {
    pub fn start(
        file: &[u8],
        trust: Trust,
        given: ReceiptCheckFields,
        revocations: Option<&Snapshot>,
        clock: &dyn Clock,
    ) -> Result<Self, BridgeError> {
        let issuers = given.trusted_issuers.iter().map(|key| key.parse());
        let now = check_unix_seconds("at", super::revocation::or_now(given.at, clock)?)?;
        let mut check = ReceiptCheck::new(trust, issuers.collect::<Result<_, _>>()?, now)?;
        check.max_depth = given.max_depth.unwrap_or(check.max_depth);
        check.revocations = revocations.cloned();
        Ok(Self(Mutex::new(Some(check.start(file)?))))
    }

    pub fn offer_to_appraise(&self) -> Option<OfferFields> {
        lock(&self.0).as_ref()?.offer_to_appraise().cloned().cross()
    }

    pub fn approve_signer(&self, measurement: String) {
        if let Some(verification) = &mut *lock(&self.0) {
            verification.approve_signer(measurement);
        }
    }

    pub fn add_content(&self, content: ContentName, piece: &[u8]) {
        if let Some(verification) = &mut *lock(&self.0) {
            verification.add_content(content.cross(), piece);
        }
    }

    pub fn finish(&self) -> Result<FactsFields, BridgeError> {
        let spent = || InvalidInput::new(Reason::AlreadyUsed, "the verification has ended");
        Ok(lock(&self.0).take().ok_or_else(spent)?.finish()?.cross())
    }
}

pub fn lineage(links: Vec<LinkFields>) -> Vec<ParentFields> {
    let links: Vec<_> = links.into_iter().map(Cross::cross).collect();
    audit::lineage(&links)
        .into_iter()
        .map(Cross::cross)
        .collect()
}
