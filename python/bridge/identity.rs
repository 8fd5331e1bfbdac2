//! Who the caller is.

use pyo3::prelude::*;

use crate::argument;
use crate::chain::Chain;
use crate::error::Result;
use crate::keys::SigningKey;
use crate::output::Any;

#[pyclass(frozen, module = "ca2a_response._native")]
pub struct Identity(pub ca2a_response::Identity);

#[pymethods]
impl Identity {
    #[new]
    fn new(chain: &Chain, signer: &Any<'_>) -> Result<Self> {
        let chain = chain.0.clone();
        Ok(Self(if let Ok(key) = signer.cast::<SigningKey>() {
            ca2a_response::Identity::new(chain, key.get().0.clone())?
        } else {
            let key = signer.getattr("public_key")?;
            let key = argument::public_key("the signer's public key", &key)?;
            ca2a_response::Identity::with_host_signer(chain, key)?
        }))
    }

    #[getter]
    fn chain(&self) -> Chain {
        Chain(self.0.chain().clone())
    }
}
