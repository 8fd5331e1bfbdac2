//! Secret keys. They come in as `Vec`, so that the copy in wasm memory can be wiped.

use ca2a_response::bridge::plain;
use ca2a_response::{ChannelKey, NotSent, SigningKey};
use wasm_bindgen::prelude::*;
use zeroize::Zeroizing;

use crate::failure::Fallible;
use crate::host::clock;
use crate::record::{bytes, record};

pub(crate) fn signing_key(seed: Vec<u8>) -> Result<SigningKey, NotSent> {
    SigningKey::from_bytes(&Zeroizing::new(seed))
}

pub(crate) fn channel_key(state: Vec<u8>) -> Fallible<ChannelKey> {
    Ok(plain::load(&Zeroizing::new(state), &clock())?)
}

/// The key with this seed or in this file, or else a fresh one.
#[wasm_bindgen(js_name = newSigningKey, unchecked_return_type = "Records.Key")]
pub fn new_signing_key(seed: Option<Vec<u8>>, file: Option<Vec<u8>>) -> Fallible {
    let key = match (seed, file) {
        (Some(seed), _) => signing_key(seed),
        (_, Some(file)) => SigningKey::parse(&Zeroizing::new(file)),
        _ => SigningKey::generate(),
    }?;
    Ok(record! { state: bytes(key.to_bytes().as_ref()), publicKey: key.public_key().to_string() })
}

/// The key with this secret or in this file, or else a fresh one.
#[wasm_bindgen(js_name = newChannelKey, unchecked_return_type = "Records.Key")]
pub fn new_channel_key(secret: Option<Vec<u8>>, file: Option<Vec<u8>>) -> Fallible {
    let key = match (secret, file) {
        (Some(secret), _) => ChannelKey::from_bytes(&Zeroizing::new(secret)),
        (_, Some(file)) => ChannelKey::parse(&Zeroizing::new(file)),
        _ => ChannelKey::generate(),
    }?;
    Ok(record! { state: bytes(&plain::store(&key)), publicKey: key.public_key().to_string() })
}

#[wasm_bindgen(unchecked_return_type = "Records.Bytes")]
pub fn sign(seed: Vec<u8>, message: &[u8]) -> Fallible {
    Ok(bytes(&signing_key(seed)?.sign(message)))
}

#[wasm_bindgen(js_name = signingKeyPem, unchecked_return_type = "string")]
pub fn signing_key_pem(seed: Vec<u8>) -> Fallible {
    Ok(signing_key(seed)?.to_pem().as_str().into())
}

#[wasm_bindgen(js_name = channelKeyPem, unchecked_return_type = "string")]
pub fn channel_key_pem(state: Vec<u8>) -> Fallible {
    Ok(channel_key(state)?.to_pem().as_str().into())
}

#[wasm_bindgen(js_name = channelKeyBytes, unchecked_return_type = "Records.Bytes")]
pub fn channel_key_bytes(state: Vec<u8>) -> Fallible {
    Ok(bytes(channel_key(state)?.to_bytes().as_ref()))
}
