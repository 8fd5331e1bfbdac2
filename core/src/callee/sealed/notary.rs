//! Signing the receipt of a task that has started.

use super::opening::SignedHead;
use crate::callee::Settings;
use crate::callee::authenticated::Authenticated;
use crate::keys::SigningKey;
use crate::receipt::Receipt;
use crate::receipt::claims::Transcript;
use crate::receipt::content::Salts;
use crate::response::ReplyBody;

pub(super) struct Notary {
    pub(super) transcript: Transcript,
    signer: SigningKey,
    started: u64,
    /// The agent's own copy. It never has salts, and has no JWS yet.
    receipt: Receipt,
}

impl Notary {
    /// `started` is the Unix second of the last check of the request's chain.
    pub(super) fn new(
        signed: &SignedHead,
        salts: Salts,
        request: &Authenticated,
        started: u64,
        settings: &Settings,
    ) -> Self {
        let (signer, offer) = (
            request.key.signer(),
            settings.shared.signer_offers.get(&request.key),
        );
        Self {
            transcript: Transcript::new(salts, signer.public_key(), request.id),
            signer,
            started,
            receipt: Receipt {
                // The head has been read as JSON, so no byte is lost.
                head: String::from_utf8_lossy(&signed.head).into(),
                proof: signed.proof,
                jws: String::new(),
                signer_offer: offer.as_deref().map(Into::into),
                salts: Default::default(),
                records: Vec::new(),
            },
        }
    }

    pub(super) fn sign(&self, verdict: &ReplyBody<'_>) -> Receipt {
        let claims = (self.transcript).claims(self.started, verdict.status, &verdict.text);
        Receipt {
            jws: claims.sign(&self.signer),
            ..self.receipt.clone()
        }
    }
}
