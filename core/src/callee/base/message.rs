//! Reading the cA2A fields of a message. Only their shape is checked here.

use crate::callee::authenticated::Intent;
use crate::callee::denial::{self, Denial, malformed};
use crate::credential::Chain;
use crate::json::{self, Value};
use crate::offer::ReceivedOffer;
use crate::{crypto, encoding, message};

/// The fields that only this profile has.
pub(super) struct Message {
    pub(super) sealed_payload: Option<Vec<u8>>,
    pub(super) payload_sha256: Option<[u8; 32]>,
    pub(super) caller_offer: Option<ReceivedOffer>,
    pub(super) possession: Option<Possession>,
    pub(super) holder_proof: Option<HolderProof>,
}

pub(super) struct Possession {
    pub(super) version: String,
    pub(super) mac: String,
}

pub(super) struct HolderProof {
    pub(super) challenge: String,
    pub(super) signature: String,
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

pub(super) fn read(canonical_message: &str) -> Result<(Intent, Message), Denial> {
    let metadata = Metadata::find(Value::of_canonical(canonical_message));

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
    let intent = Intent {
        // The proof does not cover the earlier credentials, so they cannot name a user.
        user: chain.leaf().subject,
        parent_request_sha256: None,
        chain,
        capability: (metadata.capability.and_then(Value::non_empty_string))
            .ok_or_else(|| malformed("requested_capability"))?,
        record_id: (metadata.record_id.and_then(Value::non_empty_string))
            .ok_or_else(|| malformed("record_id"))?,
        parent_record_hash: (metadata.parent_record_hash)
            .and_then(|hash| hash.nullable(Value::owned_string))
            .ok_or_else(|| malformed("parent_record_hash"))?,
    };
    let message = Message {
        payload_sha256: sealed_payload.as_deref().map(crypto::sha256),
        sealed_payload,
        caller_offer: optional(metadata.caller_offer, ReceivedOffer::read)
            .ok_or_else(|| malformed("caller_offer"))?,
        possession: optional(metadata.caller_possession, Possession::read)
            .ok_or_else(|| malformed("caller_possession"))?,
        holder_proof: optional(metadata.holder_proof, HolderProof::read)
            .ok_or_else(|| denial::HOLDER_PROOF_INVALID.because("`holder_proof` is malformed"))?,
    };
    Ok((intent, message))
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
