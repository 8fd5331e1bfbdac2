//! The core's own value types.

use std::sync::Arc;

use ca2a_response::bridge::IdentityHandle;
use ca2a_response::bridge::shapes::OriginFields;
use ca2a_response::bridge::values::{
    Bytes, CanonicalJson, JsonInput, LongBytes, ReplyBytes, SecretBytes, Status, StoreWords,
    Timespan,
};
use ca2a_response::{Chain, Identity, InvalidInput, SigningKey, Trust, bridge};
use wasm_bindgen::JsValue;

use super::{FromJs, ToJs};

typescript!("export type LongBytes = Bytes;");

impl FromJs for LongBytes {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        Bytes::from_js(value).map(Self)
    }
}

typescript!("export type SecretBytes = Bytes;");

impl ToJs for SecretBytes {
    fn to_js(self) -> JsValue {
        self.as_slice().to_js()
    }
}

impl FromJs for SecretBytes {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        Bytes::from_js(value).map(Self::new)
    }
}

typescript!("/** Milliseconds. */ export type Timespan = number;");

impl ToJs for Timespan {
    fn to_js(self) -> JsValue {
        (self.0.as_secs_f64() * 1e3).into()
    }
}

/// What is not a time becomes zero, so that the core's refusal names the option.
impl FromJs for Timespan {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        Ok(Self::from_seconds(value.as_f64().unwrap_or(0.0) / 1e3))
    }
}

typescript!("export type Status = number;");

impl ToJs for Status {
    fn to_js(self) -> JsValue {
        self.0.to_js()
    }
}

/// What is not a status is still passed on, so that the core refuses it in its order of checks.
impl FromJs for Status {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        Ok(u16::from_js(value).map_or(Self::INVALID, Self))
    }
}

typescript!("export type JsonInput = Bytes;");

impl FromJs for JsonInput {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        Bytes::from_js(value).map(Self)
    }
}

typescript!("export type CanonicalJson = Bytes;");

impl ToJs for CanonicalJson {
    fn to_js(self) -> JsValue {
        self.0.as_bytes().to_js()
    }
}

typescript!("export type ReplyBytes = Bytes | undefined;");

/// A transport that gives no bytes has given no reply, so its whole answer is refused.
impl FromJs for ReplyBytes {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        Bytes::from_js(value).map(Self)
    }
}

typescript!("export type StoreWords = string[];");

impl ToJs for StoreWords {
    fn to_js(self) -> JsValue {
        self.0.to_js()
    }
}

impl FromJs for StoreWords {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        FromJs::from_js(value).map(Self)
    }
}

typescript!("/** Canonical JSON. */ export type Chain = string;");

impl ToJs for Chain {
    fn to_js(self) -> JsValue {
        self.to_json().to_js()
    }
}

impl FromJs for Chain {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        Self::from_json(String::from_js(value)?.as_bytes())
    }
}

typescript!("export type Trust = TrustFields;");

local_shape! { [input] struct TrustFields {
    policy: JsonInput,
    has_verifier: bool,
}}

impl FromJs for Trust {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        let given = TrustFields::from_js(value)?;
        bridge::trust(&given.policy.0, given.has_verifier)
    }
}

typescript!("export type Identity = IdentityFields;");

local_shape! { [input output] struct IdentityFields {
    chain: Chain,
    public_key: String,
    // Absent when the host signs.
    secret_key: Option<SigningKey>,
    // Present in an identity that came with a grant.
    origin: Option<OriginFields>,
}}

impl FromJs for Identity {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        let given = IdentityFields::from_js(value)?;
        let identity = match given.secret_key {
            Some(key) => Self::new(given.chain, key),
            None => Self::with_host_signer(given.chain, given.public_key.parse()?),
        };
        Ok(bridge::identity_from_parts(identity?, given.origin))
    }
}

typescript!("export type IdentityHandle = Identity;");

impl FromJs for Arc<IdentityHandle> {
    fn from_js(value: &JsValue) -> Result<Self, InvalidInput> {
        Ok(Self::new(IdentityHandle(Identity::from_js(value)?)))
    }
}

impl ToJs for Arc<IdentityHandle> {
    fn to_js(self) -> JsValue {
        let (secret_key, origin) = bridge::identity_parts(&self.0);
        let chain = self.0.chain().clone();
        IdentityFields {
            public_key: chain.leaf().subject.to_string(),
            chain,
            secret_key,
            origin,
        }
        .to_js()
    }
}
