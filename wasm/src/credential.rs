//! Chains and trust policies, which JavaScript holds as JSON.

use ca2a_response::{Chain, Delegation, Identity, Trust, UnsignedCredential};
use wasm_bindgen::prelude::*;

use crate::convert::{FromJs, ToJs};
use crate::failure::Fallible;

/// The chain in canonical form.
#[wasm_bindgen(js_name = readChain)]
pub fn read_chain(json: &[u8]) -> Fallible<String> {
    Ok(Chain::from_json(json)?.to_json())
}

#[wasm_bindgen(js_name = checkTrust)]
pub fn check_trust(
    #[wasm_bindgen(unchecked_param_type = "Trust")] trust: &JsValue,
) -> Fallible<()> {
    Trust::from_js(trust)?;
    Ok(())
}

#[wasm_bindgen(js_name = checkIdentity)]
pub fn check_identity(
    #[wasm_bindgen(unchecked_param_type = "Identity")] identity: &JsValue,
) -> Fallible<()> {
    Identity::from_js(identity)?;
    Ok(())
}

local_shape! { [input] struct HopFields {
    parent: Option<Chain>,
    issuer: String,
    subject: String,
    scope: Vec<String>,
    credential_id: Option<String>,
    not_before: Option<u64>,
    not_after: Option<u64>,
}}

/// A credential that awaits its issuer's signature.
#[wasm_bindgen]
pub struct UnsignedHop(UnsignedCredential);

#[wasm_bindgen]
impl UnsignedHop {
    #[wasm_bindgen(constructor)]
    pub fn new(
        #[wasm_bindgen(unchecked_param_type = "HopFields")] hop: &JsValue,
    ) -> Fallible<Self> {
        let hop = HopFields::from_js(hop)?;
        let mut delegation = Delegation::new(hop.subject.parse()?, hop.scope);
        delegation.credential_id = hop.credential_id;
        delegation.not_before = hop.not_before;
        delegation.not_after = hop.not_after;
        let (parent, issuer) = (hop.parent.as_ref(), hop.issuer.parse()?);
        Ok(Self(UnsignedCredential::new(parent, issuer, delegation)?))
    }

    #[wasm_bindgen(js_name = signingBytes, unchecked_return_type = "Bytes")]
    pub fn signing_bytes(&self) -> Fallible {
        Ok(self.0.signing_bytes().to_js())
    }

    /// Frees the hop, and returns the chain that ends in it.
    pub fn finish(self, signature: &[u8]) -> Fallible<String> {
        Ok(self.0.finish(signature)?.to_json())
    }
}
