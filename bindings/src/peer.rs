//! Trust policies, and the peers that pass them.

use ca2a_response::bridge::Cross as _;
use ca2a_response::bridge::shapes::PeerFields;
use ca2a_response::bridge::values::Timespan;
use ca2a_response::{Peer, SystemClock, Trust, bridge, danger};

use crate::error::Result;

#[derive(Debug, uniffi::Object)]
pub struct FfiTrust(pub(crate) Trust);

#[uniffi::export]
impl FfiTrust {
    #[uniffi::constructor]
    fn unattested() -> Self {
        Self(Trust::unattested())
    }

    /// The core asks for each verdict, with an `Appraise` step.
    #[uniffi::constructor]
    fn verifier() -> Self {
        Self(Trust::verifier())
    }

    #[uniffi::constructor]
    fn from_policy(json: &[u8], has_verifier: bool) -> Result<Self> {
        Ok(Self(bridge::trust(json, has_verifier)?))
    }
}

#[uniffi::export]
fn ffi_unattested_peer(public_key: String) -> Result<PeerFields> {
    Ok(Peer::unattested(public_key.parse()?).cross())
}

#[uniffi::export]
fn ffi_vouch_for_peer(
    public_key: String,
    measurement: String,
    challenge: Option<String>,
    max_age: Timespan,
) -> Result<PeerFields> {
    let (key, clock) = (public_key.parse()?, SystemClock::shared());
    Ok(danger::vouch_for_peer(key, measurement, challenge, max_age.0, clock)?.cross())
}
