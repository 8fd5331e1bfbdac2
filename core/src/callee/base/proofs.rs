//! Checking a message's two proofs: that its sender holds the chain's leaf, and that it holds the
//! key which it attests.

use std::time::Duration;

use super::message::Message;
use crate::callee::attestation::refuse_offer;
use crate::callee::authenticated::{Authenticated, Intent};
use crate::callee::challenge::Challenge;
use crate::callee::denial::{self, Denial};
use crate::callee::{Settings, chain};
use crate::holder::{POSSESSION_VERSION, Transcript};
use crate::keys::{ChannelKey, ChannelPublicKey};
use crate::offer::{Offer, Role};
use crate::{crypto, encoding};

/// `keys` are those that the request may have been made for. `now` is the time since the Unix
/// epoch.
pub(super) fn authenticate(
    intent: Intent,
    message: &Message,
    keys: &[ChannelKey],
    settings: &Settings,
    now: Duration,
) -> Result<Authenticated, Denial> {
    let signed_chain = chain::verify(&intent.chain, settings, now.as_secs())?;
    let proof = (message.holder_proof.as_ref())
        .ok_or_else(|| denial::HOLDER_PROOF_INVALID.because("the message has no holder proof"))?;
    let (challenge, key) =
        Challenge::find_key(&proof.challenge, &settings.shared.challenge_secret, keys)
            .map_err(Denial::of_unknown_handshake)?;

    let body = transcript(&intent, message, key.public_key(), &proof.challenge).holder_proof_body();
    let holder = intent.chain.leaf().subject;
    let signature = encoding::from_hex(proof.signature.as_bytes());
    if !signature.is_some_and(|signature| holder.verifies(body.as_bytes(), &signature)) {
        return Err(denial::not_the_holders_proof());
    }
    Ok(Authenticated {
        id: crypto::sha256(body.as_bytes()),
        intent,
        signed_chain,
        challenge,
        key: key.clone(),
        arrived: now,
    })
}

/// The caller's offer, if it made one, once it is known to be fresh and made by its key's holder.
pub(super) fn possessed_offer(
    request: &Authenticated,
    message: &Message,
    settings: &Settings,
) -> Result<Option<Offer>, Denial> {
    let (received, possession, proof) = match (
        &message.caller_offer,
        &message.possession,
        &message.holder_proof,
    ) {
        (None, None, _) => return Ok(None),
        (Some(received), Some(possession), Some(proof)) => (received, possession, proof),
        _ => {
            return Err(refuse_offer(
                "and its proof of possession must come together",
            ));
        }
    };
    // The store has just checked the holder proof's challenge. The offer may answer another one
    // of ours instead, if that has not expired.
    let (key, nonce) = (&request.key, &received.nonce);
    let is_fresh = *nonce == proof.challenge
        || Challenge::verify(nonce, &settings.shared.challenge_secret, &key.public_key())
            .is_some_and(|challenge| request.arrived.as_secs() < challenge.expires);
    if !is_fresh {
        return Err(refuse_offer(
            "does not answer a fresh challenge of this agent",
        ));
    }
    let offer = (received.clone().check(Role::Caller, nonce)).map_err(refuse_offer)?;

    let caller_key = offer.binding.public_key;
    let proven = (key.agree(&caller_key).ok()).zip(encoding::from_lowercase_hex(&possession.mac));
    let is_possessed = possession.version == POSSESSION_VERSION
        && proven.is_some_and(|(shared, mac)| {
            transcript(&request.intent, message, key.public_key(), nonce)
                .possession_mac(&caller_key, &shared, &proof.signature)
                .matches(&mac)
        });
    if !is_possessed {
        return Err(refuse_offer("has no valid proof of possession"));
    }
    Ok(Some(offer))
}

fn transcript<'a>(
    intent: &'a Intent,
    message: &'a Message,
    callee_key: ChannelPublicKey,
    challenge: &'a str,
) -> Transcript<'a> {
    Transcript {
        callee_key,
        caller_key: (message.caller_offer.as_ref()).map(|offer| offer.channel_key.as_str()),
        challenge,
        leaf: intent.chain.leaf(),
        capability: &intent.capability,
        record_id: &intent.record_id,
        payload_sha256: message.payload_sha256.as_ref(),
        parent_record_hash: intent.parent_record_hash.as_deref(),
    }
}
