//! What every profile learns from a request before it may claim and admit it.

use std::time::Duration;

use super::challenge::Challenge;
use super::known_chains::SignedChain;
use crate::credential::Chain;
use crate::keys::{ChannelKey, VerifyingKey};

/// The chain that a request presents, and what it asks for. Only their shape has been checked.
pub(super) struct Intent {
    pub(super) chain: Chain,
    pub(super) user: VerifyingKey,
    pub(super) capability: String,
    pub(super) record_id: String,
    pub(super) parent_record_hash: Option<String>,
    pub(super) parent_request_sha256: Option<[u8; 32]>,
}

/// A request whose chain, challenge and holder proof have verified. It may still be a copy.
pub(super) struct Authenticated {
    /// The digest of what the holder signed, which every copy of the request has in common.
    pub(super) id: [u8; 32],
    pub(super) intent: Intent,
    pub(super) signed_chain: SignedChain,
    pub(super) challenge: Challenge,
    /// The key that the request was made for.
    pub(super) key: ChannelKey,
    /// When it arrived, since the Unix epoch.
    pub(super) arrived: Duration,
}
