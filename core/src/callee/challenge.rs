//! Challenges: `EPOCH.EXPIRES.RANDOM.MAC`. Issuing one stores nothing.

use super::denial::{self, Denial};
use crate::crypto::{self, Mac, Secret};
use crate::encoding;
use crate::failure::InvalidInput;
use crate::keys::{ChannelKey, ChannelPublicKey};

pub(super) const DOMAIN: &str = "ca2a-response/challenge/v1";

/// What a challenge of ours says. Only the store can tell whether it still holds.
pub(super) struct Challenge {
    /// The store's epoch when it was issued.
    pub(super) epoch: String,
    /// The first Unix second, on the store's clock, at which it no longer holds.
    pub(super) expires: u64,
}

impl Challenge {
    pub(super) fn issue(
        &self,
        secret: &Secret,
        key: &ChannelPublicKey,
    ) -> Result<String, InvalidInput> {
        let claims = format!(
            "{}.{}.{}",
            self.epoch,
            self.expires,
            crypto::random_token()?
        );
        Ok(format!(
            "{claims}.{}",
            hex::encode(mac(secret, key, &claims).tag())
        ))
    }

    /// Verifies `text`, and finds which of `keys` was offered with it.
    pub(super) fn find_key<'k>(
        text: &str,
        secret: &Secret,
        keys: &'k [ChannelKey],
    ) -> Result<(Self, &'k ChannelKey), Denial> {
        let why = "the challenge is not one that this agent issued; it may have restarted since";
        keys.iter()
            .find_map(|key| Some((Self::verify(text, secret, &key.public_key())?, key)))
            .ok_or_else(|| denial::HOLDER_PROOF_INVALID.because(why))
    }

    /// `None` unless `text` was issued with this secret, in an offer of this key.
    pub(super) fn verify(text: &str, secret: &Secret, key: &ChannelPublicKey) -> Option<Self> {
        let (claims, tag) = text.rsplit_once('.')?;
        if !mac(secret, key, claims).matches(&encoding::from_lowercase_hex(tag)?) {
            return None;
        }
        let mut claims = claims.split('.');
        Some(Self {
            epoch: claims.next()?.to_owned(),
            expires: claims.next()?.parse().ok()?,
        })
    }
}

fn mac(secret: &Secret, key: &ChannelPublicKey, claims: &str) -> Mac {
    Mac::new(secret, DOMAIN, &[&key.0, claims.as_bytes()])
}
