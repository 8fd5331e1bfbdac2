//! Delegation chains, and the identity that holds one.

use std::sync::Arc;

use ca2a_response::bridge::IdentityHandle;
use ca2a_response::{Chain, Credential, Delegation, Identity, UnsignedCredential};

use crate::error::Result;
use crate::keys::FfiSigningKey;
use crate::time::unix_seconds;

#[derive(Debug, uniffi::Object)]
pub struct FfiChain(pub(crate) Chain);

#[uniffi::export]
impl FfiChain {
    #[uniffi::constructor]
    fn from_json(json: &[u8]) -> Result<Self> {
        Ok(Self(Chain::from_json(json)?))
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    /// Root first, and never empty.
    fn credentials(&self) -> Vec<FfiCredential> {
        self.0.credentials().iter().map(Into::into).collect()
    }
}

/// Its numbers are JSON's safe integers, so they fit a signed type too.
#[derive(Debug, uniffi::Record)]
pub struct FfiCredential {
    credential_id: String,
    issuer: String,
    subject: String,
    scope: Vec<String>,
    depth: u64,
    parent_id: Option<String>,
    not_before: Option<u64>,
    not_after: Option<u64>,
    signature: String,
}

impl From<&Credential> for FfiCredential {
    fn from(credential: &Credential) -> Self {
        Self {
            credential_id: credential.credential_id.clone(),
            issuer: credential.issuer.to_string(),
            subject: credential.subject.to_string(),
            scope: credential.scope.clone(),
            depth: credential.depth,
            parent_id: credential.parent_id.clone(),
            not_before: credential.not_before,
            not_after: credential.not_after,
            signature: hex::encode(credential.signature),
        }
    }
}

#[derive(Debug, uniffi::Record)]
pub struct FfiDelegation {
    subject: String,
    scope: Vec<String>,
    credential_id: Option<String>,
    not_before: Option<i64>,
    not_after: Option<i64>,
}

impl FfiDelegation {
    fn parse(self) -> Result<Delegation> {
        let time = |name, time: Option<i64>| time.map(|at| unix_seconds(name, at)).transpose();
        let mut delegation = Delegation::new(self.subject.parse()?, self.scope);
        delegation.credential_id = self.credential_id;
        delegation.not_before = time("the credential's start", self.not_before)?;
        delegation.not_after = time("the credential's end", self.not_after)?;
        Ok(delegation)
    }
}

#[derive(Debug, uniffi::Object)]
pub struct FfiUnsignedCredential(UnsignedCredential);

#[uniffi::export]
impl FfiUnsignedCredential {
    /// The hop after `parent`, or a root.
    #[uniffi::constructor]
    fn new(
        parent: Option<Arc<FfiChain>>,
        issuer: String,
        delegation: FfiDelegation,
    ) -> Result<Self> {
        let parent = parent.as_ref().map(|chain| &chain.0);
        let unsigned = UnsignedCredential::new(parent, issuer.parse()?, delegation.parse()?)?;
        Ok(Self(unsigned))
    }

    fn signing_bytes(&self) -> Vec<u8> {
        self.0.signing_bytes()
    }

    fn finish(&self, signature: Vec<u8>) -> Result<FfiChain> {
        Ok(FfiChain(self.0.clone().finish(&signature)?))
    }
}

/// The core holds the key, so a call has no `Sign` step.
#[uniffi::export]
fn ffi_identity_with_key(chain: &FfiChain, key: &FfiSigningKey) -> Result<IdentityHandle> {
    Ok(IdentityHandle(Identity::new(
        chain.0.clone(),
        key.0.clone(),
    )?))
}

/// The core asks for each signature, with a `Sign` step.
#[uniffi::export]
fn ffi_identity_with_host_signer(chain: &FfiChain, public_key: String) -> Result<IdentityHandle> {
    let identity = Identity::with_host_signer(chain.0.clone(), public_key.parse()?)?;
    Ok(IdentityHandle(identity))
}
