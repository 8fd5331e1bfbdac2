//! Hardware evidence for each serving key's signer. It holds no nonce of a caller's, so one serves
//! all receipts until the host's endorsements change.

use std::sync::{Arc, Mutex};

use super::Settings;
use crate::keys::{ChannelKey, ChannelPublicKey};
use crate::offer::{Binding, Evidence, Offer};
use crate::process::lock;

#[derive(Default)]
pub(super) struct SignerOffers(Mutex<Vec<Entry>>);

struct Entry {
    callee: ChannelPublicKey,
    evidence: Evidence,
    /// Absent if no hardware vouches for the signer.
    json: Option<Arc<str>>,
}

impl SignerOffers {
    /// What the attester must be asked for first, if anything. `latest` is its evidence from just
    /// now, which shows whether the endorsements have changed.
    pub(super) fn missing(
        &self,
        key: &ChannelKey,
        latest: Option<&Evidence>,
        settings: &Settings,
    ) -> Option<Binding> {
        let options = &settings.options;
        if !options.attest || !options.sealed.receipts {
            return None;
        }
        let is_current = |entry: &Entry| {
            entry.callee == key.public
                && latest.is_none_or(|latest| endorsements(latest) == endorsements(&entry.evidence))
        };
        let is_missing = !lock(&self.0).iter().any(is_current);
        is_missing.then(|| Binding::of_signer(key.signer_key(), key.public))
    }

    pub(super) fn insert(&self, key: &ChannelKey, evidence: Evidence, settings: &Settings) {
        let binding = Binding::of_signer(key.signer_key(), key.public);
        let offer = Offer { binding, evidence };
        let json = (!offer.evidence.is_software_only()).then(|| offer.to_json(&[]).into());
        let serving = Vec::from_iter(
            settings
                .shared
                .keyring
                .serving()
                .iter()
                .map(|key| key.public),
        );
        let mut entries = lock(&self.0);
        entries.retain(|entry| entry.callee != key.public && serving.contains(&entry.callee));
        entries.push(Entry {
            callee: key.public,
            evidence: offer.evidence,
            json,
        });
    }

    /// The offer for this key's signer, as JSON.
    pub(super) fn get(&self, key: &ChannelKey) -> Option<Arc<str>> {
        let entries = lock(&self.0);
        let entry = entries.iter().find(|entry| entry.callee == key.public)?;
        entry.json.clone()
    }
}

fn endorsements(evidence: &Evidence) -> impl PartialEq {
    (
        &evidence.platform,
        &evidence.attestation_key_pem,
        &evidence.attestation_key_chain_pem,
    )
}
