//! The callee's half: check an envelope, then answer it once.

use std::borrow::Cow;
use std::fmt;

use super::{ACCEPTED_STATUS, PROFILE, ResponseKey, is_acceptance, kind_of};
use crate::json::{self, Document, Field, InvalidJson, JsonFault, MAX_MESSAGE_BYTES, Value};
use crate::keys::{ChannelKey, ChannelPublicKey};
use crate::outcome::STAGE_KEY;

/// An envelope that cannot be answered with a MAC. It gets an unsigned 400.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidRequest {
    /// It is too large, or not the profile's JSON.
    #[error("the request has {0}")]
    Json(JsonFault),
    /// Its fields or their types are not the profile's.
    #[error("the request lacks the fields of an envelope")]
    Malformed,
    /// It names another profile.
    #[error("the request names an unknown profile")]
    UnknownProfile,
    /// It is for another channel key.
    #[error("the request is for another channel key")]
    WrongPeer,
    /// Its recipient key gives an all-zero shared secret.
    #[error("the request's recipient is a low-order point")]
    WeakKey,
}

impl InvalidRequest {
    /// The stable code, the same in every language.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Json(fault) => crate::Reason::from(fault).as_str(),
            Self::Malformed => "malformed_request",
            Self::UnknownProfile => "unknown_profile",
            Self::WrongPeer => "wrong_peer",
            Self::WeakKey => "weak_key",
        }
    }
}

/// An answer that no caller would accept, so it was not made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidReply {
    /// The body is not the profile's JSON.
    #[error("the reply's body has {0}")]
    Json(#[from] InvalidJson),
    /// The whole reply would be over the limit.
    #[error("the reply would have more than 1,048,576 bytes")]
    TooLarge,
    /// The body or the error does not have the profile's shape.
    #[error("an acceptance is an object with `\"accepted\": true`, and an error is an object")]
    MalformedBody,
    /// A denial's status is out of range.
    #[error("a denial's status must be from 400 to 599")]
    BadStatus,
    /// The responder has answered before.
    #[error("the responder was already used")]
    AlreadyUsed,
    /// The responder belongs to another process.
    #[error("the responder belongs to another process")]
    WrongProcess,
}

impl InvalidReply {
    /// The stable code, the same in every language.
    pub fn reason(&self) -> &'static str {
        use crate::Reason;
        match self {
            Self::Json(error) => error.reason().into(),
            Self::TooLarge => Reason::TooLarge,
            Self::MalformedBody => Reason::MalformedBody,
            Self::BadStatus => Reason::BadStatus,
            Self::AlreadyUsed => Reason::AlreadyUsed,
            Self::WrongProcess => Reason::WrongProcess,
        }
        .as_str()
    }
}

/// An envelope that was addressed to this key.
#[non_exhaustive]
pub struct Received<'a> {
    /// The message, as canonical JSON. No chain, holder or replay check has run on it.
    pub unverified_message: Cow<'a, str>,
    /// What answers it.
    pub responder: Responder,
}

impl fmt::Debug for Received<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Received")
            .field("responder", &self.responder)
            .finish_non_exhaustive()
    }
}

impl ChannelKey {
    /// Checks an envelope and derives the key for its reply, before anything acts on the task.
    pub fn receive<'a>(&self, request: &'a [u8]) -> Result<Received<'a>, InvalidRequest> {
        receive(std::slice::from_ref(self), request).map(|(_, received)| received)
    }
}

/// Receives an envelope for any of `keys`, and says which.
pub(crate) fn receive<'k, 'a>(
    keys: &'k [ChannelKey],
    request: &'a [u8],
) -> Result<(&'k ChannelKey, Received<'a>), InvalidRequest> {
    let document = Document::parse(request).map_err(|e| InvalidRequest::Json(e.reason()))?;
    let envelope = Envelope::read(document.root()).ok_or(InvalidRequest::Malformed)?;
    if envelope.profile != PROFILE {
        return Err(InvalidRequest::UnknownProfile);
    }
    let key = (keys.iter().find(|key| key.public_key() == envelope.peer))
        .ok_or(InvalidRequest::WrongPeer)?;
    let shared = key
        .agree(&envelope.recipient)
        .map_err(|_| InvalidRequest::WeakKey)?;
    let responder = Responder(ResponseKey::derive(&shared, document.root().text()));

    let message = document.range_of(envelope.message);
    Ok((
        key,
        Received {
            unverified_message: document.into_part(message),
            responder,
        },
    ))
}

struct Envelope<'a> {
    profile: &'a str,
    peer: ChannelPublicKey,
    recipient: ChannelPublicKey,
    message: Value<'a>,
}

json::members! {
    struct EnvelopeMembers { profile, peer, recipient, session, request }
}

