//! A request's head: who asks for what, in which session. It gives no content away.

use crate::json::{self, Field};
use crate::keys::{ChannelPublicKey, VerifyingKey};
use crate::receipt::content::{Commitment, Content, Salts};

#[cfg(feature = "revocation")]
pub(crate) mod received;

/// Whom a head is for, and the one encryption in which it holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Audience {
    pub(crate) callee: ChannelPublicKey,
    pub(crate) signer: VerifyingKey,
    pub(crate) session: [u8; 32],
}

impl Audience {
    /// What a caller's own evidence must name in place of a key.
    pub(crate) fn key_to_attest(&self) -> ChannelPublicKey {
        ChannelPublicKey(self.session)
    }
}

/// What a head that asks for a receipt says of the request's content.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Commitments {
    pub(crate) payload: Option<Commitment>,
    pub(crate) request: Option<Commitment>,
}

impl Commitments {
    /// For the contents of a request's `data` and `http` records.
    pub(crate) fn to(payload: Option<&[u8]>, http: Option<&[u8]>, salts: &Salts) -> Self {
        Self {
            payload: payload.map(|bytes| salts.commit(Content::Payload, bytes)),
            request: http.map(|bytes| salts.commit(Content::Request, bytes)),
        }
    }

    fn to_json(self) -> String {
        json::object(&[
            ("payload", Field::hex_or_null(self.payload.as_ref())),
            ("request", Field::hex_or_null(self.request.as_ref())),
        ])
    }
}

/// A head to write.
pub(crate) struct Head<'a> {
    pub(crate) audience: &'a Audience,
    pub(crate) challenge: &'a str,
    /// As JSON.
    pub(crate) chain: &'a str,
    pub(crate) capability: &'a str,
    pub(crate) record_id: &'a str,
    pub(crate) parent_record_hash: Option<&'a str>,
    /// As JSON.
    pub(crate) caller_offer: Option<&'a str>,
    /// As JSON.
    pub(crate) grant: Option<&'a str>,
    pub(crate) parent_request_sha256: Option<&'a [u8; 32]>,
    pub(crate) receipt: Option<Commitments>,
}

impl Head<'_> {
    pub(crate) fn to_json(&self) -> String {
        let receipt = self.receipt.map(Commitments::to_json);
        json::object(&[
            ("callee", Field::Hex(&self.audience.callee.0)),
            ("signer", Field::Hex(&self.audience.signer.0)),
            ("session", Field::Hex(&self.audience.session)),
            ("challenge", Field::Text(self.challenge)),
            ("delegation_chain", Field::Json(self.chain)),
            ("requested_capability", Field::Text(self.capability)),
            ("record_id", Field::Text(self.record_id)),
            (
                "parent_record_hash",
                Field::text_or_null(self.parent_record_hash),
            ),
            ("caller_offer", Field::json_or_null(self.caller_offer)),
            ("grant", Field::json_or_null(self.grant)),
            (
                "parent_request_sha256",
                Field::hex_or_null(self.parent_request_sha256),
            ),
            ("receipt", Field::json_or_null(receipt.as_deref())),
        ])
    }
}

/// What the chain's leaf signs. `request_sha256` is the digest of the head.
pub(crate) fn proof_message(request_sha256: &[u8; 32]) -> Vec<u8> {
    [label!("holder").as_bytes(), &[0], request_sha256].concat()
}
