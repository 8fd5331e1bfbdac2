//! Making terms for one caller, in a handshake or a renewal.

use std::sync::Arc;
use std::time::Duration;

use super::challenge::Challenge;
use super::denial::{self, Denial};
use super::prekeys::HeldPrekey;
use super::step::Next;
use super::{Answer, Settings, Step, store};
use crate::keys::{ChannelKey, ChannelPublicKey};
use crate::response::Reply;
use crate::sealed::terms::{Terms, TermsKey};

/// Terms that are waiting for the store's epoch and its current period.
pub(super) struct PendingTerms {
    key: ChannelKey,
    mac_key: TermsKey,
    valid_for: u64,
}

/// Terms that lack only their `signer_offer` and their MAC.
pub(super) struct IssuedTerms {
    pub(super) challenge: String,
    pending: PendingTerms,
    held: Arc<HeldPrekey>,
}

impl PendingTerms {
    /// `None` if the caller's `fresh` key is a low-order point.
    pub(super) fn new(key: ChannelKey, fresh: &ChannelPublicKey, valid_for: u64) -> Option<Self> {
        Some(Self {
            mac_key: TermsKey::of_callee(&key, fresh).ok()?,
            key,
            valid_for,
        })
    }

    pub(super) fn store_step(settings: &Settings) -> Result<Step, Denial> {
        let command = store::terms_command(settings.options.challenge_seconds());
        command
            .map(Step::store)
            .map_err(|error| denial::internal_error(&error))
    }

    pub(super) fn issue(self, answer: Answer, settings: &Settings) -> Result<IssuedTerms, Denial> {
        let (epoch, period) =
            store::read_terms(answer.into_store_reply()).ok_or_else(store::unavailable)?;
        let held = (settings.shared.prekeys.hold(&period, &self.key, settings))
            .ok_or_else(denial::clock_failed)?;
        // The store's second may be nearly over, and the caller is promised all of `valid_for`.
        let expires = period.now.saturating_add(self.valid_for + 1);
        let challenge = Challenge { epoch, expires }
            .issue(&settings.shared.challenge_secret, &self.key.public)
            .map_err(|error| denial::internal_error(&error))?;
        Ok(IssuedTerms {
            challenge,
            pending: self,
            held,
        })
    }
}

impl IssuedTerms {
    pub(super) fn key(&self) -> &ChannelKey {
        &self.pending.key
    }

    /// The object with `terms` and `mac`.
    pub(super) fn to_json(&self, signer_offer: Option<Arc<str>>, settings: &Settings) -> String {
        let options = &settings.options.sealed;
        let terms = Terms {
            challenge: self.challenge.clone(),
            valid_for: Duration::from_secs(self.pending.valid_for),
            prekey: &self.held.prekey.public,
            max_payload_bytes: options.max_payload_bytes,
            signer: self.held.signer,
            gives_receipts: options.receipts,
            signer_offer,
        };
        terms.to_json(&self.pending.mac_key)
    }
}

/// New terms for a key that the caller has appraised. No attester is asked.
pub(super) struct Renewal(PendingTerms);

impl Renewal {
    pub(super) fn start(
        callee: ChannelPublicKey,
        fresh: ChannelPublicKey,
        settings: &Settings,
    ) -> Next<Self> {
        let longest = settings.options.challenge_seconds();
        let Some((key, valid_for)) = settings.shared.keyring.renewable(callee, longest) else {
            return Next::Refuse(denial::NOT_FOUND.because("this agent does not serve that key"));
        };
        let Some(terms) = PendingTerms::new(key, &fresh, valid_for) else {
            return Next::Refuse(denial::BAD_REQUEST.because("`key` is a low-order point"));
        };
        match PendingTerms::store_step(settings) {
            Ok(step) => Next::Ask(Self(terms), step),
            Err(denial) => Next::Refuse(denial),
        }
    }

    pub(super) fn advance(self, answer: Answer, settings: &Settings) -> Next<Self> {
        match self.0.issue(answer, settings) {
            Ok(terms) => Next::Respond(Reply {
                status: 200,
                bytes: terms.to_json(None, settings).into_bytes(),
            }),
            Err(denial) => Next::Refuse(denial),
        }
    }
}
