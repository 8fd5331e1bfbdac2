//! A base message's `sealed_payload`: `0x01 ‖ ephemeral key ‖ nonce ‖ ciphertext ‖ tag`.
//!
//! Nothing in that format names the sender, so any delegate could submit it as its own. But the
//! sender chooses the nonce, and ours is `marker ‖ tag of the sender's subject`, both keyed. To the
//! reference it is as good as a random one, since each payload has a key of its own.

use chacha20poly1305::aead::Aead as _;
use chacha20poly1305::{ChaCha20Poly1305, KeyInit as _};
use x25519_dalek::SharedSecret;

use crate::crypto::{self, Mac, Secret};
use crate::failure::{NotSent, Reason};
use crate::keys::{ChannelKey, ChannelPublicKey, VerifyingKey};

const VERSION: u8 = 1;
const NONCE_BYTES: usize = 12;
const MARKER_BYTES: usize = 6;

pub(crate) fn encrypt(
    payload: &[u8],
    peer: &ChannelPublicKey,
    subject: VerifyingKey,
) -> Result<Vec<u8>, NotSent> {
    let ephemeral = ChannelKey::generate()?;
    let sender = ephemeral.public_key();
    let keys = Keys::new(&sender, peer, &ephemeral.agree(peer)?);
    let nonce = keys.nonce_for(subject);
    let ciphertext = (keys.cipher.encrypt(&nonce.into(), payload))
        .map_err(|_| NotSent::new(Reason::TooLarge, "the payload is too large to seal"))?;
    Ok([&[VERSION][..], &sender.0, &nonce, &ciphertext].concat())
}

/// `subject` is who submits it. An error says why the payload is refused.
#[cfg(feature = "callee")]
pub(crate) fn decrypt(
    sealed: &[u8],
    key: &ChannelKey,
    subject: VerifyingKey,
) -> Result<Vec<u8>, &'static str> {
    const NOT_OURS: &str = "the payload was not sealed to this agent";
    let (sender, rest) = (sealed.strip_prefix(&[VERSION]))
        .and_then(<[u8]>::split_first_chunk)
        .ok_or(NOT_OURS)?;
    let (nonce, ciphertext) = rest.split_first_chunk::<NONCE_BYTES>().ok_or(NOT_OURS)?;
    let sender = ChannelPublicKey(*sender);
    let shared = key.agree(&sender).map_err(|_| NOT_OURS)?;
    let keys = Keys::new(&sender, &key.public_key(), &shared);
    let payload = (keys.cipher.decrypt(nonce.into(), ciphertext)).map_err(|_| NOT_OURS)?;

    // The cipher has authenticated the nonce, so a thief cannot have changed or removed its marker.
    let expected = keys.nonce_for(subject);
    if nonce[..MARKER_BYTES] == expected[..MARKER_BYTES] && *nonce != expected {
        drop(zeroize::Zeroizing::new(payload));
        return Err("the payload was sealed by another subject");
    }
    Ok(payload)
}

struct Keys {
    cipher: ChaCha20Poly1305,
    binding: Secret,
}

impl Keys {
    fn new(sender: &ChannelPublicKey, recipient: &ChannelPublicKey, shared: &SharedSecret) -> Self {
        let material: [&[u8]; 3] = [&sender.0, &recipient.0, shared.as_bytes()];
        let key = crypto::derive_key(None, &material, "ca2a/sealed-channel/v1");
        Self {
            cipher: ChaCha20Poly1305::new((&*key).into()),
            binding: crypto::derive_key(None, &material, "ca2a-response/payload-binding/v1"),
        }
    }

    fn nonce_for(&self, subject: VerifyingKey) -> [u8; NONCE_BYTES] {
        let marker = Mac::new(&self.binding, "marker", &[]).tag();
        let tag = Mac::new(&self.binding, "subject", &[&subject.0]).tag();
        let mut nonce = [0; NONCE_BYTES];
        nonce[..MARKER_BYTES].copy_from_slice(&marker[..MARKER_BYTES]);
        nonce[MARKER_BYTES..].copy_from_slice(&tag[..NONCE_BYTES - MARKER_BYTES]);
        nonce
    }
}