impl<'a> Envelope<'a> {
    fn read(envelope: Value<'a>) -> Option<Self> {
        let envelope = EnvelopeMembers::of(envelope).filter(|envelope| !envelope.has_others)?;
        envelope.session?.lowercase_hex::<32>()?;
        Some(Self {
            profile: envelope.profile?.escaped()?,
            peer: ChannelPublicKey(envelope.peer?.lowercase_hex()?),
            recipient: ChannelPublicKey(envelope.recipient?.lowercase_hex()?),
            message: envelope.request.filter(|request| request.is_object())?,
        })
    }
}

/// What to send back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// The HTTP body, `application/json`. It is authenticated, not encrypted.
    pub bytes: Vec<u8>,
}

/// The ability to answer one request.
#[derive(Debug)]
pub struct Responder(pub(crate) ResponseKey);

impl Responder {
    /// The digest of the request.
    pub fn request_sha256(&self) -> [u8; 32] {
        self.0.request_sha256
    }

    /// Accepts the request. `body` is a JSON object with `"accepted": true`, and anyone on the
    /// path can read it.
    pub fn accept(self, body: &[u8]) -> Result<Reply, InvalidReply> {
        Ok(self.answer(&ReplyBody::acceptance(body)?))
    }

    /// Refuses the request. `error` is a JSON object, usually with `code`, `message` and
    /// `detail`. Any stage is taken out of it, so that a relayed denial claims none.
    pub fn deny(self, status: u16, error: &[u8]) -> Result<Reply, InvalidReply> {
        Ok(self.answer(&ReplyBody::denial(status, error)?))
    }

    pub(crate) fn answer(self, body: &ReplyBody<'_>) -> Reply {
        let mac = self.0.mac(body.status, body.kind, &body.text).tag();
        let bytes = json::object(&[
            ("body", Field::Json(&body.text)),
            ("kind", Field::Text(body.kind)),
            ("mac", Field::Hex(&mac)),
            ("profile", Field::Text(PROFILE)),
            ("request_sha256", Field::Hex(&self.0.request_sha256)),
            ("status", Field::Integer(body.status.into())),
        ]);
        Reply {
            status: body.status,
            bytes: bytes.into_bytes(),
        }
    }
}

/// A status and a canonical body that fit in a reply. Checking it first means that a bad answer
/// does not use a responder up.
pub(crate) struct ReplyBody<'a> {
    pub(crate) status: u16,
    pub(crate) text: Cow<'a, str>,
    kind: &'static str,
}

/// What a reply adds to its body and its kind.
const FRAME_BYTES: usize =
    r#"{"body":,"kind":"","mac":"","profile":"","request_sha256":"","status":200}"#.len()
        + PROFILE.len()
        + 2 * 64;

impl<'a> ReplyBody<'a> {
    pub(crate) fn acceptance(body: &'a [u8]) -> Result<Self, InvalidReply> {
        let body = Document::parse_at_depth(body, 1)?;
        if !is_acceptance(body.root()) {
            return Err(InvalidReply::MalformedBody);
        }
        Self::of_canonical(ACCEPTED_STATUS, body.into_text())
    }

    pub(crate) fn denial(status: u16, error: &[u8]) -> Result<Self, InvalidReply> {
        if status == ACCEPTED_STATUS {
            return Err(InvalidReply::BadStatus);
        }
        let error = Document::parse_at_depth(error, 2)?;
        let error = without_stage(error.root()).ok_or(InvalidReply::MalformedBody)?;
        let body = json::object(&[("error", Field::Json(&error))]);
        Self::of_canonical(status, body.into())
    }

    /// A whole body of any shape. If it has an `error`, the stage is taken out, as in `denial`.
    pub(crate) fn verbatim(status: u16, body: &'a [u8]) -> Result<Self, InvalidReply> {
        let body = Document::parse_at_depth(body, 1)?;
        let text = match body.root().member("error").and_then(without_stage) {
            Some(error) => body.root().with_member("error", Field::Json(&error)).into(),
            None => body.into_text(),
        };
        Self::of_canonical(status, text)
    }

    pub(crate) fn of_canonical(status: u16, text: Cow<'a, str>) -> Result<Self, InvalidReply> {
        let kind = kind_of(status).ok_or(InvalidReply::BadStatus)?;
        if text.len() + kind.len() + FRAME_BYTES > MAX_MESSAGE_BYTES {
            return Err(InvalidReply::TooLarge);
        }
        Ok(Self { status, text, kind })
    }
}

/// `None` unless `error` is an object.
fn without_stage(error: Value<'_>) -> Option<String> {
    let mut members = error.members()?;
    members.retain(|(key, _)| *key != STAGE_KEY);
    Some(json::object(&members))
}
