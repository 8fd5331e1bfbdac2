//! Delegation chains, for `ca2a_response._chain`.

use ca2a_response::Delegation;
use pyo3::prelude::*;

use crate::argument;
use crate::encode::{self, Purpose};
use crate::error::Result;
use crate::output::Any;

#[pyclass(frozen, module = "ca2a_response._native")]
pub struct Chain(pub ca2a_response::Chain);

#[pymethods]
impl Chain {
    #[new]
    fn new(chain: &Any<'_>) -> Result<Self> {
        let json = encode::text_or_object(chain, Purpose::Input("the chain"))?;
        Ok(Self(ca2a_response::Chain::from_json(&json)?))
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    #[getter]
    fn not_before(&self) -> Option<u64> {
        self.0.not_before()
    }

    #[getter]
    fn not_after(&self) -> Option<u64> {
        self.0.not_after()
    }
}

#[pyclass(frozen, module = "ca2a_response._native")]
pub struct UnsignedCredential(ca2a_response::UnsignedCredential);

#[pymethods]
impl UnsignedCredential {
    #[new]
    fn new(
        parent: Option<&Chain>,
        issuer: &Any<'_>,
        subject: &Any<'_>,
        scope: Vec<Any<'_>>,
        credential_id: Option<&Any<'_>>,
        not_before: Option<&Any<'_>>,
        not_after: Option<&Any<'_>>,
    ) -> Result<Self> {
        let scope = (scope
            .iter()
            .map(|name| argument::text("a capability", name)))
        .collect::<Result<Vec<_>>>()?;
        let time = |name, value: Option<_>| value.map(|v| argument::unix_time(name, v)).transpose();

        let mut delegation = Delegation::new(argument::public_key("the subject", subject)?, scope);
        delegation.credential_id = argument::optional_text("the credential ID", credential_id)?;
        delegation.not_before = time("not_before", not_before)?;
        delegation.not_after = time("not_after", not_after)?;
        Ok(Self(ca2a_response::UnsignedCredential::new(
            parent.map(|parent| &parent.0),
            argument::public_key("the signer's public key", issuer)?,
            delegation,
        )?))
    }

    fn signing_bytes(&self) -> Vec<u8> {
        self.0.signing_bytes()
    }

    fn finish(&self, signature: &Any<'_>) -> Result<Chain> {
        let signature = argument::as_bytes(signature).unwrap_or_default();
        Ok(Chain(self.0.clone().finish(&signature)?))
    }
}
