//! Reading a head, for a callee and for an auditor alike.

use std::fmt;

use super::{Audience, Commitments};
use crate::credential::{Chain, Credential, Flaw, MalformedChain};
use crate::json::{self, Document, Value};
use crate::keys::{ChannelPublicKey, VerifyingKey};
use crate::offer::ReceivedOffer;

/// A head of the right shape. Nothing that it says has been checked.
#[cfg_attr(not(feature = "callee"), expect(dead_code))]
pub(crate) struct ReceivedHead {
    pub(crate) audience: Audience,
    pub(crate) challenge: String,
    pub(crate) chain: Chain,
    pub(crate) capability: String,
    pub(crate) record_id: String,
    pub(crate) parent_record_hash: Option<String>,
    pub(crate) parent_request_sha256: Option<[u8; 32]>,
    pub(crate) caller_offer: Option<ReceivedOffer>,
    // A callee refuses a flaw in these two only once it has claimed the request.
    pub(crate) grant: Option<Result<Credential, Flaw>>,
    pub(crate) receipt: Option<Result<Commitments, Flaw>>,
}

/// Why bytes are no head. It quotes none of them.
pub(crate) enum MalformedHead {
    Object,
    Member(&'static str),
    Chain(MalformedChain),
}

impl fmt::Display for MalformedHead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object => {
                f.write_str("the head is not a canonical JSON object with exactly its members")
            }
            Self::Member(name) => write!(f, "`{name}` is missing or malformed"),
            Self::Chain(flaw) => flaw.fmt(f),
        }
    }
}

json::members! {
    struct HeadMembers {
        callee, signer, session, challenge, delegation_chain, requested_capability, record_id,
        parent_record_hash, caller_offer, grant, parent_request_sha256, receipt,
    }
}

json::members! {
    struct CommitmentMembers { payload, request }
}

impl ReceivedHead {
    pub(crate) fn read(bytes: &[u8]) -> Result<Self, MalformedHead> {
        let document = Document::exactly(bytes).ok_or(MalformedHead::Object)?;
        let head = (HeadMembers::of(document.root()).filter(|head| !head.has_others))
            .ok_or(MalformedHead::Object)?;
        macro_rules! required {
            ($name:ident, $read:expr) => {
                (head.$name.and_then($read)).ok_or(MalformedHead::Member(stringify!($name)))?
            };
        }
        macro_rules! nullable {
            ($name:ident, $read:expr) => {
                required!($name, |value| value.nullable($read))
            };
        }
        Ok(Self {
            audience: Audience {
                callee: ChannelPublicKey(required!(callee, Value::lowercase_hex)),
                signer: VerifyingKey(required!(signer, Value::lowercase_hex)),
                session: required!(session, Value::lowercase_hex),
            },
            challenge: required!(challenge, Value::non_empty_string),
            chain: Chain::read(required!(delegation_chain, Some)).map_err(MalformedHead::Chain)?,
            capability: required!(requested_capability, Value::non_empty_string),
            record_id: required!(record_id, Value::non_empty_string),
            parent_record_hash: nullable!(parent_record_hash, Value::owned_string),
            parent_request_sha256: nullable!(parent_request_sha256, Value::lowercase_hex),
            caller_offer: nullable!(caller_offer, ReceivedOffer::read),
            grant: nullable!(grant, object).map(Credential::read),
            receipt: nullable!(receipt, object).map(read_commitments),
        })
    }
}

fn object(value: Value<'_>) -> Option<Value<'_>> {
    value.is_object().then_some(value)
}

fn read_commitments(receipt: Value<'_>) -> Result<Commitments, Flaw> {
    let read = || {
        let given = CommitmentMembers::of(receipt).filter(|given| !given.has_others)?;
        Some(Commitments {
            payload: given.payload?.nullable(Value::lowercase_hex)?,
            request: given.request?.nullable(Value::lowercase_hex)?,
        })
    };
    read().ok_or("needs exactly the commitments `payload` and `request`")
}
