//! Reading a task's message, and authenticating its sender.

use super::Settings;
use super::chain;
use super::challenge::Challenge;
use super::denial::{self, Denial};
use crate::credential::Chain;
use crate::holder::Transcript;
use crate::json::Value;
use crate::keys::{ChannelKey, ChannelPublicKey};
use crate::offer::ReceivedOffer;
use crate::{crypto, encoding, message};

/// The cA2A fields of a message, of the right shape and otherwise unchecked.
pub(super) struct Claims {
    pub(super) chain: Chain,
    pub(super) capability: String,
    pub(super) record_id: String,
    pub(super) parent_record_hash: Option<String>,
    pub(super) sealed_payload: Option<Vec<u8>>,
    payload_sha256: Option<[u8; 32]>,
    pub(super) caller_offer: Option<ReceivedOffer>,
    pub(super) possession: Option<Possession>,
}

pub(super) struct Possession {
    pub(super) version: String,
    pub(super) mac: String,
}

pub(super) struct HolderProof {
    pub(super) challenge: String,
    pub(super) signature: String,
}

/// A request whose chain and holder proof have verified. It may still be a copy.
pub(super) struct Authenticated {
    pub(super) claims: Claims,
    pub(super) proof: HolderProof,
    pub(super) challenge: Challenge,
    /// The key that the request was made for.
    pub(super) key: ChannelKey,
    /// What every copy of this request has in common.
    pub(super) proof_sha256: [u8; 32],
}

/// `keys` are those that the request may have been made for, and `now` is in Unix seconds.
pub(super) fn authenticate(
    canonical_message: &str,
    keys: &[ChannelKey],
    settings: &Settings,
    now: u64,
) -> Result<Authenticated, Denial> {
    let refuse = |why| denial::HOLDER_PROOF_INVALID.because(why);

    let (claims, proof) = read(Value::of_canonical(canonical_message))?;
    chain::verify(&claims.chain, &settings.options, now)?;

    let proof = proof.ok_or_else(|| refuse("the message has no holder proof"))?;
    let issued_under = |key: &ChannelKey| {
        Challenge::verify(
            &proof.challenge,
            &settings.challenge_secret,
            &key.public_key(),
        )
    };
    let (challenge, key) = (keys
        .iter()
        .find_map(|key| Some((issued_under(key)?, key.clone()))))
    .ok_or_else(|| refuse("the challenge is not one that this agent issued"))?;

    let body = claims
        .transcript(key.public_key(), &proof.challenge)
        .holder_proof_body();
    let holder = claims.chain.leaf().subject;
    let signature = encoding::from_hex(proof.signature.as_bytes());
    if !signature.is_some_and(|signature| holder.verifies(body.as_bytes(), &signature)) {
        return Err(refuse(
            "the holder proof is not the leaf subject's, for this request",
        ));
    }
    let proof_sha256 = crypto::sha256(body.as_bytes());
    Ok(Authenticated {
        claims,
        proof,
        challenge,
        key,
        proof_sha256,
    })
}

impl Claims {
    pub(super) fn transcript<'a>(
        &'a self,
        callee_key: ChannelPublicKey,
        challenge: &'a str,
    ) -> Transcript<'a> {
        Transcript {
            callee_key,
            caller_key: self
                .caller_offer
                .as_ref()
                .map(|offer| offer.channel_key.as_str()),
            challenge,
            leaf: self.chain.leaf(),
            capability: &self.capability,
            record_id: &self.record_id,
            payload_sha256: self.payload_sha256.as_ref(),
            parent_record_hash: self.parent_record_hash.as_deref(),
        }
    }
}

fn read(message: Value<'_>) -> Result<(Claims, Option<HolderProof>), Denial> {
    let malformed =
        |name| denial::TRANSPORT_ERROR.because(format!("`{name}` is missing or malformed"));
    let [
        chain,
        capability,
        record_id,
        parent,
        payload,
        offer,
        possession,
        proof,
    ] = metadata(message);

    let chain = Chain::read(chain.ok_or_else(|| malformed("delegation_chain"))?)
        .map_err(|flaw| denial::TRANSPORT_ERROR.because(flaw.to_string()))?;
    let sealed_payload = optional(payload, |text| encoding::from_base64url(text.escaped()?))
        .ok_or_else(|| malformed("sealed_payload"))?;
    let claims = Claims {
        chain,
        capability: (capability.and_then(Value::non_empty_string))
            .ok_or_else(|| malformed("requested_capability"))?,
        record_id: (record_id.and_then(Value::non_empty_string))
            .ok_or_else(|| malformed("record_id"))?,
        parent_record_hash: (parent.and_then(|hash| hash.nullable(Value::owned_string)))
            .ok_or_else(|| malformed("parent_record_hash"))?,
        payload_sha256: sealed_payload.as_deref().map(crypto::sha256),
        sealed_payload,
        caller_offer: optional(offer, ReceivedOffer::read)
            .ok_or_else(|| malformed("caller_offer"))?,
        possession: optional(possession, |value| strings(value, ["version", "mac"]))
            .ok_or_else(|| malformed("caller_possession"))?
            .map(|(version, mac)| Possession { version, mac }),
    };
    let proof = optional(proof, |value| strings(value, ["challenge", "signature"]))
        .ok_or_else(|| denial::HOLDER_PROOF_INVALID.because("`holder_proof` is malformed"))?
        .map(|(challenge, signature)| HolderProof {
            challenge,
            signature,
        });
    Ok((claims, proof))
}

/// Our keys, from a bare message or from a JSON-RPC body, where the message's own win.
fn metadata(message: Value<'_>) -> [Option<Value<'_>>; 8] {
    const KEYS: [&str; 8] = [
        message::CHAIN,
        message::CAPABILITY,
        message::RECORD_ID,
        message::PARENT_RECORD_HASH,
        message::SEALED_PAYLOAD,
        message::CALLER_OFFER,
        message::CALLER_POSSESSION,
        message::HOLDER_PROOF,
    ];
    let [bare, params] = message.get(["metadata", "params"]).unwrap_or_default();
    let sources = match params.and_then(|params| params.get(["message", "metadata"])) {
        Some([inner, outer]) => [inner.and_then(|inner| inner.member("metadata")), outer],
        None => [bare, None],
    };
    let [first, second] =
        sources.map(|source| source.and_then(|s| s.get(KEYS)).unwrap_or_default());
    std::array::from_fn(|index| first[index].or(second[index]))
}

/// `Some(None)` for a field that is absent or null, and `None` for one that cannot be read.
fn optional<'a, T>(
    field: Option<Value<'a>>,
    read: impl FnOnce(Value<'a>) -> Option<T>,
) -> Option<Option<T>> {
    field.map_or(Some(None), |value| value.nullable(read))
}

fn strings(object: Value<'_>, names: [&str; 2]) -> Option<(String, String)> {
    let [first, second] = object.get(names)?;
    Some((first?.non_empty_string()?, second?.non_empty_string()?))
}
