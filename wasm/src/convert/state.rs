//! Keys, peers and one-use state, which JavaScript holds as private bytes.

use std::sync::Arc;

use ca2a_response::bridge::PeerHandle;
use ca2a_response::bridge::plain::{self, Plain};
use ca2a_response::bridge::values::SecretBytes;
use ca2a_response::{ChannelKey, InvalidInput, PendingResponse, Responder, SigningKey};
use wasm_bindgen::JsValue;

use super::{FromJs, ToJs, expected};
use crate::clock::clock;

// The property exists only in the type. It keeps one kind of bytes from passing for another.
typescript!("export type State<Name> = Bytes & { readonly stateOf: Name };");

fn load<T: Plain>(state: &JsValue) -> Result<T, InvalidInput> {
    plain::load(&SecretBytes::from_js(state)?, &clock())
        .map_err(|_| expected("the library's state"))
}

typescript!("export type SigningKey = State<'SigningKey'>;");

/// The state is the seed.
impl ToJs for SigningKey {
    fn to_js(self) -> JsValue {
        self.to_bytes().as_slice().to_js()
    }
}

impl FromJs for SigningKey {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        Self::from_bytes(&SecretBytes::from_js(value)?)
    }
}

typescript!("export type ChannelKey = State<'ChannelKey'>;");

impl ToJs for ChannelKey {
    fn to_js(self) -> JsValue {
        plain::store(&self).to_js()
    }
}

impl FromJs for ChannelKey {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        load(value)
    }
}

typescript!("export type Arc<T> = T;");
typescript!("export type PeerHandle = State<'Peer'>;");

impl ToJs for Arc<PeerHandle> {
    fn to_js(self) -> JsValue {
        plain::store(&self.0).to_js()
    }
}

impl FromJs for PeerHandle {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        load(value).map(Self)
    }
}

// The last two have no `FromJs`. They come back through `plain::use_once`, which wipes them.

typescript!("export type PendingResponse = State<'PendingResponse'>;");

impl ToJs for PendingResponse {
    fn to_js(self) -> JsValue {
        plain::store(&self).to_js()
    }
}

typescript!("export type Responder = State<'Responder'>;");

impl ToJs for Responder {
    fn to_js(self) -> JsValue {
        plain::store(&self).to_js()
    }
}
