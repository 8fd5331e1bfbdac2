//! The names that cA2A gives to its HTTP paths and to its keys in an A2A message's `metadata`.

/// The handshake, a GET with a `nonce` parameter.
pub(crate) const HANDSHAKE_PATH: &str = "/.well-known/ca2a/channel";
/// The authenticated exchange.
pub(crate) const TASK_PATH: &str = "/ca2a/task/authenticated";
/// The bare message and the bare body.
pub(crate) const LEGACY_TASK_PATH: &str = "/ca2a/task";
/// Our own: a POST is a sealed task, and a GET is a renewal.
pub(crate) const SEALED_PATH: &str = "/ca2a-response/sealed/v2";

macro_rules! metadata_key {
    ($name:literal) => {
        concat!("https://agentrust-io.com/extensions/ca2a/v0.1/", $name)
    };
}

pub(crate) const KEY_PREFIX: &str = metadata_key!("");
pub(crate) const CHAIN: &str = metadata_key!("delegation_chain");
pub(crate) const CAPABILITY: &str = metadata_key!("requested_capability");
pub(crate) const RECORD_ID: &str = metadata_key!("record_id");
pub(crate) const PARENT_RECORD_HASH: &str = metadata_key!("parent_record_hash");
pub(crate) const HOLDER_PROOF: &str = metadata_key!("holder_proof");
pub(crate) const SEALED_PAYLOAD: &str = metadata_key!("sealed_payload");
pub(crate) const CALLER_OFFER: &str = metadata_key!("caller_offer");
pub(crate) const CALLER_POSSESSION: &str = metadata_key!("caller_possession");
