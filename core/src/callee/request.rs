//! Reading a task's message, and authenticating its sender.

use super::Settings;
use super::chain;
use super::challenge::Challenge;
use super::denial::{self, Denial};
use crate::credential::Chain;
use crate::holder::Transcript;
use crate::json::{self, Value};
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

json::members! {
    /// The keys that cA2A puts in a message's `metadata`.
    struct Metadata {
        chain = message::CHAIN,
        capability = message::CAPABILITY,
        record_id = message::RECORD_ID,
        parent_record_hash = message::PARENT_RECORD_HASH,
        sealed_payload = message::SEALED_PAYLOAD,
        caller_offer = message::CALLER_OFFER,
        caller_possession = message::CALLER_POSSESSION,
        holder_proof = message::HOLDER_PROOF,
    }
}

json::members! {
    /// The members on the way to the metadata, at any level of a message or a JSON-RPC body.
    struct Nesting { metadata, params, message }
}

impl<'a> Metadata<'a> {
    /// Reads a bare message or a JSON-RPC body. In the latter, `params.message.metadata` overrides
    /// `params.metadata` key by key.
    fn find(body: Value<'a>) -> Self {
        let read = |metadata: Option<Value<'a>>| metadata.and_then(Self::of).unwrap_or_default();
        let body = Nesting::of(body).unwrap_or_default();
        match body.params.and_then(Nesting::of) {
            None => read(body.metadata),
            Some(params) => {
                let inner = params
                    .message
                    .and_then(|message| message.member("metadata"));
                read(inner).or(read(params.metadata))
            }
        }
    }

    fn or(self, other: Self) -> Self {
        Self {
            chain: self.chain.or(other.chain),
            capability: self.capability.or(other.capability),
            record_id: self.record_id.or(other.record_id),
            parent_record_hash: self.parent_record_hash.or(other.parent_record_hash),
            sealed_payload: self.sealed_payload.or(other.sealed_payload),
            caller_offer: self.caller_offer.or(other.caller_offer),
            caller_possession: self.caller_possession.or(other.caller_possession),
            holder_proof: self.holder_proof.or(other.holder_proof),
            has_others: self.has_others || other.has_others,
        }
    }
}

fn read(message: Value<'_>) -> Result<(Claims, Option<HolderProof>), Denial> {
    let malformed =
        |name| denial::TRANSPORT_ERROR.because(format!("`{name}` is missing or malformed"));
    let metadata = Metadata::find(message);

    let chain = Chain::read(
        metadata
            .chain
            .ok_or_else(|| malformed("delegation_chain"))?,
    )
    .map_err(|flaw| denial::TRANSPORT_ERROR.because(flaw.to_string()))?;
    let sealed_payload = optional(metadata.sealed_payload, |text| {
        encoding::from_base64url(text.escaped()?)
    })
    .ok_or_else(|| malformed("sealed_payload"))?;
    let claims = Claims {
        chain,
        capability: (metadata.capability.and_then(Value::non_empty_string))
            .ok_or_else(|| malformed("requested_capability"))?,
        record_id: (metadata.record_id.and_then(Value::non_empty_string))
            .ok_or_else(|| malformed("record_id"))?,
        parent_record_hash: (metadata.parent_record_hash)
            .and_then(|hash| hash.nullable(Value::owned_string))
            .ok_or_else(|| malformed("parent_record_hash"))?,
        payload_sha256: sealed_payload.as_deref().map(crypto::sha256),
        sealed_payload,
        caller_offer: optional(metadata.caller_offer, ReceivedOffer::read)
            .ok_or_else(|| malformed("caller_offer"))?,
        possession: optional(metadata.caller_possession, Possession::read)
            .ok_or_else(|| malformed("caller_possession"))?,
    };
    let proof = optional(metadata.holder_proof, HolderProof::read)
        .ok_or_else(|| denial::HOLDER_PROOF_INVALID.because("`holder_proof` is malformed"))?;
    Ok((claims, proof))
}

impl Possession {
    fn read(object: Value<'_>) -> Option<Self> {
        Some(Self {
            version: object.member("version")?.non_empty_string()?,
            mac: object.member("mac")?.non_empty_string()?,
        })
    }
}

impl HolderProof {
    fn read(object: Value<'_>) -> Option<Self> {
        Some(Self {
            challenge: object.member("challenge")?.non_empty_string()?,
            signature: object.member("signature")?.non_empty_string()?,
        })
    }
}

/// `Some(None)` for a field that is absent or null, and `None` for one that cannot be read.
fn optional<'a, T>(
    field: Option<Value<'a>>,
    read: impl FnOnce(Value<'a>) -> Option<T>,
) -> Option<Option<T>> {
    field.map_or(Some(None), |value| value.nullable(read))
}
