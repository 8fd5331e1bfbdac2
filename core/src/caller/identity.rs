//! Who sends a task.

use std::sync::Arc;

use crate::clock::{Clock, Lapse};
use crate::credential::Chain;
use crate::failure::{InvalidInput, NotSent, Reason};
use crate::keys::{SigningKey, VerifyingKey};
#[cfg(feature = "__javascript")]
use crate::shape::Cross as _;

/// The caller's clock may be ahead of the callee's, so the callee judges a chain that ended no more
/// than so many seconds ago.
const CLOCK_TOLERANCE: u64 = 30;

/// A delegation chain, and the means to prove that the caller is its leaf's subject.
#[derive(Clone, Debug)]
pub struct Identity {
    chain: Arc<Chain>,
    /// Every request carries this, so it is written once.
    chain_json: Arc<str>,
    key: Option<Arc<SigningKey>>,
    /// Present in the identity that a handler gets with a grant.
    origin: Option<Origin>,
}

shape! {
    /// The request whose grant an identity rests on. Every call with it names that as its parent.
    #[derive(Clone, Debug)]
    pub(crate) struct Origin as OriginFields [input output] {
        pub(crate) request_sha256: [u8; 32] as String,
        pub(crate) record_hash: String,
    }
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
            origin: None,
        })
    }

    /// An agent's identity under a verified grant, in which `chain` ends and whose subject is `signer`.
    #[cfg(feature = "callee")]
    pub(crate) fn granted(chain: Chain, signer: SigningKey, origin: Origin) -> Self {
        Self {
            chain_json: chain.to_json().into(),
            chain: Arc::new(chain),
            key: Some(Arc::new(signer)),
            origin: Some(origin),
        }
    }

    /// The chain that this identity presents.
    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// Refuses a chain that has plainly expired. A callee's denial of it could not say that
    /// nothing ran.
    pub(super) fn check_current(&self, clock: &dyn Clock) -> Result<(), NotSent> {
        let Some(last) = self.chain.not_after() else {
            return Ok(());
        };
        let now = clock.now().ok_or(Lapse::ClockFault)?.unix.as_secs();
        let age = now.saturating_sub(last);
        if age <= CLOCK_TOLERANCE {
            return Ok(());
        }
        let sentence = format!(
            "the chain expired {age} seconds ago by this machine's clock, so get a newer one"
        );
        Err(NotSent::new(Reason::InvalidChain, sentence))
    }

    pub(super) fn chain_json(&self) -> &str {
        &self.chain_json
    }

    pub(super) fn origin(&self) -> Option<&Origin> {
        self.origin.as_ref()
    }

    pub(super) fn key(&self) -> Option<&SigningKey> {
        self.key.as_deref()
    }
}

/// An identity, as a bridge holds it.
#[derive(Debug)]
pub struct IdentityHandle(pub Identity);

crossings! {
    Arc<IdentityHandle> => Identity: |handle| handle.0.clone();
    Identity => Arc<IdentityHandle>: |identity| Arc::new(IdentityHandle(identity));
}

/// For JavaScript, which holds an identity as private values. No other host may see a signer's key.
#[cfg(feature = "__javascript")]
pub fn identity_parts(identity: &Identity) -> (Option<SigningKey>, Option<OriginFields>) {
    (identity.key().cloned(), identity.origin.clone().cross())
}

/// Puts an origin from [`identity_parts`] back.
#[cfg(feature = "__javascript")]
pub fn identity_from_parts(identity: Identity, origin: Option<OriginFields>) -> Identity {
    let origin = origin.cross();
    Identity { origin, ..identity }
}
