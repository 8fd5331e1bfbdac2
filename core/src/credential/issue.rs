//! Starting a chain, and adding a hop to one.

use super::{Chain, Credential, MalformedChain, grant};
use crate::clock::check_unix_seconds;
use crate::failure::{InvalidInput, Reason};
use crate::keys::{SigningKey, VerifyingKey};
use crate::{crypto, json};

/// What an issuer grants, and to whom.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Delegation {
    /// Who may use the credential.
    pub subject: VerifyingKey,
    /// The capabilities granted.
    pub scope: Vec<String>,
    /// The credential's name; a fresh one if absent.
    pub credential_id: Option<String>,
    /// The first Unix second at which it holds.
    pub not_before: Option<u64>,
    /// The last Unix second at which it holds.
    pub not_after: Option<u64>,
}

impl Delegation {
    /// A delegation with a fresh name and no time limits.
    pub fn new(subject: VerifyingKey, scope: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            subject,
            scope: scope.into_iter().map(Into::into).collect(),
            credential_id: None,
            not_before: None,
            not_after: None,
        }
    }
}

/// A new hop that awaits its issuer's signature, for keys that cannot be exported.
#[derive(Clone, Debug)]
pub struct UnsignedCredential {
    ancestors: Vec<Credential>,
    credential: Credential,
}

impl UnsignedCredential {
    /// Drafts the hop after `parent`, or a root. It refuses a hop that no callee would accept.
    pub fn new(
        parent: Option<&Chain>,
        issuer: VerifyingKey,
        delegation: Delegation,
    ) -> Result<Self, InvalidInput> {
        if (delegation.credential_id.as_ref()).is_some_and(|id| id.starts_with(grant::PREFIX)) {
            let sentence = "a credential ID that starts with `ca2a-grant:` is a grant's, which only \
                a sealed call makes";
            return Err(InvalidInput::new(Reason::InvalidChain, sentence));
        }
        Self::with_any_id(parent, issuer, delegation)
    }

    pub(super) fn with_any_id(
        parent: Option<&Chain>,
        issuer: VerifyingKey,
        delegation: Delegation,
    ) -> Result<Self, InvalidInput> {
        for (name, time) in [
            ("not_before", delegation.not_before),
            ("not_after", delegation.not_after),
        ] {
            check_unix_seconds(name, time.unwrap_or_default())?;
        }
        let ancestors = parent.map_or_else(Vec::new, |chain| chain.credentials.clone());
        let index = ancestors.len();
        let credential = Credential {
            credential_id: delegation
                .credential_id
                .map_or_else(crypto::random_token, Ok)?,
            issuer,
            subject: delegation.subject,
            scope: delegation.scope,
            depth: index as u64,
            parent_id: ancestors.last().map(|leaf| leaf.credential_id.clone()),
            not_before: delegation.not_before,
            not_after: delegation.not_after,
            signature: [0; 64],
        }
        .normalized()
        .map_err(|flaw| MalformedChain::Credential { index, flaw })?;

        if let Some(parent) = parent {
            check_follows(parent, &credential)?;
        }
        Ok(Self {
            ancestors,
            credential,
        })
    }

    /// The bytes for the issuer to sign with Ed25519.
    pub fn signing_bytes(&self) -> Vec<u8> {
        self.credential.body().into_bytes()
    }

    /// Checks the issuer's signature, and returns the chain that ends in the new hop.
    pub fn finish(mut self, signature: &[u8]) -> Result<Chain, InvalidInput> {
        let issuer = self.credential.issuer;
        self.credential.signature =
            issuer.check_host_signature(&self.signing_bytes(), signature)?;
        self.ancestors.push(self.credential);
        Ok(Chain {
            credentials: self.ancestors,
        })
    }

    fn sign(self, issuer: &SigningKey) -> Result<Chain, InvalidInput> {
        let signature = issuer.sign(&self.signing_bytes());
        self.finish(&signature)
    }
}

fn check_follows(parent: &Chain, next: &Credential) -> Result<(), InvalidInput> {
    parent.check_holder(next.issuer)?;
    let refuse = |what: &str, name: &str, why: &str| {
        let sentence = format!("the {what} {} {why}", json::quoted(name));
        Err(InvalidInput::new(Reason::InvalidChain, sentence))
    };
    if let Some(extra) = next
        .scope
        .iter()
        .find(|wanted| !parent.leaf().grants(wanted))
    {
        return refuse(
            "capability",
            extra,
            "is not in the parent credential's scope",
        );
    }
    if parent
        .credentials
        .iter()
        .any(|hop| hop.credential_id == next.credential_id)
    {
        return refuse(
            "credential ID",
            &next.credential_id,
            "is already in the chain",
        );
    }
    Ok(())
}

impl Chain {
    /// Starts a chain with `issuer` as its root.
    pub fn issue(issuer: &SigningKey, delegation: Delegation) -> Result<Self, InvalidInput> {
        UnsignedCredential::new(None, issuer.public_key(), delegation)?.sign(issuer)
    }

    /// Passes on some of what the leaf grants. `holder` is the leaf's subject.
    pub fn extend(
        &self,
        holder: &SigningKey,
        delegation: Delegation,
    ) -> Result<Self, InvalidInput> {
        UnsignedCredential::new(Some(self), holder.public_key(), delegation)?.sign(holder)
    }
}
