//! A base message's `sealed_payload`: `0x01 ‖ ephemeral key ‖ nonce ‖ ciphertext ‖ tag`.

use chacha20poly1305::aead::Aead as _;
use chacha20poly1305::{ChaCha20Poly1305, KeyInit as _};
use x25519_dalek::SharedSecret;

use crate::crypto;
use crate::failure::{NotSent, Reason};
use crate::keys::{ChannelKey, ChannelPublicKey};

const VERSION: u8 = 1;
const NONCE_BYTES: usize = 12;

pub(crate) fn encrypt(payload: &[u8], peer: &ChannelPublicKey) -> Result<Vec<u8>, NotSent> {
    let ephemeral = ChannelKey::generate()?;
    let sender = ephemeral.public_key();
    let nonce = *crypto::random::<NONCE_BYTES>()?;
    let ciphertext = cipher(&sender, peer, &ephemeral.agree(peer)?)
        .encrypt(&nonce.into(), payload)
        .map_err(|_| NotSent::new(Reason::TooLarge, "the payload is too large to seal"))?;
    Ok([&[VERSION][..], &sender.0, &nonce, &ciphertext].concat())
}

#[cfg(feature = "callee")]
pub(crate) fn decrypt(sealed: &[u8], key: &ChannelKey) -> Option<Vec<u8>> {
    let (sender, rest) = sealed.strip_prefix(&[VERSION])?.split_first_chunk()?;
    let (nonce, ciphertext) = rest.split_first_chunk::<NONCE_BYTES>()?;
    let sender = ChannelPublicKey(*sender);
    cipher(&sender, &key.public_key(), &key.agree(&sender).ok()?)
        .decrypt(nonce.into(), ciphertext)
        .ok()
}

fn cipher(
    sender: &ChannelPublicKey,
    recipient: &ChannelPublicKey,
    shared: &SharedSecret,
) -> ChaCha20Poly1305 {
    let material: [&[u8]; 3] = [&sender.0, &recipient.0, shared.as_bytes()];
    let key = crypto::derive_key(None, &material, "ca2a/sealed-channel/v1");
    ChaCha20Poly1305::new((&*key).into())
}
