//! What can defeat the contract. An application has no ordinary use for any of it.

use std::sync::Arc;
use std::time::Duration;

use crate::caller::task::{FixedSecrets, Task};
use crate::clock::{Clock, Deadline};
use crate::failure::{InvalidInput, NotSent, Reason};
use crate::keys::{ChannelKey, ChannelPublicKey};
use crate::peer::{Assurance, Peer};
use crate::response::{Occurrence, PendingResponse};
use crate::trust::host_measurement;

/// A peer with `hardware` assurance on the host's word alone, for an offer that it appraised by
/// other means. Nothing is checked. Building a task needs the `challenge` of that handshake.
pub fn vouch_for_peer(
    key: ChannelPublicKey,
    measurement: String,
    challenge: Option<String>,
    max_age: Duration,
    clock: Arc<dyn Clock>,
) -> Result<Peer, InvalidInput> {
    Ok(Peer {
        key,
        assurance: Assurance::Hardware,
        measurement: Some(host_measurement(measurement)?),
        challenge,
        signer: None,
        expiry: Some(Deadline::start("the peer's maximum age", max_age, clock)?),
    })
}

/// A pending response from a test vector's fixed secrets. Whoever knows `caller_secret` can forge
/// the reply, so the assurance is always `none`.
pub fn pending_from_secrets(
    peer: ChannelPublicKey,
    message: &[u8],
    caller_secret: &[u8],
    session: &[u8],
    timeout: Duration,
    clock: Arc<dyn Clock>,
) -> Result<(Vec<u8>, PendingResponse), NotSent> {
    let occurrence = Occurrence {
        recipient: ChannelKey::from_bytes(caller_secret)?,
        session: session
            .try_into()
            .map_err(|_| NotSent::new(Reason::InvalidInput, "the session must be 32 bytes"))?,
    };
    PendingResponse::for_occurrence(
        &Peer::unattested(peer),
        message,
        &occurrence,
        timeout,
        clock,
    )
}

/// Makes a sealed task use a test vector's fixed secrets: the caller's key in the handshake, and
/// the randomness of the encapsulation. Whoever knows either can read the request and forge the
/// reply, so the assurance is always `none`, and the call shares its handshake with no other.
pub fn fix_sealed_secrets(task: &mut Task, handshake_secret: [u8; 32], key_seed: [u8; 64]) {
    task.fixed_secrets = Some(FixedSecrets {
        handshake_secret: handshake_secret.into(),
        key_seed: key_seed.into(),
    });
}
