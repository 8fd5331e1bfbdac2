use std::sync::Arc;

use crate::credential::Chain;
use crate::failure::InvalidInput;
use crate::keys::{SigningKey, VerifyingKey};

/// A delegation chain, and the means to prove that the caller is its leaf's subject.
#[derive(Clone, Debug)]
pub struct Identity {
    chain: Arc<Chain>,
    /// Every request carries this, so it is written once.
    chain_json: Arc<str>,
    key: Option<Arc<SigningKey>>,
}

impl Identity {
    /// An identity whose key is in memory.
    pub fn new(chain: Chain, key: SigningKey) -> Result<Self, InvalidInput> {
        let identity = Self::with_host_signer(chain, key.public_key())?;
        Ok(Self {
            key: Some(Arc::new(key)),
            ..identity
        })
    }

    /// An identity whose key cannot be exported. Each call asks the host for a signature with a
    /// [`Step::Sign`](super::Step::Sign).
    pub fn with_host_signer(chain: Chain, public_key: VerifyingKey) -> Result<Self, InvalidInput> {
        chain.check_holder(public_key)?;
        Ok(Self {
            chain_json: chain.to_json().into(),
            chain: Arc::new(chain),
            key: None,
        })
    }

    /// The chain that this identity presents.
    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    pub(super) fn chain_json(&self) -> &str {
        &self.chain_json
    }

    pub(super) fn key(&self) -> Option<&SigningKey> {
        self.key.as_deref()
    }
}
