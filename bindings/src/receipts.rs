//! Reading and verifying receipts.

use std::sync::Arc;

use ca2a_response::bridge::audit::{self, HostVerification};
use ca2a_response::bridge::shapes::{
    ContentName, FactsFields, LinkFields, OfferFields, ParentFields, ReceiptCheckFields,
    ReceiptFields,
};
use ca2a_response::{SystemClock, bridge};

use crate::error::Result;
use crate::peer::FfiTrust;
use crate::revocation::FfiSnapshot;

#[uniffi::export]
fn ffi_read_receipt(file: &[u8], without_salts: Vec<ContentName>) -> Result<ReceiptFields> {
    Ok(bridge::read_receipt(file, without_salts)?)
}

#[uniffi::export]
fn ffi_lineage(links: Vec<LinkFields>) -> Vec<ParentFields> {
    audit::lineage(links)
}

#[derive(uniffi::Object)]
pub struct FfiVerification(HostVerification);

#[uniffi::export]
impl FfiVerification {
    #[uniffi::constructor]
    fn new(
        file: &[u8],
        trust: &FfiTrust,
        options: ReceiptCheckFields,
        revocations: Option<Arc<FfiSnapshot>>,
    ) -> Result<Self> {
        let (snapshot, clock) = (
            revocations.as_ref().map(|held| &held.0),
            SystemClock::shared(),
        );
        HostVerification::start(file, trust.0.clone(), options, snapshot, &*clock).map(Self)
    }

    fn offer_to_appraise(&self) -> Option<OfferFields> {
        self.0.offer_to_appraise()
    }

    fn approve_signer(&self, measurement: String) {
        self.0.approve_signer(measurement);
    }

    fn add_content(&self, content: ContentName, piece: &[u8]) {
        self.0.add_content(content, piece);
    }

    fn finish(&self) -> Result<FactsFields> {
        self.0.finish()
    }
}
