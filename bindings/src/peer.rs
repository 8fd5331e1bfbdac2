//! Trust policies, and the peers that pass them.

use std::sync::Arc;

use ca2a_response::{Peer, SystemClock, Trust, bridge, danger};

use crate::Result;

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
    fn from_policy(json: &[u8]) -> Result<Self> {
        Ok(Self(Trust::from_policy(json)?))
    }

    /// Whether the policy needs the host's own verifier.
    fn asks_host(&self) -> bool {
        bridge::asks_host(&self.0)
    }
}

#[derive(Debug, uniffi::Object)]
pub struct FfiPeerHandle(pub(crate) Peer);

#[derive(Debug, uniffi::Record)]
pub struct FfiPeer {
    handle: Arc<FfiPeerHandle>,
    public_key: String,
    assurance: String,
    measurement: Option<String>,
}

impl From<Peer> for FfiPeer {
    fn from(peer: Peer) -> Self {
        Self {
            public_key: peer.public_key().to_string(),
            assurance: peer.assurance().as_str().into(),
            measurement: peer.measurement().map(Into::into),
            handle: Arc::new(FfiPeerHandle(peer)),
        }
    }
}

#[uniffi::export]
fn ffi_unattested_peer(public_key: String) -> Result<FfiPeer> {
    Ok(Peer::unattested(public_key.parse()?).into())
}

#[uniffi::export]
fn ffi_vouch_for_peer(
    public_key: String,
    measurement: String,
    challenge: Option<String>,
    max_age: f64,
) -> Result<FfiPeer> {
    let (key, max_age) = (public_key.parse()?, bridge::seconds(max_age));
    Ok(danger::vouch_for_peer(key, measurement, challenge, max_age, SystemClock::shared())?.into())
}
