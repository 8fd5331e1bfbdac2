//! Withdrawing a credential before it expires, and checking a chain offline.
//!
//! A credential's issuer, or an issuer above it, signs a [`Statement`]. Verifiers hold those
//! statements in a [`Snapshot`], and refuse every chain that contains the credential. Nothing
//! undoes a revocation. The formats are the reference's (`ca2a.delegation-revocation.v1`).
//!
//! ```
//! use ca2a_response::revocation::{ChainCheck, ChainFault, Snapshot, Statement, Time};
//! use ca2a_response::{Chain, Delegation, SigningKey};
//!
//! let (root, agent) = (SigningKey::generate()?, SigningKey::generate()?);
//! let chain = Chain::issue(&root, Delegation::new(agent.public_key(), ["read"]))?;
//! let now = 1_800_000_000;
//!
//! let mut check = ChainCheck::new(vec![root.public_key()], Time::Now(now));
//! assert!(!check.verify(&chain)?.revocation_checked());
//!
//! check.revocations = Some(Snapshot::new(now, [Statement::sign(&chain, 0, &root, now)?])?);
//! let refusal = check.verify(&chain).unwrap_err();
//! assert_eq!((refusal.fault(), refusal.hop()), (ChainFault::Revoked, Some(0)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod check;
mod snapshot;
mod statement;

pub use check::{ChainCheck, DEFAULT_MAX_DEPTH, Time, VerifiedChain};
#[cfg(feature = "callee")]
pub(crate) use check::{check_age, judge};
pub use snapshot::{MAX_SNAPSHOT_BYTES, Snapshot};
pub use statement::{Statement, UnsignedStatement};

pub use crate::credential::verify::{ChainFault, ChainRefused};
use crate::encoding::without_bom;
use crate::json::Document;

/// A statement or a snapshot is malformed, or has a signature that does not verify.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidRevocation(String);

impl InvalidRevocation {
    /// The reference's code.
    pub const CODE: &str = "INVALID_REVOCATION";
}

fn parse_file<'a>(what: &str, file: &'a [u8]) -> Result<Document<'a>, InvalidRevocation> {
    if file.len() > MAX_SNAPSHOT_BYTES {
        let limit = MAX_SNAPSHOT_BYTES >> 20;
        return Err(InvalidRevocation(format!("{what} is over {limit} MiB")));
    }
    Document::parse_bounded(without_bom(file), 0)
        .map_err(|error| error.in_file(file))
        .map_err(|error| InvalidRevocation(format!("{what} has {error}")))
}
