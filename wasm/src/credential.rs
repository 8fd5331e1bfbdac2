//! Chains and policies, which JavaScript holds as JSON.

use ca2a_response::{Chain, Delegation, Identity, NotSent, Trust, UnsignedCredential, bridge};
use wasm_bindgen::prelude::*;

use crate::failure::Fallible;
use crate::keys::signing_key;
use crate::record::bytes;

/// The chain in canonical form.
#[wasm_bindgen(js_name = readChain)]
pub fn read_chain(json: &[u8]) -> Fallible<String> {
    Ok(Chain::from_json(json)?.to_json())
}

/// Checks a policy, and says whether it needs the host's verifier.
#[wasm_bindgen(js_name = checkPolicy)]
pub fn check_policy(json: &[u8]) -> Fallible<bool> {
    Ok(bridge::asks_host(&Trust::from_policy(json)?))
}

#[wasm_bindgen(js_name = checkIdentity)]
pub fn check_identity(chain: &str, holder: &str) -> Fallible<()> {
    identity(chain, holder, None)?;
    Ok(())
}

/// Without a seed, the host signs.
pub(crate) fn identity(
    chain: &str,
    holder: &str,
    seed: Option<Vec<u8>>,
) -> Result<Identity, NotSent> {
    let key = seed.map(signing_key).transpose()?;
    let chain = Chain::from_json(chain.as_bytes())?;
    match key {
        Some(key) => Identity::new(chain, key),
        None => Identity::with_host_signer(chain, holder.parse()?),
    }
}

/// A credential that awaits its issuer's signature.
#[wasm_bindgen]
#[derive(Debug)]
pub struct Hop(UnsignedCredential);

#[wasm_bindgen]
impl Hop {
    /// The times are safe, non-negative integers.
    #[wasm_bindgen(constructor)]
    pub fn new(
        parent: Option<String>,
        issuer: &str,
        subject: &str,
        scope: Vec<String>,
        credential_id: Option<String>,
        not_before: Option<f64>,
        not_after: Option<f64>,
    ) -> Fallible<Self> {
        let parent = parent.map(|json| Chain::from_json(json.as_bytes()));
        let mut delegation = Delegation::new(subject.parse()?, scope);
        delegation.credential_id = credential_id;
        delegation.not_before = not_before.map(|seconds| seconds as u64);
        delegation.not_after = not_after.map(|seconds| seconds as u64);
        let unsigned =
            UnsignedCredential::new(parent.transpose()?.as_ref(), issuer.parse()?, delegation)?;
        Ok(Self(unsigned))
    }

    #[wasm_bindgen(js_name = signingBytes, unchecked_return_type = "Records.Bytes")]
    pub fn signing_bytes(&self) -> JsValue {
        bytes(&self.0.signing_bytes())
    }

    /// Frees the hop, and returns the chain that ends in it.
    pub fn finish(self, signature: &[u8]) -> Fallible<String> {
        Ok(self.0.finish(signature)?.to_json())
    }
}
