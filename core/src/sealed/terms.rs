//! Terms: what a callee offers for sealed calls, under a MAC that only its channel key can make.
//!
//! The MAC's key comes from that key and from a fresh one of the caller's. So terms that verify
//! were made by the appraised key, and were made just now.

use std::sync::Arc;
use std::time::Duration;

use super::prekey::PublicPrekey;
use crate::crypto::{self, Mac, Secret};
use crate::encoding;
use crate::json::{self, Value};
use crate::keys::{ChannelKey, ChannelPublicKey, VerifyingKey, WeakKey};

/// The member of a handshake's reply that holds the terms and their MAC.
pub(crate) const MEMBER: &str = "ca2a_response_sealed_v2";

/// A nonce that asks for terms is this, and then the caller's fresh key.
const NONCE_PREFIX: &str = "sealed2.";

/// What is wrong, as the end of a sentence that starts with the terms.
pub(crate) type Flaw = &'static str;

/// A callee writes them with a borrowed prekey.
pub(crate) struct Terms<Key = PublicPrekey> {
    pub(crate) challenge: String,
    /// How long the challenge and the prekey are served, from when the caller asked.
    pub(crate) valid_for: Duration,
    pub(crate) prekey: Key,
    pub(crate) max_payload_bytes: u64,
    pub(crate) signer: VerifyingKey,
    pub(crate) gives_receipts: bool,
    /// Hardware evidence for the signer, as canonical JSON that has not been read.
    pub(crate) signer_offer: Option<Arc<str>>,
}

/// The key that authenticates one set of terms.
pub(crate) struct TermsKey(Secret);

pub(crate) fn nonce(fresh: &ChannelPublicKey) -> String {
    format!("{NONCE_PREFIX}{fresh}")
}

impl TermsKey {
    pub(crate) fn of_caller(
        fresh: &ChannelKey,
        callee: &ChannelPublicKey,
    ) -> Result<Self, WeakKey> {
        let shared = fresh.agree(callee)?;
        Ok(Self::derive(shared.as_bytes(), &fresh.public, callee))
    }

    fn derive(shared: &[u8], fresh: &ChannelPublicKey, callee: &ChannelPublicKey) -> Self {
        let salt = [fresh.0, callee.0].concat();
        Self(crypto::derive_key(Some(&salt), &[shared], label!("terms")))
    }

    fn mac(&self, canonical_terms: &str) -> Mac {
        Mac::of(&self.0, canonical_terms.as_bytes())
    }
}

json::members! {
    struct TermsMembers {
        challenge, valid_for, prekey, key_id, max_payload_bytes, signer, receipts, signer_offer,
    }
}

impl Terms {
    /// Reads the object with `terms` and `mac`. Nothing in the terms is read before the MAC holds.
    pub(crate) fn verify(offered: Value<'_>, key: &TermsKey) -> Result<Self, Flaw> {
        let tag = offered.member("mac").and_then(Value::lowercase_hex);
        let (terms, tag) = (offered.member("terms").zip(tag)).ok_or("are malformed")?;
        if !key.mac(terms.text()).matches(&tag) {
            return Err("were altered, or were not made by its key for this call");
        }
        Self::read(terms).ok_or("lack a member, or have a bad one")
    }

    /// Other members are ignored, since later features are announced here.
    fn read(terms: Value<'_>) -> Option<Self> {
        let terms = TermsMembers::of(terms)?;
        let object = |value: Value<'_>| value.is_object().then(|| value.text().into());
        let key_id = terms.key_id?.unsigned()?.try_into().ok()?;
        let prekey = encoding::from_base64url(terms.prekey?.escaped()?)?;
        Some(Self {
            challenge: terms.challenge?.non_empty_string()?,
            valid_for: Duration::from_secs(terms.valid_for?.unsigned()?),
            prekey: PublicPrekey::read(key_id, prekey)?,
            max_payload_bytes: terms.max_payload_bytes?.unsigned()?,
            signer: VerifyingKey(terms.signer?.lowercase_hex()?),
            gives_receipts: terms.receipts?.boolean()?,
            signer_offer: terms.signer_offer?.nullable(object)?,
        })
    }
}

#[cfg(feature = "callee")]
pub(crate) use callee_end::fresh_key_in;

#[cfg(feature = "callee")]
mod callee_end {
    use super::*;
    use crate::json::Field;

    /// The caller's fresh key, if this nonce asks for terms.
    pub(crate) fn fresh_key_in(nonce: &str) -> Option<ChannelPublicKey> {
        encoding::from_lowercase_hex(nonce.strip_prefix(NONCE_PREFIX)?).map(ChannelPublicKey)
    }

    impl TermsKey {
        pub(crate) fn of_callee(
            callee: &ChannelKey,
            fresh: &ChannelPublicKey,
        ) -> Result<Self, WeakKey> {
            let shared = callee.agree(fresh)?;
            Ok(Self::derive(shared.as_bytes(), fresh, &callee.public))
        }
    }

    impl Terms<&PublicPrekey> {
        /// The object with `terms` and `mac`.
        pub(crate) fn to_json(&self, key: &TermsKey) -> String {
            let prekey = encoding::to_base64url(&self.prekey.bytes);
            let terms = json::object(&[
                ("challenge", Field::Text(&self.challenge)),
                ("valid_for", Field::Integer(self.valid_for.as_secs())),
                ("prekey", Field::Text(&prekey)),
                ("key_id", Field::Integer(self.prekey.id.into())),
                ("max_payload_bytes", Field::Integer(self.max_payload_bytes)),
                ("signer", Field::Hex(&self.signer.0)),
                ("receipts", Field::Json(&self.gives_receipts.to_string())),
                (
                    "signer_offer",
                    Field::json_or_null(self.signer_offer.as_deref()),
                ),
            ]);
            let mac = key.mac(&terms).tag();
            json::object(&[("terms", Field::Json(&terms)), ("mac", Field::Hex(&mac))])
        }
    }
}
