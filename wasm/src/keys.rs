//! Secret keys, and the files of public ones.

use ca2a_response::bridge::values::SecretBytes;
use ca2a_response::{ChannelKey, ChannelPublicKey, SigningKey, VerifyingKey};
use wasm_bindgen::prelude::*;

use crate::convert::{FromJs, ToJs};
use crate::failure::Fallible;

local_shape! { [input] enum KeySource {
    Random {},
    Secret { bytes: SecretBytes },
    File { contents: SecretBytes },
}}

local_shape! { [output] struct SigningKeyFields {
    state: SigningKey,
    public_key: String,
}}

#[wasm_bindgen(js_name = newSigningKey, unchecked_return_type = "SigningKeyFields")]
pub fn new_signing_key(
    #[wasm_bindgen(unchecked_param_type = "KeySource")] source: &JsValue,
) -> Fallible {
    let state = match KeySource::from_js(source)? {
        KeySource::Random {} => SigningKey::generate(),
        KeySource::Secret { bytes } => SigningKey::from_bytes(&bytes),
        KeySource::File { contents } => SigningKey::parse(&contents),
    }?;
    let public_key = state.public_key().to_string();
    Ok(SigningKeyFields { state, public_key }.to_js())
}

#[wasm_bindgen(unchecked_return_type = "Bytes")]
pub fn sign(
    #[wasm_bindgen(unchecked_param_type = "SigningKey")] key: &JsValue,
    message: &[u8],
) -> Fallible {
    Ok(SigningKey::from_js(key)?.sign(message).as_slice().to_js())
}

#[wasm_bindgen(js_name = signingKeyPem, unchecked_return_type = "string")]
pub fn signing_key_pem(
    #[wasm_bindgen(unchecked_param_type = "SigningKey")] key: &JsValue,
) -> Fallible {
    Ok(SigningKey::from_js(key)?.to_pem().as_str().into())
}

local_shape! { [output] struct ChannelKeyFields {
    state: ChannelKey,
    public_key: String,
}}

#[wasm_bindgen(js_name = newChannelKey, unchecked_return_type = "ChannelKeyFields")]
pub fn new_channel_key(
    #[wasm_bindgen(unchecked_param_type = "KeySource")] source: &JsValue,
) -> Fallible {
    let state = match KeySource::from_js(source)? {
        KeySource::Random {} => ChannelKey::generate(),
        KeySource::Secret { bytes } => ChannelKey::from_bytes(&bytes),
        KeySource::File { contents } => ChannelKey::parse(&contents),
    }?;
    let public_key = state.public_key().to_string();
    Ok(ChannelKeyFields { state, public_key }.to_js())
}

#[wasm_bindgen(js_name = channelKeySigner, unchecked_return_type = "string")]
pub fn channel_key_signer(
    #[wasm_bindgen(unchecked_param_type = "ChannelKey")] key: &JsValue,
) -> Fallible {
    Ok(ChannelKey::from_js(key)?.signer_key().to_string().to_js())
}

#[wasm_bindgen(js_name = channelKeyPem, unchecked_return_type = "string")]
pub fn channel_key_pem(
    #[wasm_bindgen(unchecked_param_type = "ChannelKey")] key: &JsValue,
) -> Fallible {
    Ok(ChannelKey::from_js(key)?.to_pem().as_str().into())
}

#[wasm_bindgen(js_name = channelKeyBytes, unchecked_return_type = "Bytes")]
pub fn channel_key_bytes(
    #[wasm_bindgen(unchecked_param_type = "ChannelKey")] key: &JsValue,
) -> Fallible {
    Ok(ChannelKey::from_js(key)?.to_bytes().as_slice().to_js())
}

#[wasm_bindgen(js_name = parseVerifyingKey, unchecked_return_type = "string")]
pub fn parse_verifying_key(file: &[u8]) -> Fallible {
    Ok(VerifyingKey::parse(file)?.to_string().to_js())
}

#[wasm_bindgen(js_name = parseChannelPublicKey, unchecked_return_type = "string")]
pub fn parse_channel_public_key(file: &[u8]) -> Fallible {
    Ok(ChannelPublicKey::parse(file)?.to_string().to_js())
}
