//! Challenges: `EPOCH.EXPIRES.RANDOM.MAC`. Issuing one stores nothing.

use crate::crypto::{self, Mac, Secret};
use crate::encoding;
use crate::failure::NotSent;
use crate::keys::ChannelPublicKey;

pub(super) const DOMAIN: &str = "ca2a-response/challenge/v1";

/// What a challenge of ours says. Only the store can tell whether it still holds.
pub(super) struct Challenge {
    /// The store's epoch when it was issued.
    pub(super) epoch: String,
    /// The first Unix second, on the store's clock, at which it no longer holds.
    pub(super) expires: u64,
}

impl Challenge {
    pub(super) fn issue(&self, secret: &Secret, key: &ChannelPublicKey) -> Result<String, NotSent> {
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
