//! Getting hardware evidence about this machine.
//!
//! There is an [`Attester`] for each platform, for Linux. Threads may share one, and it needs no
//! tokio runtime. It fails with an [`AttesterError`], and logs its warnings through `tracing`.

mod azure;
mod endorsements;
mod error;
mod per_process;
mod renewed;
mod service;
mod tpm;
mod tsm;

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use ca2a_response::{Binding, Evidence};

pub use self::azure::{AzureAttester, AzureOptions};
pub use self::endorsements::{Endorsements, EndorsementsOptions, TcbUpdate};
pub use self::error::AttesterError;
pub use self::tpm::{Tcti, TpmAttester, TpmOptions};
pub use self::tsm::{SevSnpAttester, TdxAttester, TsmOptions};
use crate::BoxError;

/// A source of evidence about this workload. A function with the signature of `attest` is one.
pub trait Attester: Send + Sync + 'static {
    /// Gets evidence for `binding`. It runs on a thread that may block.
    fn attest(&self, binding: &Binding) -> Result<Evidence, BoxError>;
}

impl<F> Attester for F
where
    F: Fn(&Binding) -> Result<Evidence, BoxError> + Send + Sync + 'static,
{
    fn attest(&self, binding: &Binding) -> Result<Evidence, BoxError> {
        self(binding)
    }
}

pub(crate) async fn attest(
    attester: &Arc<dyn Attester>,
    binding: Binding,
) -> Result<Evidence, BoxError> {
    let attester = Arc::clone(attester);
    tokio::task::spawn_blocking(move || attester.attest(&binding)).await?
}

/// What the hardware of `platform` must sign.
fn digest(binding: &Binding, platform: &str) -> error::Result<[u8; 32]> {
    (binding.digest(platform)).ok_or_else(|| AttesterError::new("the nonce is too long"))
}

/// The time since the Unix epoch. No endorsement is valid on a clock that is set before it.
fn now() -> Duration {
    UNIX_EPOCH.elapsed().unwrap_or_default()
}
