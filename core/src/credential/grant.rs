//! Grants: the credentials by which a caller lets an agent act for it.
//!
//! Hops link only by ID, so one could be moved under another chain that ends in the same ID and
//! subject. A grant's ID rules that out, since it holds a digest of all that is above it.

use super::{Chain, Credential, Delegation, UnsignedCredential};
use crate::crypto;
use crate::failure::InvalidInput;
use crate::keys::VerifyingKey;

pub(super) const PREFIX: &str = "ca2a-grant:";

/// How the ID of a grant below `ancestors` starts. A random part follows.
fn id_start(ancestors: &[Credential]) -> String {
    let signed: String = ancestors.iter().map(Credential::body).collect();
    format!(
        "{PREFIX}{}:",
        hex::encode(crypto::sha256(signed.as_bytes()))
    )
}

impl Credential {
    /// Whether its ID says that it is a grant. Verifying a chain checks the rest of that ID.
    pub fn is_grant(&self) -> bool {
        self.credential_id.starts_with(PREFIX)
    }

    /// Whether a head may carry it as its grant to the agent that has this signer.
    #[cfg(feature = "revocation")]
    pub(crate) fn is_grant_to(&self, signer: VerifyingKey) -> bool {
        self.is_grant() && self.subject == signer && self.not_after.is_some()
    }

    #[cfg(feature = "revocation")]
    pub(super) fn is_grant_below(&self, ancestors: &[Credential]) -> bool {
        let random = self.credential_id.strip_prefix(&id_start(ancestors));
        !ancestors.is_empty() && random.is_some_and(|random| !random.is_empty())
    }
}

impl Chain {
    /// On whose behalf a sealed call under this chain is made: the issuer of its first grant, or
    /// else the leaf's subject.
    pub fn user(&self) -> VerifyingKey {
        let first_grant = self.credentials.iter().find(|hop| hop.is_grant());
        first_grant.map_or(self.leaf().subject, |grant| grant.issuer)
    }

    /// This chain, and then a hop that nothing has checked.
    #[cfg(feature = "revocation")]
    pub(crate) fn followed_by(&self, hop: Credential) -> Self {
        let mut chain = self.clone();
        chain.credentials.push(hop);
        chain
    }
}

impl UnsignedCredential {
    pub(crate) fn grant(
        parent: &Chain,
        signer: VerifyingKey,
        scope: Vec<String>,
        not_after: u64,
    ) -> Result<Self, InvalidInput> {
        let delegation = Delegation {
            credential_id: Some(id_start(&parent.credentials) + &crypto::random_token()?),
            not_after: Some(not_after),
            ..Delegation::new(signer, scope)
        };
        Self::with_any_id(Some(parent), parent.leaf().subject, delegation)
    }
}
