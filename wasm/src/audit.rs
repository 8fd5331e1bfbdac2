//! Verifying receipts.

use ca2a_response::Trust;
use ca2a_response::bridge::audit::{self, HostVerification};
use ca2a_response::bridge::shapes::{ContentName, ReceiptCheckFields};
use wasm_bindgen::prelude::*;

use crate::clock::clock;
use crate::convert::{FromJs, ToJs};
use crate::failure::Fallible;
use crate::revocation::Snapshot;

#[wasm_bindgen]
pub struct Verification(HostVerification);

#[wasm_bindgen]
impl Verification {
    /// Frees `revocations`.
    #[wasm_bindgen(constructor)]
    pub fn new(
        file: &[u8],
        #[wasm_bindgen(unchecked_param_type = "Trust")] trust: &JsValue,
        #[wasm_bindgen(unchecked_param_type = "ReceiptCheckFields")] options: &JsValue,
        revocations: Option<Snapshot>,
    ) -> Fallible<Self> {
        let (trust, options) = (
            Trust::from_js(trust)?,
            ReceiptCheckFields::from_js(options)?,
        );
        let snapshot = revocations.as_ref().map(|held| &held.0);
        let started = HostVerification::start(file, trust, options, snapshot, &*clock());
        Ok(Self(started?))
    }

    #[wasm_bindgen(js_name = offerToAppraise, unchecked_return_type = "Option<OfferFields>")]
    pub fn offer_to_appraise(&self) -> Fallible {
        Ok(self.0.offer_to_appraise().to_js())
    }

    #[wasm_bindgen(js_name = approveSigner)]
    pub fn approve_signer(&self, measurement: String) {
        self.0.approve_signer(measurement);
    }

    #[wasm_bindgen(js_name = addContent)]
    pub fn add_content(
        &self,
        #[wasm_bindgen(unchecked_param_type = "ContentName")] content: &JsValue,
        piece: &[u8],
    ) -> Fallible<()> {
        self.0.add_content(ContentName::from_js(content)?, piece);
        Ok(())
    }

    #[wasm_bindgen(unchecked_return_type = "FactsFields")]
    pub fn finish(&self) -> Fallible {
        Ok(self.0.finish()?.to_js())
    }
}

#[wasm_bindgen(unchecked_return_type = "Vec<ParentFields>")]
pub fn lineage(
    #[wasm_bindgen(unchecked_param_type = "Vec<LinkFields>")] links: &JsValue,
) -> Fallible {
    Ok(audit::lineage(Vec::from_js(links)?).to_js())
}
